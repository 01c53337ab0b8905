import numpy as np
import pytest
from one_operator import check, check_inference, folded
from random_cases import inferred_shapes
from samples import BFLOAT16, REALS, check_declines, check_disputed, check_reference, check_values, sample

EXACT = ["ReduceSum", "ReduceMean", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceMax", "ReduceMin"]


@pytest.mark.parametrize("op", [*EXACT, "ReduceLogSum", "ReduceLogSumExp"])
def test_reductions(op):
    x = sample([3, 1, 4, 2])
    for axes, keepdims in [([0, -1], 0), ([2], 1), ([], 0), ([1], 0)]:
        check(op, [x, np.int64(axes)], opset=18, keepdims=keepdims)
    check(op, [x, np.int64([0])], opset=18, dynamic=(1,))
    check(op, [x], opset=18, noop_with_empty_axes=1, dynamic=())
    check(op, [abs(x).astype(np.float16)], opset=11, axes=[-2, 0], dynamic=())
    check(op, [np.float32(2)], opset=18, dynamic=())
    check(op, [sample([300, 3]) / 8 + 1, np.int64([0])], opset=18, dynamic=())
    if op != "ReduceMean":
        check(op, [sample([2, 0]), np.int64([1])], opset=18)


@pytest.mark.parametrize("op", EXACT)
def test_integer_reductions(op):
    x = sample([4, 3], np.int8)
    check(op, [x.astype(np.int32), np.int64([1])], opset=18, dynamic=())
    check(op, [x.astype(np.int64), np.int64([0])], opset=18, dynamic=())


@pytest.mark.parametrize("op", ["Max", "Min"])
def test_extremes(op):
    ties = np.float32([[0, 2, -0.0, 2], [-np.inf, -np.inf, -1, -1], [0, -0.0, 0, -0.0]])
    for axis, last in [(1, 0), (-1, 1), (0, 1)]:
        check(f"Arg{op}", [ties], opset=13, axis=axis, select_last_index=last, keepdims=last)
    for x in [sample([3, 5], np.uint64), np.int64([[2**62, 2**62 + 1, 2**62 - 1]])]:
        check_reference(f"Arg{op}", [x], opset=13, axis=1)
        check_reference(f"Reduce{op}", [x], opset=18)
    check(f"Reduce{op}", [sample([4, 2], bool), np.int64([1])], opset=20)
    check(f"Reduce{op}", [np.zeros((2, 0), np.int32), np.int64([1])], opset=20)
    check_disputed(f"Reduce{op}", [np.float32([1, np.nan, 2])], [np.float32([np.nan])], opset=18)
    check_disputed(f"Arg{op}", [np.float32([1, np.nan, 2])], [np.int64([1])], opset=18)


def test_large_integers():
    check_disputed("ReduceSum", [np.int64([2**53 + 1, 2])], [np.int64([2**53 + 3])], opset=18)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_and_its_kin(op):
    x = sample([2, 3, 4])
    for opset, attributes in [(13, {}), (13, {"axis": 1}), (11, {}), (11, {"axis": -1}), (7, {"axis": 0})]:
        check(op, [x], opset=opset, **attributes)
    check(op, [np.float32([[1e4, 1e4 + 1, 1e4 + 1], [-np.inf, 0, -1]])], opset=13)
    check(op, [sample([0, 3])], opset=13)
    check_reference(op, [x.astype(BFLOAT16)], opset=13)


def test_log_softmax_keeps_a_tiny_result():
    [y] = folded("LogSoftmax", [np.float64([0, -40, -40])], opset=13)
    np.testing.assert_allclose(y[0], -2 * np.exp(-40), rtol=1e-14)


@pytest.mark.parametrize("dtype", [*REALS, np.int32, np.int64])
def test_running_totals(dtype):
    x = sample([2, 4, 3], dtype)
    for axis, exclusive, reverse in [(1, 0, 0), (-1, 1, 0), (0, 0, 1), (1, 1, 1)]:
        check("CumSum", [x, np.int32(axis)], opset=14, exclusive=exclusive, reverse=reverse, dynamic=())
        check_reference("CumProd", [x, np.int64(axis)], opset=26, exclusive=exclusive, reverse=reverse)


def test_log_cum_sum_exp():
    x = np.float32([[-np.inf, -np.inf, 1000, 1000], [1, np.inf, np.inf, np.nan], [0, 1, -2, 3]])
    with np.errstate(invalid="ignore"):
        check_values("LogCumSumExp", [x], [np.logaddexp.accumulate(x, 1)], opset=29, axis=-1)
        check_values("LogCumSumExp", [x], [np.logaddexp.accumulate(x, 0)], opset=29)


def test_a_kept_axis_keeps_its_name():
    x = sample([2, 3])
    [info] = check_inference("ReduceSum", [x, np.int64([1])], [x.sum(1, keepdims=True)], opset=18)
    assert [d.dim_param or d.dim_value for d in info.type.tensor_type.shape.dim] == ["d0_0", 1]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("ReduceSum", [sample([2]), np.int64([1])], {}),
        ("ReduceSum", [sample([2, 2]), np.int64([1, -1])], {}),
        ("ReduceSum", [np.int32([2**31 - 1, 1])], {}),
        ("ReduceProd", [np.int64([2**40, 2**40])], {}),
        ("ReduceL1", [np.int64([-(2**63)])], {}),
        ("ReduceMean", [np.zeros(0, np.int32)], {}),
        ("ReduceMax", [np.zeros((2**27, 0), np.int8), np.int64([1])], {}),
        ("ArgMax", [sample([0, 2])], {}),
        ("ArgMin", [sample([2])], {"axis": 2**40}),
        ("Softmax", [np.float32(1)], {}),
        ("CumSum", [sample([2]), np.int64(1)], {}),
        ("CumSum", [sample([2]), np.int64([0, 0])], {}),
    ],
)
def test_declines(op, inputs, attributes):
    check_declines(op, inputs, opset=21, **attributes)


def test_a_flag_that_is_neither_0_nor_1_is_not_read():
    """ONNX Runtime takes these for false, and other runtimes for true."""
    x = sample([2, 3])
    for op, flag in [("ArgMin", "keepdims"), ("ReduceSum", "keepdims"), ("ReduceSum", "noop_with_empty_axes")]:
        check_declines(op, [x], opset=13, **{flag: 2})
        assert inferred_shapes(op, [x], opset=13, **{flag: 2}) == [[]]
