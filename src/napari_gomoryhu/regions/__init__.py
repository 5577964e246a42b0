"""From a tree to regions: their order, edits, outlines and measurements."""
