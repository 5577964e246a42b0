name: napari-gomoryhu
display_name: Gomory-Hu
visibility: public
categories: [Segmentation, Measurement, IO]
contributions: {}
