"""Gathers, scatters, and the operators that search by value."""

import itertools

import numpy as np
import pytest
from one_operator import check
from samples import BFLOAT16, check_declines, check_disputed, check_reference, check_values, sample

X = sample([3, 4, 2])
WORDS = np.array([["b", "", "b"], ["é", "a", "é"]], object)


def indices(shape, length):
    return np.random.default_rng(shape).integers(-length, length, shape)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gathers(axis):
    for shape in [[], [0], [2, 3]]:
        check("Gather", [X, indices(shape, X.shape[axis])], opset=13, axis=axis, dynamic=(0, 1))
    check("GatherElements", [X, np.int32(indices([2, 3, 2], X.shape[axis]))], opset=13, axis=axis, dynamic=(0, 1))
    check("Compress", [X, [False, True]], opset=11, axis=axis)
    for bad in [X.shape[axis], -X.shape[axis] - 1, -(2**63)]:
        check_declines("Gather", [X, np.int64([bad])], opset=13, axis=axis)
        check_declines("GatherElements", [X, np.int64([[[bad]]])], opset=13, axis=axis)


def test_a_large_gather_with_a_bad_index_declines_at_once():
    check("Gather", [sample([3, 20000]), np.int64([2, -3])], opset=13)
    check_declines("Gather", [sample([3, 20000]), np.int64([2, 3])], opset=13)
    check_declines("Gather", [sample([3, 200]), np.int64([0] * 999 + [3])], opset=13)


def test_tuples_and_masks():
    for shape, batch in [([2], 0), ([5, 3], 0), ([3, 2, 1], 1), ([3, 2], 1), ([3, 4, 1], 2), ([0, 2], 0)]:
        check("GatherND", [X, indices(shape, 2)], opset=13, batch_dims=batch)
    for bad, batch in [([[0, 4]], 0), ([[0, 0, 0, 0]], 0), ([[0]], 1), ([[0]], -1)]:
        check_declines("GatherND", [X, np.int64(bad)], opset=13, batch_dims=batch)
    check_declines("GatherElements", [X, indices([3, 5, 2], 2)], opset=13)
    check("Compress", [X, sample([20], bool)], opset=11, dynamic=(0, 1))
    check("Compress", [WORDS, [False, False, False]], opset=11, axis=0)
    check_declines("Compress", [X, [False, False, True]], opset=11, axis=2)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_scatters(reduction, dtype):
    x = sample([3, 4, 2], dtype)
    elements = [x, indices([2, 6, 2], 4), sample([2, 6, 2], dtype)]
    check("ScatterElements", elements, opset=18, axis=-2, reduction=reduction)
    check("ScatterND", [x, indices([2, 3, 2], 3), sample([2, 3, 2], dtype)], opset=18, reduction=reduction)


def test_scatter_corners():
    twice = np.int64([0, 0])
    check("Scatter", [WORDS, np.int64([[2], [0]]), WORDS[::-1, :1]], opset=9, axis=1)
    check("ScatterElements", [[False, True], twice, [True, True]], opset=18, reduction="add")
    check_values("ScatterElements", [[1j], twice, [1j, 2 + 0j]], [np.array([-2 + 0j])], opset=18, reduction="mul")
    for dtype, terms, mean in [(np.int64, [-1, -1, 0], -1), (np.uint64, [2**64 - 1] * 3, 2**64 - 1)]:
        inputs = [dtype(terms[:1]), twice, dtype(terms[1:])]
        check_values("ScatterElements", inputs, [dtype([mean])], opset=29, reduction="mean")
    check_values("ScatterElements", [[1e308], twice, [1e308] * 2], [np.array([1e308])], opset=29, reduction="mean")
    check_disputed("ScatterElements", [[1.0], twice, [np.nan, 2]], [np.array([np.nan])], opset=18, reduction="max")
    check_declines("ScatterElements", [X[0, 0], np.int64([2]), np.float32([1])], opset=18)
    check_declines("ScatterElements", [X[0, 0], twice, np.float32([1])], opset=18)
    check_declines("ScatterND", [X, np.int64([[3]]), X[:1]], opset=18)
    check_declines("ScatterND", [X, np.int64([[0]]), X[:1, :1]], opset=18)


