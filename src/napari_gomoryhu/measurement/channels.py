"""What is measured in each region: the image's channels, and the stains unmixed from them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, Box
from ..filters.stains import STAINS, unmix, white_level
from ..scan import Scan
from ..settings.segment import Stain

_SAMPLE_PIXELS = 2**22


@dataclass(frozen=True, eq=False)
class Channels:
    """Every channel of a scan, whichever one was segmented, and then any stains."""

    scan: Scan
    stain: Stain = "none"

    def __post_init__(self) -> None:
        if self.stain not in ("none", *STAINS):
            raise ValueError(f"stain must be one of {', '.join(STAINS)}, not {self.stain}.")
        if self.stain in STAINS and self.count < 3:
            raise ValueError("Stains are unmixed from a colour image. Pass channel_axis=-1.")

    @property
    def count(self) -> int:
        return int(self.scan.all_channels.shape[-1])

    @property
    def names(self) -> list[str]:
        unnamed = ["intensity"] if self.count == 1 else map(str, range(self.count))
        return [*(self.scan.channel_names or unnamed), *STAINS.get(self.stain, ())]

    def read(self, block: Box) -> list[Array]:
        pixels = np.asarray(self.scan.all_channels[block])
        stains = unmix(pixels, self.stain, self._white).values() if self.stain in STAINS else ()
        return [*np.moveaxis(pixels, -1, 0), *stains]

    @cached_property
    def _white(self) -> float:
        """One level for all blocks, from a bounded sample."""
        pixels, shape = self.scan.all_channels, self.scan.shape
        if pixels.dtype == np.uint8:  # its level is known, so a slide need not be read twice
            return white_level(pixels)
        stride = math.ceil((math.prod(shape) / _SAMPLE_PIXELS) ** (1 / len(shape)))
        return white_level(np.asarray(pixels[(slice(None, None, stride),) * len(shape)]))
