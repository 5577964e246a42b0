"""Segmentation of images larger than memory: the same stages, a tile at a time."""