def test_tensor_scatter():
    update = sample([3, 2, 2])
    check("TensorScatter", [X, update], opset=24)
    check("TensorScatter", [X, update, np.int64([3, 9, 0])], opset=24, mode="circular")
    for starts in [[0, 0, 3], [0, -1, 0], [0, 0]]:
        check_declines("TensorScatter", [X, update, np.int64(starts)], opset=24)


def test_non_zero():
    for x in [sample([3, 2, 4], bool), np.float32([np.nan, -0.0, 1e-40]), np.zeros((2, 0), np.int64), np.int32([0])]:
        check("NonZero", [x], opset=13)
    check_values("NonZero", [WORDS[0]], [np.int64([[0, 2]])], opset=13)
    check_disputed("NonZero", [np.float32(1)], [np.zeros((0, 1), np.int64)], opset=13)


def test_top_k():
    ties = np.random.default_rng(0).integers(-3, 4, [3, 40, 2])
    for k, largest in itertools.product([0, 1, 3, 25, 40], [0, 1]):
        x = ties.astype(np.float32 if k % 2 else np.int64)
        check("TopK", [x, np.int64([k])], opset=11, axis=1, largest=largest, outputs=2, dynamic=(largest,))
    check("TopK", [np.float32([0, -0.0, np.inf, -np.inf, 0])], opset=9, k=4, outputs=2)
    check_values(
        "TopK", [np.uint64([1, 2**63]), np.int64([1])], [np.uint64([2**63]), np.int64([1])], opset=11, outputs=2
    )
    check_reference("TopK", [sample([2, 5]).astype(BFLOAT16), np.int64([2])], opset=24, outputs=2)
    for x, k in [([1, np.nan], 1), ([1, 2], 3), ([1, 2], -1)]:
        check_declines("TopK", [np.float32(x), np.int64([k])], opset=11, outputs=2)


@pytest.mark.parametrize("ordered", [0, 1])
def test_unique(ordered):
    few = np.random.default_rng(1).integers(-1, 1, [6, 2, 2])
    for x, axis in itertools.product([few.astype(np.float32), few.astype(np.int8)], [{}, {"axis": 0}, {"axis": -1}]):
        check("Unique", [x], opset=11, sorted=ordered, outputs=4, **axis)
    for axis in [{}, {"axis": 1}]:
        check("Unique", [WORDS], opset=11, sorted=ordered, outputs=4, **axis)
    check("Unique", [np.int64(sample([70_000]) * 500)], opset=11, sorted=ordered, outputs=4)
    check("Unique", [np.float32([])], opset=11, sorted=ordered, outputs=4)
    check("Unique", [np.float32([2, 1, 2])], opset=11, sorted=ordered)
    check_values("Unique", [[1j, 1 + 0j, 1j]], [np.array([1j, 1])], opset=11, sorted=ordered)
    check_declines("Unique", [np.float32([[1, np.nan]])], opset=11, sorted=ordered, axis=0)


def test_flags_beyond_one_decline():
    check_declines("Unique", [X], opset=11, sorted=2)
    check_declines("TopK", [X, np.int64([1])], opset=11, largest=2, outputs=2)


def test_microsoft_unique():
    check("Unique", [np.float32([2, 3, 3, 1, 5, 3])], opset=1, domain="com.microsoft", outputs=3)


def test_a_scatter_has_no_mean_before_opset_29():
    """ONNX Runtime takes a reduction that it does not know for none."""
    data, updates = np.float32([1, 2]), np.float32([5])
    check_declines("ScatterElements", [data, np.int64([0]), updates], opset=18, reduction="mean")
    check_declines("ScatterND", [data, np.int64([[0]]), updates], opset=18, reduction="mean")
