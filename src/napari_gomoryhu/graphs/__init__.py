"""From an image or points to a capacity graph."""
