"""Numbers and outlines from labels."""
