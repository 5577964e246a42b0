"""A time series whose labels repeat must behave like its frames, each proofread alone."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import napari_gomoryhu as gh

# New regions take numbers below these or above them, so no new number is one of these.
GIVEN = 1000 * np.arange(1, 9)
EDITS = [
    lambda result, a, b, label: result.edits.prune(a),
    lambda result, a, b, label: result.edits.split(a),
    lambda result, a, b, label: result.edits.merge(a, b),
    lambda result, a, b, label: result.edits.merge_up(a),
    lambda result, a, b, label: result.edits.must_link([a, b]),
    lambda result, a, b, label: result.edits.cannot_link(a, b),
    lambda result, a, b, label: result.edits.detach([a, b]),
    lambda result, a, b, label: result.edits.paint([a, b], label),
    lambda result, a, b, label: result.edits.paint([a, b], 0),
    lambda result, a, b, label: result.edits.assign(f"class {label % 3}", a),
    lambda result, a, b, label: result.divide(a, b),
]


def frame(rng):
    """Return patches, some of which share a label, and an image of them."""
    seeds = np.zeros((24, 30), int)
    seeds.flat[rng.choice(seeds.size, 8, replace=False)] = [*rng.choice(GIVEN, 7), GIVEN[-1]]
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    labels = seeds[tuple(nearest)] * (distance < 5)
    return labels, (labels > 0) + ndimage.gaussian_filter(rng.normal(0, 1, labels.shape), 1)


def succeeds(edit, *arguments):
    try:
        edit(*arguments)
    except ValueError:
        return False
    return True


def rows(table, names, rename=None, kept=slice(None)):
    columns = [table[name][kept].tolist() for name in names]
    columns[0] = [rename[x] for x in columns[0]] if rename else columns[0]
    return sorted(zip(*columns, strict=True))


def assert_alike(series, frames, axis):
    table, changes, volumes = series.measure(), series.changes(), series.volumes()
    for time, alone in enumerate(frames):
        ours, theirs = series.labels().take(time, axis), alone.labels()
        pairs = set(zip(ours.ravel().tolist(), theirs.ravel().tolist(), strict=True))
        rename = dict(pairs)
        assert len(pairs) == len(rename) == len(set(rename.values()))
        assert all(x == y for x, y in pairs if {x, y} & {0, *GIVEN.tolist()})

        now, names = table["centroid_t"] == time, ("label", "class", "pixels")
        assert rows(table, names, rename, now) == rows(alone.measure(), names)
        assert_allclose(np.sort(table["roundness"][now]), np.sort(alone.measure()["roundness"]))
        names = ("before", "change", "pixels")
        assert rows(changes, names, None, changes["frame"] == time) == rows(alone.changes(), names)
        own, names = alone.volumes(), ("class", "regions", "pixels")
        now = (volumes["frame"] == time) & (volumes["pixels"] > 0)
        assert rows(volumes, names, None, now) == rows(own, names, None, own["pixels"] > 0)
    assert series.region_count() == sum(alone.region_count() for alone in frames)


def outlines(result, path):
    gh.export(result, path, overwrite=True)
    return [
        (x["geometry"]["plane"]["t"], str(x["geometry"]["coordinates"]), str(kind))
        for x in json.loads(path.read_text())["features"]
        for kind in [x["properties"].get("classification")]
    ]


@pytest.mark.parametrize("seed", [0, 1, 33, 36])
def test_a_series_is_edited_like_its_frames_alone(seed, tmp_path):
    rng, axes = np.random.default_rng(seed), ("TYX", "YXT")[seed % 2]
    axis, given = axes.index("T"), [frame(rng) for _ in range(3)]
    labels, image = (np.stack(x, axis) for x in zip(*given, strict=True))
    series = gh.proofread(labels, image, axes=axes)
    frames, edited = [gh.proofread(*x) for x in given], []
    unedited = series.copy()

    for _ in range(40):
        time, chance, label = rng.integers(3), rng.random(), int(rng.choice(GIVEN))
        if chance < 0.1 and edited:
            series.edits.undo()
            edited.pop().edits.undo()
        elif chance < 0.2:
            series.k = rng.integers(series.max_k // 3, series.max_k + 1)
            for alone, shown in zip(
                frames, np.moveaxis(unedited.labels(series.k), axis, 0), strict=True
            ):
                alone.k = len(np.unique(shown[shown > 0]))
        else:
            edit, points = rng.choice(EDITS), np.argwhere(given[time][0])
            a = rng.choice(points)
            b = rng.choice(points[np.abs(points - a).max(axis=1) < 7])
            done = succeeds(edit, frames[time], a, b, label)
            assert succeeds(edit, series, *np.insert([a, b], axis, time, 1), label) == done
            edited += [frames[time]] * (len(series.edits) - len(edited))
        assert_alike(series, frames, axis)
    assert len(edited) > 10

    for result in (series, *frames):
        result.filter(minimum={"pixels": 40})
    series.save(tmp_path / "a.gomoryhu")
    series, path = gh.load(tmp_path / "a.gomoryhu"), tmp_path / "a.geojson"
    assert_alike(series, frames, axis)
    apart = [(time, *x[1:]) for time, alone in enumerate(frames) for x in outlines(alone, path)]
    assert sorted(outlines(series, path)) == sorted(apart)
    while series.edits.undo():
        pass
    assert_array_equal(series.labels(unedited.k), labels)
