"""Every nested segmentation of an image, from an exact Gomory-Hu cut tree.

Names load on first use, so importing the package costs nothing and never pulls in Qt or napari.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
