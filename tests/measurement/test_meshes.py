import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from napari_gomoryhu.measurement.meshes import mesh


def winding_numbers(triangles, samples):
    """Add up the solid angles of the triangles (Van Oosterom and Strackee)."""
    rays = triangles[None] - samples[:, None, None]
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    cosines = (rays * np.roll(rays, 1, axis=2)).sum(axis=(2, 3))
    return np.arctan2(np.linalg.det(rays), 1 + cosines).sum(axis=1) / (2 * np.pi)


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=5), fill=st.nothing()))
def test_surface_is_closed_and_winds_once_round_the_voxels_inside(inside):
    inside[0, 0, 0] = True
    points, faces = mesh(inside * 3, 3)
    edges = [(a, b) for f in faces.tolist() for a, b in zip(f, f[1:] + f[:1], strict=True)]
    assert len(set(edges)) == len(edges)
    assert set(edges) == {(b, a) for a, b in edges}
    winding = winding_numbers(points[faces], np.argwhere(np.ones_like(inside)))
    np.testing.assert_allclose(winding, inside.ravel(), atol=1e-6)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 16)])
def test_ball_has_its_volume_and_place_with_or_without_a_box(wrap):
    labels = 2 * (np.linalg.norm(np.indices((30, 40, 50)).T - (12, 25, 33), axis=-1).T < 10)
    points, faces = mesh(wrap(labels), 2)
    assert np.linalg.det(points[faces]).sum() / 6 == pytest.approx(labels.sum() / 2, rel=0.02)
    np.testing.assert_allclose(points.mean(axis=0), (12, 25, 33))
    assert np.array_equal(mesh(wrap(labels), 2, ndimage.find_objects(labels)[1])[0], points)


def test_bad_input():
    with pytest.raises(ValueError, match="no region 4"):
        mesh(np.ones((2, 2, 2), int), 4)
    with pytest.raises(ValueError, match="needs a 3D image"):
        mesh(np.ones((2, 2), int), 1)
