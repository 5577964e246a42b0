import numpy as np
import pytest
from gestures import LEFT, Hand

import napari_gomoryhu as gh
from napari_gomoryhu.widgets.workbench import Workbench
from napari_gomoryhu.widgets.workbench.classes import name_class


def test_in_a_scan_clicks_name_and_reject_lesions_and_tint_nothing_else(viewer, qtbot, wait):
    rows, columns = np.indices((90, 90))
    centres = (30, 30), (55, 35), (45, 62)
    truth = sum(
        np.hypot(rows - y, columns - x) < r for (y, x), r in zip(centres, (7, 5, 4), strict=True)
    )
    image = 100 + 60 * truth + np.random.default_rng(0).normal(0, 8, truth.shape)
    result = gh.segment(image, "mri", mask=np.hypot(rows - 45, columns - 45) < 43)
    layer = viewer.add_labels(result.labels(), metadata={"gomoryhu": result})
    bench = Workbench(viewer)
    viewer.window.add_dock_widget(bench)
    wait(lambda: bench.session)
    page, hand = bench.classes, Hand(bench, layer)
    bench.tabs.setCurrentWidget(page)
    qtbot.wait(200)  # the new dock moves the canvas

    def choose(table, row):
        qtbot.mouseClick(
            table.viewport(), LEFT, pos=table.visualItemRect(table.item(row, 0)).center()
        )

    choose(page.list, 0)
    hand.click(centres[0])
    page.suggest.setChecked(True)
    wait(lambda: (page.list.item(0, 1).text(), page.members.rowCount()) == ("3", 3))
    choose(page.list, 1)
    hand.click(centres[1])
    wait(lambda: page.list.item(0, 1).text() == "2")
    tinted = page.map.layer.colormap.map(page.map.layer.data)[..., 3] > 0
    assert [tinted[centre] for centre in centres] == [True, False, True]
    assert np.count_nonzero(tinted & (truth == 0)) < 30
    assert not layer.visible
    choose(page.list, 0)
    choose(page.members, 1)
    assert viewer.scene.camera.center[1:] == centres[2]

    # Clicks are worked out in a thread, in their order, and never over a later edit.
    page.suggest.setChecked(False)
    while result.edits.undo():
        pass
    for centre in centres:
        name_class(bench.session, "lesion", [], centre)
    assert len(result.edits) == 0
    wait(lambda: len(result.edits) == 3)
    assert [result.class_map()[centre] for centre in centres] == [1, 1, 1]
    twin = result.copy()
    twin.edits.example("other tissue", centres[0])
    result.edits.undo()
    with pytest.raises(ValueError, match="in the meantime"):
        result.edits.take_over(twin.edits)
    result.edits.mark_saved()
