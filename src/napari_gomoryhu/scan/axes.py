"""Every guess at what an array's axes mean."""

UNNAMED = "?"

_NAMES = {
    "T": ("t", "time", "frame"),
    "C": ("c", "ch", "channel", "channels"),
    "Z": ("z", "depth", "plane", "slice"),
    "Y": ("y", "row"),
    "X": ("x", "col", "column"),
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names}


class AmbiguousAxesError(ValueError):
    """The axes could mean several things, so the user must name them."""


def letter_of(name: object) -> str:
    """Return the letter for the name that a layer or a file gives an axis, or `UNNAMED`."""
    return _LETTERS.get(str(name).lower(), UNNAMED)


def numbered_axis(word: str) -> str:
    """Return the axis that a number in a file's name counts, from the word before it."""
    letter = "C" if word.lower() == "w" else letter_of(word)  # MetaMorph's wavelengths
    return letter if letter in "TC" else "Z"


def complete_axes(stated: str, usual: str) -> str | None:
    """Fill in a layer's unnamed axes from the end of `usual`, or return `None` if ambiguous."""
    pairs = zip(stated[::-1], usual[::-1].ljust(len(stated), UNNAMED), strict=False)
    letters = "".join(guess if own == UNNAMED else own for own, guess in pairs)[::-1]
    return letters if len(set(letters) - {UNNAMED}) == len(stated) else None


def idle_axes(shape: tuple[int, ...], stated: str) -> tuple[int, ...]:
    """List the unnamed axes of length 1 to drop, first ones first, so that three axes are left."""
    idle = [axis for axis, letter in enumerate(stated) if letter == UNNAMED and shape[axis] == 1]
    return tuple(idle[: max(len(shape) - 3, 0)])


def map_axes(stated: str, ndim: int, image: str, order: str) -> str:
    """Name the axes of a map, such as a mask, after those of its image.

    `order` is the image's axes that are longer than 1, as its file holds them. A map with unnamed
    axes is taken to have just these `ndim`, or all of them but time.
    """
    if UNNAMED not in stated:  # ImageJ calls any stack Z
        return stated if "Z" in image or "T" in stated else stated.replace("Z", "T")
    letters = sorted(order, key="TZYX".index) if "X" in stated else order  # a plain TIFF stack
    return "".join(axis for axis in letters if axis != "T" or ndim == len(order))


def guess_axes(shape: tuple[int, ...], stated: str) -> str:
    """Take a file's unnamed axes as spatial, unless they are too many or one looks like colours."""
    if len(shape) == 3 and shape[-1] == 1 and stated in (UNNAMED * 3, "YX" + UNNAMED):
        return "YXC"  # one channel, as machine learning tools save it
    free, count = [axis for axis in "ZYX" if axis not in stated], stated.count(UNNAMED)
    colourful = count > 0 and "C" not in stated and _ends_in_colours(shape)
    if count > len(free) or colourful:
        raise _question(shape, "YXC or ZYX" if colourful else "TZYX or ZCYX")
    for letter in free[len(free) - count :]:
        stated = stated.replace(UNNAMED, letter, 1)
    return stated


def require_not_colours(shape: tuple[int, ...]) -> None:
    """Refuse to take a bare array for a volume if it could be an RGB picture."""
    if _ends_in_colours(shape) and min(shape[:2]) > 4:
        raise AmbiguousAxesError(
            f"Is the last axis of shape {shape} colours, or is this a volume? "
            'Pass channel_axis=-1 for colours, or axes="ZYX".'
        )


def name_axes(shape: tuple[int, ...], axes: str | None, channel_axis: int | None) -> str:
    """Check the letters that a caller gave. Without any, the axes are the last of Z, Y, X."""
    ndim = len(shape)
    if channel_axis is not None and not -ndim <= channel_axis < ndim:
        raise ValueError(f"channel_axis {channel_axis} does not exist in shape {shape}.")
    letters = list(axes.upper()) if axes else list("ZYX")[-(ndim - (channel_axis is not None)) :]
    if channel_axis is not None and "C" not in letters:
        letters.insert(channel_axis % ndim, "C")
    elif channel_axis is not None and letters.index("C") != channel_axis % ndim:
        raise ValueError(f"channel_axis {channel_axis} is not where axes {axes} has its C.")
    if axes is None and len(letters) < ndim:
        raise _question(shape, "TZYX")
    named = set(letters)
    if not (len(letters) == len(named) == ndim and named <= set("TCZYX") and named & set("ZYX")):
        raise ValueError(
            f"Shape {shape} needs {ndim} different axis letters out of T, C, Z, Y and X, "
            f"not {''.join(letters)}."
        )
    return "".join(letters)


def _ends_in_colours(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[-1] in (3, 4)


def _question(shape: tuple[int, ...], example: str) -> AmbiguousAxesError:
    return AmbiguousAxesError(
        f"Which axis of shape {shape} is time, and which holds channels? "
        f"Name the axes with the letters T, C, Z, Y and X, as in {example}."
    )
