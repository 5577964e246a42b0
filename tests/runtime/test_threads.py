import multiprocessing
import os
import threading

import loky
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_gomoryhu.runtime import threads
from napari_gomoryhu.runtime.threads import (
    at_most,
    fill_slabs,
    in_threads,
    over_slabs,
    slabs,
    thread_count,
)


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 3)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads._cores.cache_clear(), threads._pool.cache_clear()
    yield
    threads._cores.cache_clear(), threads._pool.cache_clear()


def meet():
    """Return only if three threads run at once."""
    barrier = threading.Barrier(3, timeout=60)
    return sorted(in_threads(lambda _: barrier.wait(), range(3)))


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=3))
def test_slabs_cover_the_first_axis_once(shape):
    rows = range(shape[0])
    assert [row for slab in slabs(shape) for row in rows[slab]] == list(rows)


def test_a_small_image_stays_on_the_calling_thread():
    assert over_slabs(lambda _: threading.get_ident(), (300, 300)) == [threading.get_ident()]


def test_overlapping_slabs_give_a_filter_of_the_whole():
    image = np.random.default_rng(0).random((2, 600, 500))
    found = fill_slabs(
        image * 0, lambda rows: ndimage.maximum_filter(image[:, rows], 7), 1, reach=3
    )
    np.testing.assert_array_equal(found, ndimage.maximum_filter(image, 7))


def test_a_limit_holds_within_its_block():
    with at_most(1):
        assert set(in_threads(lambda _: threading.get_ident(), range(99))) == {
            threading.get_ident()
        }
    with at_most(8):
        assert thread_count() == 3


def test_every_core_works():
    assert meet() == [0, 1, 2]


def test_nested_calls_keep_their_order_and_start_no_more_threads():
    used = set()

    def row(first):
        return in_threads(
            lambda second: used.add(threading.get_ident()) or first * second, range(9)
        )

    assert in_threads(row, range(20)) == np.outer(range(20), range(9)).tolist()
    assert len(used) <= 3


def test_the_first_error_is_raised():
    with pytest.raises(IndexError, match="index 5 "):
        in_threads(np.arange(5).__getitem__, range(50))


def test_threads_share_the_callers_handling_of_float_errors():
    barrier = threading.Barrier(3, timeout=60)
    with np.errstate(divide="ignore"):
        handling = in_threads(lambda _: (barrier.wait(), np.geterr()["divide"])[1], range(3))
    assert handling == ["ignore"] * 3


@pytest.mark.parametrize(("limit", "count"), [("1", 1), ("2", 2), ("64", 3), ("0", 3), ("", 3)])
def test_the_environment_can_only_lower_the_count(monkeypatch, limit, count):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert thread_count() == count


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join()
    assert child.exitcode == 0
