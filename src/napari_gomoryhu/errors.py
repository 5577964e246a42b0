"""Which errors are meant for users, and how to put one to them."""

EXPECTED = (ValueError, OSError, MemoryError)


def explain(error: BaseException) -> str:
    """Put an error in one line."""
    if not isinstance(error, EXPECTED):
        return f"Unexpected {type(error).__name__}: {error}"
    if isinstance(error, MemoryError):
        return str(error) or "There is not enough memory. Crop or downsample the image."
    return str(error) or type(error).__name__
