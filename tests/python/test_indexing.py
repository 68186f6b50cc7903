"""Indexing and assignment, against NumPy."""

import random

import ndrt
import numpy as np
import pytest
from ndrt import _core
from ndrt._numpy import from_numpy

pytestmark = pytest.mark.usefixtures("backend")

VALUES = np.arange(120.0).reshape(2, 3, 4, 5)


def random_item(rng, extents):
    """One item of a key, and how many of the remaining axes it takes."""
    n = extents[0]
    kind = rng.integers(9)
    if kind == 0:
        return None, 0
    if kind == 1:
        return [int, np.int32][rng.integers(2)](rng.integers(-n, n)), 1
    if kind in (2, 3):
        start, stop = rng.choice([None, -9, -2, 0, 1, 3, 9], 2)
        return slice(start, stop, rng.choice([None, 1, 2, -1, -3])), 1
    if kind == 4:
        return rng.integers(-n, n, [(), (2,), (1,), (3, 1), (0,)][rng.integers(5)]), 1
    if kind == 5:
        return rng.integers(-n, n, 2).tolist(), 1
    if kind == 6:
        mask = np.asarray(rng.random(extents[: rng.integers(3)]) < 0.6)
        return mask, mask.ndim
    return slice(None), 1


def random_key(rng):
    key, extents = [], VALUES.shape
    while extents and rng.random() < 0.85:
        if rng.random() < 0.1 and not any(item is ... for item in key):
            item, taken = ..., rng.integers(len(extents) + 1)
        else:
            item, taken = random_item(rng, extents)
        key.append(item)
        extents = extents[taken:]
    return tuple(key)


def on_device(key):
    return tuple(from_numpy(item) if isinstance(item, np.ndarray) else item for item in key)


@pytest.mark.parametrize("seed", range(2))
def test_random_keys_pick_and_assign_as_in_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        key = random_key(rng)
        x, expected = from_numpy(VALUES), VALUES.copy()
        try:
            picked = expected[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[key]
            continue
        ours = on_device(key) if rng.random() < 0.5 else key
        np.testing.assert_array_equal(np.asarray(x[ours]), picked, str(key), strict=True)
        value = rng.random(np.shape(picked)[rng.integers(np.ndim(picked) + 1) :])
        expected[key] = value
        x[ours] = from_numpy(value)
        np.testing.assert_array_equal(np.asarray(x), expected, str(key))


def test_a_basic_index_gives_a_view():
    x = from_numpy(np.zeros((2, 3)))
    x[1][::2] += 4
    x.T[1, np.int64(0)] = 7
    assert x.tolist() == [[0, 7, 0], [4, 0, 4]]


@pytest.mark.parametrize("index", [int, np.int64])
def test_one_element_is_a_copy_unless_the_key_has_an_ellipsis(index):
    x = from_numpy([[1, 2], [3, 4]])
    zero, one = index(0), index(1)
    element, view, (first, _) = x[zero, one], x[zero, one, ...], x[zero]
    last = ndrt.unstack(x[one])[1]
    x[zero, zero], x[one, one] = x[one, one], x[zero, zero]
    x[zero, one] += 5
    assert x.tolist() == [[4, 7], [3, 1]]
    assert (int(element), int(view), int(first), int(last)) == (2, 7, 1, 4)


def test_shuffling_a_vector_keeps_its_elements():
    x, expected = from_numpy(np.arange(20)), list(range(20))
    for each in x, expected:
        random.Random(1).shuffle(each)
    assert x.tolist() == expected


@pytest.mark.parametrize(
    "key", [3, -4, 2**70, (0, 0), (..., ...), 1.0, "a", [3], [0.5], [True], (..., ..., [0])]
)
def test_a_bad_key_is_an_index_error_and_changes_nothing(key):
    x = from_numpy([1, 2, 3])
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert x.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        (0, 300, OverflowError),
        (0, np.int64(300), OverflowError),
        ([0], 300, OverflowError),
        (np.array([True, False, True]), 300, OverflowError),
        (0, float("nan"), ValueError),
        (0, 1j, TypeError),
        (0, np.complex64(1j), TypeError),
        (slice(None), [1, 2], ValueError),
        (np.array([True, False, True]), [1, 2, 3], ValueError),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(key, value, error):
    x = from_numpy(np.int8([1, 2, 3]))
    with pytest.raises(error):
        x[key] = value
    assert x.tolist() == [1, 2, 3]


def test_an_index_array_out_of_range_loses_nothing():
    x, indices = from_numpy([1, 2, 3]), from_numpy([0, 3])
    with pytest.raises(IndexError):
        x[indices].tolist()
    with pytest.raises(IndexError):
        x[indices] = 0
        x.tolist()
    _core.clear_failure(x)
    assert x.tolist() == [1, 2, 3]


def test_a_value_may_have_leading_axes_of_one():
    x = from_numpy(np.zeros((2, 2)))
    x[0] = from_numpy([[1.0, 2.0]])
    x[[1]] = np.array([[[3.0, 4.0]]])
    assert x.tolist() == [[1, 2], [3, 4]]


def test_length_iteration_and_membership():
    x = from_numpy([[1, 2], [3, 4], [5, 6]])
    assert len(x) == 3
    assert [row.tolist() for row in x] == x.tolist()
    assert [row.tolist() for row in reversed(x)] == x.tolist()[::-1]
    assert 4 in x and 7 not in x and None not in x
    for function in (len, iter):
        with pytest.raises(TypeError):
            function(x[0, 0])
    with pytest.raises(TypeError):
        del x[0]
