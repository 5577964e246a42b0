import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from learning import f1, ring_model, rings

import napari_gomoryhu as gh

VIEW = {"ndim": 2, "radius": 8, "network_radius": 9, "noise": [0.1]}


def fixture(version):
    """A model of `rings`, in which all but six filters of each layer are 0. Never regenerate it."""
    return Path(__file__).with_name(f"model-{version}.gomoryhu-model")


@pytest.fixture
def path(tmp_path):
    return shutil.copyfile(fixture(3), tmp_path / "rings.gomoryhu-model")


def rewrite(path, manifest=(), **arrays):
    with np.load(path) as archive:
        stored = dict(archive)
    described = json.loads(stored["manifest"].tobytes()) | dict(manifest)
    stored["manifest"] = np.frombuffer(json.dumps(described).encode(), np.uint8)
    with path.open("wb") as stream:
        np.savez(stream, **(stored | arrays))


@pytest.mark.parametrize(("version", "area"), [(1, 4007), (2, 4181), (3, 3915)])
def test_every_version_predicts_as_it_did_when_written(version, area):
    image, truth = rings(1)
    labels = gh.segment(image, model=gh.load_model(fixture(version))).labels()
    assert f1(labels, truth) == 1
    assert np.count_nonzero(labels) == pytest.approx(area, abs=3)


def test_a_model_comes_back_whole(tmp_path):
    ring_model().save(path := tmp_path / "rings.gomoryhu-model")
    ours, theirs = ring_model(), gh.load_model(path)
    assert (theirs.digest, theirs.score, theirs.taught) == (ours.digest, ours.score, ours.taught)
    assert path.stat().st_size < 2**21
    with pytest.raises(FileExistsError):
        ours.save(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes((x := path.read_bytes())[:9000] + b"?!" + x[9002:]),
        lambda path: path.write_text("not a model"),
        lambda path: rewrite(path, {"order": {"neck": -1}}),
        lambda path: rewrite(path, {"version": "two"}),
        lambda path: rewrite(path, {"version": 0}),
        lambda path: rewrite(path, {"view": VIEW | {"radius": 1e-6}}),
        lambda path: rewrite(path, {"view": VIEW | {"ndim": 3}}),
        lambda path: rewrite(path, {"view": VIEW | {"noise": []}}),
        lambda path: rewrite(path, extra=np.array([1j])),
        lambda path: rewrite(path, extra=np.array([np.nan])),
        lambda path: rewrite(path, extra=np.array([print], object)),
    ],
)
def test_damage_is_named(path, damage):
    damage(path)
    with pytest.raises(ValueError, match=r"rings\.gomoryhu-model: damaged, or not a model"):
        gh.load_model(path)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_random_damage_is_refused_or_harmless(path, version):
    rng, whole = np.random.default_rng(version), fixture(version).read_bytes()
    expected, messages = gh.load_model(fixture(version)), []
    directory = whole.index(b"PK\x01\x02")  # which no checksum covers
    for trial in range(120):
        at, size = rng.integers(directory * (trial % 2), len(whole)), rng.integers(1, 9)
        overwritten, removed, cut_short = (
            rng.bytes(size) + whole[at + size :],
            whole[at + size :],
            b"",
        )
        path.write_bytes(
            whole[:at] + (overwritten, overwritten, removed, cut_short)[rng.integers(4)]
        )
        try:
            model = gh.load_model(path)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert (model.digest, model.taught) == (expected.digest, expected.taught)
    assert len(messages) > 80
    assert all("damaged, or not a model" in message for message in messages)


def test_an_archive_that_lists_too_few_members_is_refused(path):
    damaged = bytearray(path.read_bytes())
    last = damaged.rindex(b"PK\x01\x02")
    damaged[damaged.rindex(b"PK\x01\x02", 0, last) + 32] = 255  # a comment swallows the last entry
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match="damaged"):
        gh.load_model(path)


def test_a_newer_version_asks_for_an_upgrade(path):
    rewrite(path, {"version": 4})
    with pytest.raises(ValueError, match="Upgrade"):
        gh.load_model(path)
