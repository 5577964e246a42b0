"""Validated settings, one model per method. Titles and descriptions become flags and tooltips.

This package imports no numerical library, so that the command line's help is instant.
"""
