import itertools

import numpy as np
import onnx
import pytest
from command_support import parse
from one_operator import check
from samples import BFLOAT16, INTEGERS, REALS, SPECIALS, check_declines, check_reference, check_values, sample
from support import run, simplify

COMPARISONS = ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]
SHAPES = [([2, 3, 4], [3, 1]), ([], [9]), ([3, 1, 2], [1, 4, 1]), ([2, 0], [1]), ([2, 520], [2, 1]), ([], [])]


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Sum", "Mean", *COMPARISONS])
def test_reals(op):
    check(op, [SPECIALS[:, None], SPECIALS], opset=21, dynamic=(0, 1))
    for (left, right), dtype in zip(SHAPES, itertools.cycle(REALS)):
        dtype = np.float32 if op == "Mean" else dtype
        check(op, [sample(left, dtype), sample(right, dtype, seed=1)], opset=21, dynamic=())
    check_reference(op, [sample([2, 9], BFLOAT16), sample([9], BFLOAT16)], opset=21)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype):
    a = sample([4, 5], dtype)
    b = np.append(a[0, :2], sample([3], dtype) >> (4 * a.itemsize)) | 1
    for op in ["Add", "Sub", "Mul", "Div", "Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Less", "Equal"]:
        check(op, [a, b], opset=21, dynamic=())
    check_reference("Mod", [a, b], opset=21, fmod=1)
    check_reference("Min", [a, b, b[::-1]], opset=21)
    check_reference("Max", [a, b], opset=21)
    check_reference("Clip", [a, np.sort(a, None)[5], np.sort(a, None)[15]], opset=21)
    shifts = np.array([0, 3, 8 * a.itemsize - 1, 8 * a.itemsize, -1]).astype(dtype)
    for direction in ["LEFT", "RIGHT"]:
        check_reference("BitShift", [a, shifts], opset=28, direction=direction)


def test_logic_and_strings():
    for op in ["And", "Or", "Xor", "Equal"]:
        check(op, [np.array([[False], [True]]), np.array([False, True])], opset=13)
    words = np.array(["", "a", "ab"], object)
    check("Equal", [words[:, None], words], opset=19)
    check("Where", [sample([2, 3], bool), words, words[:1]], opset=16)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8, np.float16, np.complex128])
def test_where(dtype):
    inputs = [sample([2, 1, 3], bool), sample([4, 1], dtype), sample([3], dtype)]
    check_values("Where", inputs, [np.where(*inputs)], opset=16)


def test_real_remainders():
    check("Mod", [SPECIALS[:, None], SPECIALS], opset=13, fmod=1)
    check_reference("Mod", [SPECIALS[:, None], SPECIALS], opset=28)


def test_powers_of_mixed_types():
    check("Pow", [np.int64([[-3], [1], [5], [-1]]), np.int32([0, 1, 3, 20, -2])], opset=15)
    check("Pow", [np.int32([[4], [10], [1]]), np.float32([0.5, 3, 1.3])], opset=15)
    check("Pow", [np.float32([-2, 0.5]), np.int64([3, -2])], opset=15)


def test_prelu_and_clip():
    check("PRelu", [sample([2, 3, 4]), sample([3, 1])], opset=16)
    check("PRelu", [np.int32([-4, 4]), np.int32([3])], opset=16)
    low, high = np.float32(-1), np.float32(0.75)
    for bounds in [[], [low], [None, high], [low, high], [high, low]]:
        check("Clip", [SPECIALS, *bounds], opset=13)
    check("Clip", [SPECIALS], opset=7, min=-0.5)


def test_mergeadd_takes_many_operands_and_integers():
    operands = [sample(shape, seed=i) for i, shape in enumerate([[3], [2, 1], [], [2, 3], [1, 1, 1]] * 4)]
    for op in ["Sum", "Min", "Max"]:
        check(op, operands, opset=13, dynamic=(0, 1))
        check(op, operands[:1], opset=13)
    check_values("Mean", operands, [sum(operands) / np.float32(20)], opset=13)
    check_values("Sum", [np.int64([2**60, -5]), np.int64(1), np.int64([2])], [np.int64([2**60 + 3, -2])], opset=13)
    check_values("Mean", [np.int32([-7, 8]), np.int32(2)], [np.int32([-2, 5])], opset=13)


