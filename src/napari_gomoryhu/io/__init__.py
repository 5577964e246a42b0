"""Images, labels and saved results on disk."""
