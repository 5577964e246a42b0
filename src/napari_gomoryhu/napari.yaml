name: napari-gomoryhu
display_name: Gomory-Hu
visibility: public
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-gomoryhu.segment
      title: Segment by cut tree
      python_name: napari_gomoryhu.widgets.segment:SegmentWidget
    - id: napari-gomoryhu.workbench
      title: Explore and correct a hierarchy
      python_name: napari_gomoryhu.widgets.workbench:Workbench
    - id: napari-gomoryhu.scribbles
      title: Segment from scribbles
      python_name: napari_gomoryhu.widgets.scribbles:ScribbleWidget
    - id: napari-gomoryhu.ncut
      title: Segment by normalized cuts
      python_name: napari_gomoryhu.widgets.methods:NcutWidget
    - id: napari-gomoryhu.legion
      title: Segment by G-LEGION
      python_name: napari_gomoryhu.widgets.methods:LegionWidget
    - id: napari-gomoryhu.classify
      title: Classify tissues
      python_name: napari_gomoryhu.widgets.classify:ClassifyWidget
    - id: napari-gomoryhu.cluster
      title: Cluster points
      python_name: napari_gomoryhu.widgets.cluster:ClusterWidget
    - id: napari-gomoryhu.compare
      title: Compare methods
      python_name: napari_gomoryhu.widgets.compare:CompareWidget
  widgets:
    - { command: napari-gomoryhu.segment, display_name: Segment }
    - { command: napari-gomoryhu.workbench, display_name: Dendrogram }
    - { command: napari-gomoryhu.scribbles, display_name: Scribbles }
    - { command: napari-gomoryhu.ncut, display_name: Normalized cuts }
    - { command: napari-gomoryhu.legion, display_name: G-LEGION }
    - { command: napari-gomoryhu.classify, display_name: Classify }
    - { command: napari-gomoryhu.cluster, display_name: Cluster }
    - { command: napari-gomoryhu.compare, display_name: Compare }
  menus:
    napari/layers/segment:
      - command: napari-gomoryhu.segment
      - command: napari-gomoryhu.workbench
      - command: napari-gomoryhu.scribbles
      - command: napari-gomoryhu.ncut
      - command: napari-gomoryhu.legion
    napari/layers/classify:
      - command: napari-gomoryhu.classify
      - command: napari-gomoryhu.cluster
    napari/layers/measure:
      - command: napari-gomoryhu.compare