def test_results_large_enough_to_be_deferred():
    weights, factors, whole = (
        sample([300, 1001]),
        sample([300, 1]),
        {"opset": 21, "dynamic": (), "flags": ["--fold-all"]},
    )
    check("Mul", [weights.astype(np.float16), factors.astype(np.float16)], **whole)
    check("Sum", [weights, factors, weights], **whole)
    check("Erf", [weights], **whole)
    check("CastLike", [weights, np.float16(0)], **whole)
    check("DequantizeLinear", [sample([300, 1001], np.int8), factors[:, 0]], axis=0, **whole)


def test_broadcasting_before_opset_7():
    a, b = sample([2, 3, 3]), sample([3])
    check_values("Sub", [a, b], [a - b], opset=6, broadcast=1)
    check_values("Sub", [a, b], [a - b[:, None]], opset=6, broadcast=1, axis=1)
    check_values("Less", [a, b[:2]], [a < b[:2, None, None]], opset=1, broadcast=1, axis=0)
    check_values("Pow", [a, np.float32([2])], [a * a], opset=1, broadcast=1)
    check_values("PRelu", [a, b], [np.where(a < 0, a * b[:, None], a)], opset=6)
    check_declines("Add", [a, b], opset=6, broadcast=1, axis=3)
    check_declines("Add", [a, b], opset=6, broadcast=1, axis=0)
    check_declines("Add", [b, a], opset=6, broadcast=1)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Div", [np.int32([1, 2]), np.int32([1, 0])], {}),
        ("Div", [np.int64([-(2**63)]), np.int64([-1])], {}),
        ("Div", [np.ones(40000, np.int32), np.int32(0)], {}),
        ("Mod", [np.uint8([1]), np.uint8([0])], {}),
        ("Mod", [SPECIALS, SPECIALS], {}),
        ("Pow", [np.int32([2]), np.int32([31])], {}),
        ("Pow", [np.int64([3]), np.int64([39])], {}),
        ("Pow", [np.int64([0]), np.int64([-1])], {}),
        ("Add", [sample([2]), sample([3])], {}),
        ("Add", [sample([2]), sample([2], np.float64)], {}),
        ("BitShift", [np.uint8([1]), np.uint8([1])], {"direction": "UP"}),
        ("Clip", [SPECIALS, sample([2])], {}),
        ("Clip", [SPECIALS, np.float32(np.nan)], {}),
    ],
)
def test_declines(op, inputs, attributes):
    check_declines(op, inputs, opset=21, **attributes)


@pytest.mark.parametrize(
    "huge",
    ["h = Identity(top)", "h = Where(c, top, n)", "h = ConstantOfShape<value=int64[1] {9223372036854775807}>(n)"],
)
def test_a_size_added_to_a_huge_integer_may_be_negative(huge):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        g (float[N] x, bool[1] c) => (bool[?] y) <int64[1] top = {{9223372036854775807}}, int64 zero = {{0}}> {{
            n = Shape(x) {huge} sum = Add(h, n) y = Less(sum, zero) }}""")
    assert run(simplify(model), {"x": sample([2]), "c": np.array([True])})[0].all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("op", ["Sqrt", "Asin", "Softsign"])
def test_a_nan_that_is_made_has_the_same_bits_on_every_cpu(op, dtype):
    kind = {np.float16: "float16", np.float32: "float", np.float64: "double"}[dtype]
    model = parse(f"g () => ({kind}[70] y) {{ y = {op}(w) }}", w=np.full(70, -np.inf, dtype))
    [y] = simplify(model).graph.initializer
    assert onnx.numpy_helper.to_array(y).tobytes() == np.full(70, np.nan, dtype).tobytes()
