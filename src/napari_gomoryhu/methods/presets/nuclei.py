"""Bright objects on a dark background, parted where little flows through their necks."""

import numpy as np

from ...arrays import Bools, Floats
from ...graphs import grid, survey
from ...graphs.backgrounds import fit_background
from ...graphs.blobs import Blob, typical_blob
from ...graphs.forest import components
from ...graphs.morphology import depth, dilate, radii, small_holes, without_spikes
from ...graphs.sections import sections, white_noise
from ...graphs.smoothing import reach, smooth
from ...regions.hierarchy import BACKGROUND, Ranking
from ...regions.nodes import Nodes, comparable
from ...regions.ordering import side_sums
from ...scan import Frame
from ...settings.segment import Settings
from ..recipe import Fields

P = dict(
    scale=0.08,
    snr=12,
    frac=0.42,
    peak=0.7,
    floor=0.12,
    nz=3.0,
    hole=1.0,
    clip=1.5,
    ds=0.1,
    sigma=0.3,
    dent=0.0,
    neck=0.62,
    minsize=0.08,
    dim=0.25,
    ref=0.3,
    sz=0.0,
    cap=1.0,
    grad=0.0,
    small=0.08,
    cl=0.3,
    rim=0.0,
    fill=0.0,
    sp=1.0,
)


class Nuclei:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        sample, stride = survey.overview(frame)
        self._levels = survey.Levels.of(sample, shared=True)
        self._invert, step, ndim = settings.invert, frame.step, len(frame.shape)
        planes = []
        for section in sections(frame):
            grey, inside = self._grey(section), section.inside()
            if inside.any():
                plane = np.where(inside, grey, np.median(grey[inside]))
                planes.append(plane.squeeze(int(np.argmax(step))) if ndim == 3 else plane)
        noise = white_noise(planes)
        blob = typical_blob([without_spikes(p) for p in planes], noise) or Blob(8.0, 1.0)
        settings = settings.filled(object_size=round(2 * blob.radius, 1))
        self._radius = radius = settings.value("object_size") / 2
        self._contrast = blob.contrast
        needed = ((P["snr"] * noise / blob.contrast) ** 2 * np.prod(step)) ** (1 / ndim) / 3.54
        self._volume = radius**ndim * (np.pi if ndim == 2 else 4 * np.pi / 3) / np.prod(step)
        self.settings = settings.filled(
            scale=round(min(max(P["scale"] * radius, min(needed, radius / 3)), 64), 2),
            sigma=P["sigma"],
            min_size=int(0.25 * P["minsize"] ** (ndim / 2) * self._volume) + 2,
            vertices="basins",
            order="salience",
            threshold=np.inf,
        )
        self._background = fit_background(self._grey(sample), sample.inside(), stride, step, radius)
        signal = np.concatenate(
            [self._signal(b, b.inside())[b.inside()] for b in survey.patches(frame, 2**19)]
        )
        low = signal[signal < 0]
        self._noise = float(np.median(-low)) / 0.6745 if len(low) else 0.0
        self.halo = radii(6 * radius, step)

    def _grey(self, block: Frame) -> Floats:
        grey = self._levels.apply(block).mean(axis=0)
        return 1 - grey if self._invert else grey

    def _signal(self, block: Frame, inside: Bools) -> Floats:
        grey = self._grey(block) - self._background.over(block.origin, block.shape)
        grey *= inside
        return (
            smooth(without_spikes(grey), self.settings.value("scale"), block.step, inside) * inside
        )

    def fields(self, block: Frame) -> Fields:
        valid, radius, step = block.inside(), self._radius, block.step
        signal = self._signal(block, valid)
        floor = max(P["floor"] * self._contrast, P["nz"] * self._noise)
        peak = dilate(signal, P["peak"] * radius, step)
        peak = np.minimum(
            peak, P["cap"] * self._contrast + P["ref"] * (peak - P["cap"] * self._contrast)
        )
        mask = signal > np.maximum(P["frac"] * peak, floor)
        mask |= small_holes(mask, P["hole"] * radius, step) & (signal > P["fill"] * peak)
        inner = smooth(
            depth(mask | ~valid, P["clip"] * radius, step), max(P["ds"] * radius, 0.7), step
        )
        closed = -dilate(-dilate(signal, P["cl"] * radius, step), P["cl"] * radius, step)
        dent = np.minimum((closed - signal) / np.maximum(closed, floor), 1)
        conductance = np.exp(-dent / self.settings.value("sigma"))
        if P["grad"]:
            g = (
                np.linalg.norm(np.gradient(signal, *step), axis=0)
                * radius
                / np.maximum(closed, floor)
            )
            conductance *= np.exp(-P["grad"] * g).astype(np.float32)
        relief = (
            1
            - inner / np.float32(radius)
            + np.float32(P["dent"]) * dent
            - np.float32(P["rim"]) * signal / np.maximum(peak, floor)
        )
        features = np.stack([signal, conductance, inner], axis=-1)
        return Fields(
            grid.on_faces(np.minimum, conductance),
            mask & valid,
            relief.astype(np.float32),
            features,
        )

    def rank(self, nodes: Nodes) -> Ranking:
        arcs, flows = nodes.adjacent_tree()
        ndim, size = len(nodes.step), nodes.table.size
        values = np.c_[size, nodes.table.features]
        sides = side_sums(arcs, values)
        smaller = sides[np.arange(len(arcs)), sides[..., 0].argmin(axis=1)]
        volume = smaller[:, 0] * np.prod(nodes.step)
        section = (
            2 * (volume / np.pi) ** 0.5 if ndim == 2 else np.pi * (volume * 0.75 / np.pi) ** (2 / 3)
        )
        heights = flows / (section * smaller[:, 2] / smaller[:, 0]) / P["neck"]
        heights *= (smaller[:, 0] / self._volume) ** (-P["sz"] * 2 / ndim)
        heights = np.maximum(heights, self._doubt(smaller))
        heights[smaller[:, 0] < self.settings.value("min_size")] = np.inf

        blob, count = components(nodes.count, arcs)
        totals = np.stack([np.bincount(blob, column, count) for column in values.T], axis=1)
        order = np.lexsort((-size, blob))
        anchor = order[np.searchsorted(blob[order], np.arange(count))]
        doubt = self._doubt(totals)
        doubt[totals[:, 0] < self.settings.value("min_size")] = np.inf
        heights = np.maximum(heights, doubt[blob[arcs[:, 0]]])
        ties = np.c_[anchor, np.full(count, BACKGROUND)]
        return Ranking(
            np.r_[ties, arcs[::-1]],
            np.r_[np.zeros(count), flows[::-1]],
            comparable(np.r_[doubt, heights[::-1]]),
            1.0,
        )

    def _doubt(self, totals: Floats) -> Floats:
        size, signal = totals[:, 0], np.maximum(totals[:, 1] / totals[:, 0], 1e-9)
        dim = max(P["dim"] * self._contrast, 1.5 * P["nz"] * self._noise) / signal
        small = (P["small"] / (size / self._volume) ** (2 / self._background.values.ndim)) ** 0.5
        return np.hypot(dim, small)
