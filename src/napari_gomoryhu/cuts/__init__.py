"""From a graph to its cuts."""
