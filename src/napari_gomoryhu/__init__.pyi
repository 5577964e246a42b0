from .cuts.builder import cut_tree as cut_tree
from .cuts.tree import CutTree as CutTree
from .methods.segment import capacity_graph as capacity_graph
from .methods.segment import segment as segment
from .scan import Scan as Scan
from .segmentation import Segmentation as Segmentation
from .settings import Settings as Settings
