"""Operators that move elements, and those that make them from a few numbers."""

import itertools

import ml_dtypes
import numpy as np
import onnx.parser
import pytest
from one_operator import check, folded
from onnx import TensorProto, numpy_helper
from samples import check_declines, check_disputed, check_reference, check_values, sample
from support import assert_described, operations, run, simplify

FAR = 2**63 - 1
WORDS = np.array([["a", "", "ccc"], ["é", "e", "f"]], object)


def ints(*values):
    return np.int64(values)


@pytest.mark.parametrize("x", [WORDS, *(sample([2, 3], t) for t in [bool, np.float16, np.float32, np.int64])])
def test_each_width(x):
    check("Transpose", [x], opset=13)
    check("Concat", [x, x[:, :0], x[:, :1]], opset=13, axis=-1, dynamic=(0, 2))
    check("Expand", [x[:, :1], ints(2, 1, 40)], opset=13, dynamic=())
    check("Tile", [x, ints(2, 3)], opset=13, dynamic=())
    check("Gather", [x, np.int32([[-1, 0]])], opset=13, axis=1, dynamic=(0, 1))
    check_reference("Pad", [x, ints(1, 0, 0, 2)], opset=21, mode="edge")


def test_types_that_the_runtime_lacks():
    for x in [sample([2, 3]) * 1j, sample([2, 3]).astype(np.complex128), sample([3, 3]).astype(ml_dtypes.int4)]:
        check_values("Transpose", [x], [x.T], opset=25)
        check_values("Pad", [x, ints(1, 0, 0, 2)], [np.pad(x, [(1, 0), (0, 2)])], opset=25)


def test_transpose_expand_and_tile():
    for perm in itertools.permutations(range(3)):
        check("Transpose", [sample([2, 1, 3])], opset=13, perm=perm)
    check("Transpose", [np.float32(1)], opset=13)
    check("Transpose", [sample([300, 70])], opset=13)
    for shape, target in [([3, 1], [2, 1, 0]), ([1, 3], [1]), ([], []), ([0, 1], [1, 4])]:
        check("Expand", [sample(shape), ints(*target)], opset=13, dynamic=(0, 1))
    check("Tile", [sample([2, 1, 3]), ints(1, 4, 0)], opset=13)
    x = sample([2, 3])
    check_values("Tile", [x, np.float32(2), np.float32(1)], [np.tile(x, [1, 2])], opset=1)
    for perm in [[0, 0], [0], [1, 2], [-1, 0]]:
        check_declines("Transpose", [x], opset=13, perm=perm)
    for op, argument in itertools.product(["Expand", "Tile"], [ints(-1, 1), ints(FAR, FAR), ints(2**40, 2**20, 3)]):
        check_declines(op, [x, argument], opset=13)


def test_concat_and_split():
    x = sample([2, 7])
    check_values("Concat", [x, x], [np.hstack([x, x])], opset=1)
    check_declines("Concat", [x, x.T], opset=13, axis=0)
    check_declines("Concat", [x, x], opset=13, axis=2)
    check("Split", [x], opset=18, axis=1, num_outputs=3, outputs=3)
    check("Split", [x], opset=13, outputs=2)
    check("Split", [x], opset=11, axis=-1, split=[0, 3, 4], outputs=3)
    check("Split", [x, ints(7, 0)], opset=18, axis=1, outputs=2, dynamic=(1,))
    check("Split", [sample([400, 200]), ints(150, 50)], opset=18, axis=1, outputs=2)
    check_values("Split", [x, np.float32([2, 5])], [x[:, :2], x[:, 2:]], opset=1, axis=1, outputs=2)
    check_declines("Split", [x], opset=13, axis=1, outputs=2)
    for sizes in [ints(3, 3), ints(8, -1), ints(7), ints(FAR, FAR)]:
        check_declines("Split", [x, sizes], opset=18, axis=1, outputs=2)


