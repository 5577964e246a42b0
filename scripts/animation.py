"""Record the README's screenshot and animation from a real napari window.

On Linux: `xvfb-run -s "-screen 0 1600x1000x24" python scripts/animation.py`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDockWidget

from napari_gomoryhu.widgets.demo import open_demo
from napari_gomoryhu.widgets.layers.contours import hide, outlines_of
from napari_gomoryhu.widgets.workbench import open_workbench

IMAGES = Path(__file__).parent.parent / "docs" / "images"
DOUBTS = 3


def main() -> None:
    widget = open_demo()
    viewer = widget.viewer
    viewer.window.resize(1440, 900)
    wait(lambda: not widget.busy)
    bench = open_workbench(viewer)
    outlines = outlines_of(bench.session.layer)
    wait(lambda: outlines.settled)
    viewer.fit_to_view()
    photograph(viewer).save(IMAGES / "screenshot.png", optimize=True)

    hide(outlines.shapes)
    for dock in widget.window().findChildren(QDockWidget):
        dock.setVisible(dock.isAncestorOf(bench))
    viewer.window.resize(960, 600)
    frames = [(photograph(viewer), seconds) for seconds in perform(viewer, bench)]
    save_gif(*zip(*frames, strict=True))
    bench.session.edits.mark_saved()  # or a copy would be kept for recovery


def perform(viewer: Any, bench: Any) -> Iterator[float]:
    """Work the window, and yield how long to show it at each step."""
    wait()
    viewer.fit_to_view()
    viewer.scene.camera.zoom *= 1.6
    result, review = bench.session.result, bench.review
    yield 1.0
    stops = np.interp(range(25), [0, 10, 20, 24], [1, 0.1, 1.5, 1]) * result.k
    for k in stops[1:]:
        bench.tree.spin.setValue(round(k))
        yield 0.15
    yield 1.0
    result.doubts().first()  # finish the search, so that the likeliest error comes first
    bench.tabs.setCurrentWidget(review)
    for _ in range(DOUBTS):
        wait(lambda: review.doubt)
        yield 1.6
        button = review.yes if review.doubt.probability > 0.5 else review.no
        button.setDown(True)
        yield 0.4
        button.click()


def wait(condition: Callable[[], object] = lambda: True) -> None:
    QTest.qWait(200)
    while not condition():
        QTest.qWait(200)


def photograph(viewer: Any) -> Image.Image:
    wait()
    return Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")


def save_gif(frames: tuple[Image.Image, ...], seconds: tuple[float, ...]) -> None:
    """With one palette and no dithering, each frame holds only the pixels that changed."""
    palette = Image.fromarray(np.vstack(frames)).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 * each) for each in seconds]
    first.save(IMAGES / "demo.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
