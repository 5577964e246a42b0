"""All that imports napari or Qt. No algorithms live here."""