@pytest.mark.parametrize("seed", range(40))
def test_slice(seed):
    rng = np.random.default_rng(seed)
    x = sample(rng.choice([0, 1, 3, 4, 5, 6], 3))
    count = rng.integers(1, 3)
    steps = rng.choice([1, 1, 2, -1, -2, FAR // 2], count)
    starts = rng.choice([0, 0, 1, 2, -1, -2, 9, -9, -FAR - 1], count)
    ends = np.where(rng.random(count) < 0.5, np.sign(steps) * FAR, rng.integers(-7, 8, count))
    axes = rng.permutation(3)[:count] - 3 * (seed % 2)
    check("Slice", [x, starts, ends, axes, steps], opset=13, dynamic=(0,) if seed % 4 else (0, 1))


def test_slice_corners():
    x = sample([4, 3])
    check("Slice", [x], opset=9, starts=[1], ends=[-1])
    check("Slice", [x, np.int32([3]), np.int32([0]), None, np.int32([-2])], opset=10, dynamic=(0, 4))
    check_values("Slice", [x, ints(2), ints(-FAR), ints(0), ints(-FAR - 1)], [x[2:3]], opset=13)
    check_values("Slice", [x, ints(2), ints(FAR), ints(0), ints(-1)], [x[2::-1]], opset=13)
    check_values("Slice", [x, ints(2), ints(FAR), ints(0), ints(-1)], [x[:0]], ["--fold-all"], opset=13)
    check_declines("Slice", [x, ints(0), ints(2), ints(0), ints(0)], opset=13)
    check_declines("Slice", [x, ints(0, 0), ints(2, 2), ints(0, -2)], opset=13)
    check_declines("Slice", [x, ints(0, 0), ints(2)], opset=13)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(mode):
    x = sample([2, 4, 5])
    for pads in [ints(1, 2, 0, 0, 3, 4), ints(0, -1, 2, 0, 2, -2), ints(0, 1, -1, 1, -1, 2), ints(0, 0, 0, 0, 0, 0)]:
        check("Pad", [x, pads, np.float32(7)], opset=19, mode=mode)
    check("Pad", [x, ints(1, 2), None, ints(-2)], opset=19, mode=mode, dynamic=(1,))
    if mode in ("edge", "wrap"):
        check("Pad", [x, ints(5, 9, 11, 3, 0, 6)], opset=19, mode=mode)
    if mode != "constant":
        check_declines("Pad", [x, ints(0, -4, 0, 0, 1, 0)], opset=19, mode=mode)


def test_pad_corners():
    x = sample([2, 3])
    check("Pad", [x], opset=10, pads=[1, 0, 0, 2], value=1.5)
    check("Pad", [x[:0], ints(1, 0, 1, 0)], opset=13)
    check_values("Pad", [x], [np.pad(x, [(0, 1), (0, 0)])], opset=1, paddings=[0, 0, 1, 0])
    check_values("Pad", [WORDS[:1, :1], ints(0, 1, 0, 0)], [np.array([["", "a"]], object)], opset=13)
    check_disputed("Pad", [x, ints(3, 0, 0, 0)], [np.pad(x, [(3, 0), (0, 0)], "reflect")], opset=13, mode="reflect")
    for pads in [ints(1, 1), ints(-3, 0, 0, 0), ints(FAR, 0, FAR, 0), ints(-FAR - 1, 0, 0, 0)]:
        check_declines("Pad", [x, pads], opset=13)


def test_blocks_windows_and_triangles():
    for mode in ["DCR", "CRD"]:
        check("DepthToSpace", [sample([2, 18, 2, 1])], opset=13, blocksize=3, mode=mode)
        check_reference("SpaceToDepth", [sample([2, 3, 4, 2])], opset=28, blocksize=2, mode=mode)
    check("SpaceToDepth", [sample([1, 2, 6, 3])], opset=13, blocksize=3)
    for size in [0, 4, 2**40]:
        check_declines("DepthToSpace", [sample([1, 8, 1, 1])], opset=13, blocksize=size)
    check("CenterCropPad", [sample([5, 2, 4]), ints(7, 2)], opset=18, axes=[-1, 0])
    for k, upper in itertools.product([-9, -1, 0, 2], [0, 1]):
        check("Trilu", [sample([2, 3, 4]), np.int64(k)], opset=14, upper=upper, dynamic=())
    check_values("Trilu", [WORDS, np.int64(FAR)], [WORDS], opset=14, upper=0)
    check("ReverseSequence", [sample([4, 3, 2]), ints(4, 1, 3)], opset=10)
    check("ReverseSequence", [sample([2, 3]), ints(0, 2)], opset=10, batch_axis=0, time_axis=1)
    check_declines("ReverseSequence", [sample([2, 2]), ints(1, 3)], opset=10)


def test_range():
    for bounds in [(0, 5, 1), (10, 3, -3), (3, 3, 1), (3, 9, -1), (-200, 200, 3)]:
        for dtype in [np.int16, np.int64, np.float32]:
            check("Range", [*map(dtype, bounds)], opset=11, dynamic=(1,) if dtype is np.int64 else ())
    for bounds in [(0, 1, 0.1), (0, 0.3, 0.1), (1, -1, -0.3)]:
        check("Range", [*np.float32(bounds)], opset=11, dynamic=())
    for bounds in [ints(0, 5, 0), ints(-FAR, FAR, 1), np.float32([0, np.inf, 1]), np.float32([0, 1, 0])]:
        check_declines("Range", [*bounds], opset=11)
    check_disputed("Range", [*ints(2**60, 2**60 + 2, 1)], [ints(2**60, 2**60 + 1)], opset=11)
    assert folded("Range", [*np.float32([0, 1000, 0.01])], opset=11) is None


def test_generators():
    check("ConstantOfShape", [ints(2, 0)], opset=9)
    check("ConstantOfShape", [ints()], opset=9, value=numpy_helper.from_array(np.int32([7])))
    check("ConstantOfShape", [ints(300, 100)], opset=20, value=numpy_helper.from_array(np.float16([1.5])))
    check_declines("ConstantOfShape", [ints(-1)], opset=9)
    check_declines("ConstantOfShape", [ints(2)], opset=9, value=numpy_helper.from_array(np.float32([1, 2])))
    for axis in [0, 1, -1]:
        check("OneHot", [ints([0, -1, 3], [-4, 2, 1]), np.int64(3), np.float32([5, 9])], opset=11, axis=axis)
    check_disputed("OneHot", [ints(-1), np.int64(2), np.float32([0, 1])], [np.float32([[0, 0]])], opset=9)
    check_disputed("OneHot", [np.float32([1.5]), np.int64(2), ints(0, 1)], [ints([0, 1])], opset=11)
    for k in [-1, 0, 2, 9]:
        check("EyeLike", [sample([3, 4])], opset=9, k=k, dtype=TensorProto.INT64)
    check("EyeLike", [sample([150, 150])], opset=9)


# Each computes `y` from x[n,m], given a = n and b = m as vectors and s = n and t = m as scalars.
SYMBOLIC = {
    "slice": "y = Slice(x, zero, a, one)",
    "slice_from_end": "minus = Neg(a) y = Slice(x, minus, far, one)",
    "expand": "wide = Unsqueeze(x, zero) shape = Concat<axis=0>(b, one, one) y = Expand(wide, shape)",
    "tile": "repeats = Concat<axis=0>(b, one) y = Tile(x, repeats)",
    "pad": "pads = Concat<axis=0>(b, zero, one, a) y = Pad(x, pads)",
    "split": "both = Concat<axis=1>(x, x, x) twice = Add(b, b) sizes = Concat<axis=0>(b, twice) "
    "rest, y = Split<axis=1>(both, sizes)",
    "range": "step = Constant<value_int=2>() y = Range(s, t, step)",
    "range_down": "step = Constant<value_int=-3>() y = Range(s, t, step)",
    "fill": "shape = Concat<axis=0>(b, a) y = ConstantOfShape(shape)",
    "non_zero": "ones = ConstantOfShape<value=int64[1]{1}>(a) y = NonZero(ones)",
    "top_k": "k = Min(a, b) y, positions = TopK(x, k)",
    "one_hot": "values = Concat<axis=0>(zero, one) depth = Add(a, one) y = OneHot(zero, depth, values)",
}


@pytest.mark.parametrize("body", SYMBOLIC.values(), ids=SYMBOLIC)
def test_symbolic_arguments_give_exact_shapes(body):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 18]>
        g (float[n,m] x) => (float out) <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] far = {{{FAR}}}> {{
            a = Shape<end=1>(x) b = Shape<start=1>(x) s = Squeeze(a) t = Squeeze(b) {body} out = Identity(y)
        }}""")
    model.graph.output[0].ClearField("type")
    hidden = onnx.ModelProto.FromString(model.SerializeToString())
    hidden.graph.node[-1].domain = "test"
    hidden.opset_import.add(domain="test", version=1)
    result = simplify(hidden)
    (info,) = (info for info in result.graph.value_info if info.name == result.graph.node[-1].input[0])
    assert all(dim.dim_param or dim.HasField("dim_value") for dim in info.type.tensor_type.shape.dim), info
    for n, m in [(0, 3), (1, 1), (2, 7), (7, 2), (3, 0)]:
        assert_described(info, run(model, {"x": sample([n, m])})[0], {"n": n, "m": m})


def test_a_short_symbolic_range_has_contents():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]>
        g (float[n] x) => (int64[3] y) <int64 one = {1}, int64 three = {3}> {
            n = Size(x) end = Add(n, three) r = Range(n, end, one) y = Sub(r, n)
        }""")
    result = simplify(model)
    assert operations(result) == []
    assert run(result, {"x": sample([5])})[0].tolist() == [0, 1, 2]
