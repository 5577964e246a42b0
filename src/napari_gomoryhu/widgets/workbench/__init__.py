"""The dock in which a hierarchy is explored, corrected and labelled."""

from .dock import Workbench, open_workbench

__all__ = ["Workbench", "open_workbench"]
