"""The dendrogram of a result, with its K slider. It knows nothing of layers."""

from .panel import TreePanel

__all__ = ["TreePanel"]
