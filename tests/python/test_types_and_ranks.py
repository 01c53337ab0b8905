"""Targets without int64, bool, double, scalars or high ranks, against ONNX Runtime on the original."""

import itertools
import json
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_agree, command, operations, run, session

NARROW = {"types": ["float", "int32"]}


def model_of(text):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> g {text}')


def dtype_of(info):
    return helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)


def rank_of(info):
    return len(info.type.tensor_type.shape.dim)


def feed_for(model):
    rng, feed = np.random.default_rng(0), {}
    for info in model.graph.input:
        shape = [dim.dim_value or 3 for dim in info.type.tensor_type.shape.dim]
        numbers = rng.normal(size=shape) if dtype_of(info).kind == "f" else rng.integers(0, 3, shape)
        feed[info.name] = np.asarray(numbers).astype(dtype_of(info))
    return feed


def attempt(model, target, folder):
    onnx.save(model, folder / "in.onnx")
    (folder / "t.json").write_text(json.dumps({"version": 1, "record_shapes": "all", **target}))
    return command(folder / "in.onnx", folder / "out.onnx", "--verify-ir", f"--target={folder}/t.json")


def converted(text, target, folder):
    """The result, which agrees with the original, and the notices."""
    before = model_of(text)
    done = attempt(before, target, folder)
    assert done.returncode == 0, done.stderr
    after, feed = onnx.load(folder / "out.onnx"), feed_for(before)
    onnx.checker.check_model(after, full_check=True)
    given = {v.name: np.array(feed[v.name], dtype_of(v), ndmin=rank_of(v)) for v in after.graph.input}
    for optimized in False, True:
        for want, got in zip(run(before, feed), session(after, optimized).run(None, given), strict=True):
            assert_agree(
                want, got.astype(want.dtype).reshape(want.shape) if want.ndim == 0 else got.astype(want.dtype), 1e-5
            )
    return after, done.stderr


def computed(model):
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    return [info for info in (*graph.input, *graph.value_info, *graph.output) if info.name not in stored]


def types_in(model):
    return {dtype_of(info).name for info in computed(model)}


@pytest.mark.parametrize(
    "text",
    [
        "(int64[2,3] i, float[3,2] t) => (float[2,3,2] y) { y = Gather(t, i) }",
        # The product need not fit, since it ends as an index.
        "(int64[2] i, int64[2] j, float[9] t) => (float[2] y) { p = Mul(i, j)  s = Add(p, i)  y = Gather(t, s) }",
        "(float[2,5] x) => (float[2,3] y) <int64[1] a = {2}, int64[1] b = {9223372036854775807}, int64[1] c = {1}>"
        "{ y = Slice(x, a, b, c) }",
        "(bool[2,3] m) => (int64[2,3] y) <int64 one = {1}> { n = Cast<to=7>(m)  y = CumSum(n, one) }",
        "(bool[2,3] a, bool[3] b) => (bool[2,3] y, bool[2,3] z)"
        "{ c = And(a, b)  n = Not(a)  y = Or(c, n)  z = Xor(a, b) }",
        "(int64[2,3] m) => (float[2,3] y) <float zero = {0}, float never = {-inf}>"
        "{ b = Cast<to=9>(m)  y = Where(b, zero, never) }",
        "(bool[2,3] m, float[3,2] x) => (float[3,2] y) { t = Transpose(m)  f = Cast<to=1>(t)  y = Mul(f, x) }",
        "(double[2,3] x) => (double[2,3] y) <double c = {0.1}> { a = Add(x, c)  y = Mul(a, x) }",
    ],
)
def test_no_missing_type_is_left(text, tmp_path):
    after, _ = converted(text, NARROW, tmp_path)
    assert types_in(after) <= {"float32", "int32"}


@pytest.mark.parametrize(
    ("text", "demanded"),
    [
        ("(float[2,3] x) => (int64[2,1] y) { y = ArgMax<axis=1>(x) }", ["ArgMax", "Cast"]),
        ("(float[2,3] x, float[2,3] z) => (float[2,3] y) { c = Less(x, z)  y = Where(c, x, z) }", ["Less", "Where"]),
        ("(float[2,3] x, float[2,3] z) => (bool[2,3] y) { y = Less(x, z) }", ["Less", "Cast"]),
    ],
)
def test_a_type_stays_where_the_specification_demands_it(text, demanded, tmp_path):
    after, _ = converted(text, NARROW, tmp_path)
    assert operations(after) == demanded
    assert dtype_of(after.graph.output[0]).name in ("float32", "int32")


def test_dimensions_are_computed_in_int32(tmp_path):
    text = """(float[N,M] x) => (float[?] y) <int64 zero = {0}, int64 one = {1}>
    { s = Shape(x)  n = Gather(s, zero)  m = Gather(s, one)  t = Add(n, m)
      r = Range(zero, t, one)  y = Cast<to=1>(r) }"""
    after, notices = converted(text, NARROW, tmp_path)
    wide = {info.name for info in computed(after) if dtype_of(info) == np.int64}
    assert {node.op_type for node in after.graph.node if wide & {*node.input, *node.output}} == {"Shape", "Cast"}
    assert "open dimensions is taken to fit int32" in notices


@pytest.mark.parametrize(
    "text",
    [
        "(int64[2] a, int64[2] b) => (float[2] y) { p = Mul(a, b)  y = Cast<to=1>(p) }",
        "(float[2] x) => (float[2] y) { i = Cast<to=7>(x)  n = Neg(i)  y = Cast<to=1>(n) }",
        "(float[N] x) => (float[1] y) <int64 k = {1000000007}> { s = Shape(x)  h = Mul(s, k)  y = Cast<to=1>(h) }",
        # An open batch does not make a long axis shorter.
        "(float[N,50257] x) => (int64[N,1] y) <int64 k = {50000}> { a = ArgMax<axis=1>(x)  y = Mul(a, k) }",
        "(bool[?,99999] m) => (int64[1,1] y) <int64 k={30000}> { c = Cast<to=7>(m)  s = ReduceSum(c)  y = Mul(s, k) }",
        "(float[N,100000] x, uint16 k) => (int64 y) { n = Size(x)  c = Cast<to=7>(k)  y = Mul(n, c) }",
        # A quotient depends on the high bits, though it ends as an index.
        "(int64[2] a, int64[2] b, float[9] t) => (float[2] y) { p = Mul(a, b)  q = Div(p, a)  y = Gather(t, q) }",
    ],
)
def test_what_may_not_fit_is_refused(text, tmp_path):
    done = attempt(model_of(text), NARROW, tmp_path)
    assert done.returncode == 1
    assert "not known to fit int32" in done.stderr


def test_changed_ports_and_lost_digits_are_told(tmp_path):
    text = "(double[3] x, int64[2] i, bool[2] m) => (double[2] y) { g = Gather(x, i)  n = Neg(g)  y = Where(m, g, n) }"
    after, notices = converted(text, NARROW, tmp_path)
    assert [info.type.tensor_type.elem_type for info in after.graph.input] == [
        TensorProto.FLOAT,
        TensorProto.INT32,
        TensorProto.FLOAT,
    ]
    assert "fewer digits" in notices
    assert "now int32: i" in notices
    assert "0 for false: m" in notices


@pytest.mark.parametrize(
    "text",
    [
        "(float[2,3] x, float s) => (float y) { m = Mul(x, s)  y = ReduceSum<keepdims=0>(m) }",
        "(float[2,3] x) => (float[2,3] y) <float c = {2}>"
        "{ m = ReduceMax<keepdims=0>(x)  d = Div(m, c)  y = Sub(x, d) }",
        "(float[2,3] x) => (float[3] y) <int64 i = {1}> { y = Gather(x, i) }",
        "(float[3] x) => (float y) <int64 i = {1}, float low = {0}> { g = Gather(x, i)  y = Clip(g, low) }",
    ],
)
def test_no_scalar_is_left(text, tmp_path):
    after, _ = converted(text, {"scalars": False}, tmp_path)
    assert all(rank_of(info) > 0 for info in computed(after))


def listed(numbers):
    return f"int64[{len(numbers)}]", f"{{{', '.join(map(str, numbers))}}}"


def between_vectors(shapes, step, constants=""):
    """The inputs x0, x1 ... are vectors, v0, v1 ... have these shapes, and the result of the step, r, is flattened."""
    inputs = ", ".join(f"float[{np.prod(shape)}] x{i}" for i, shape in enumerate(shapes))
    lists = "".join(f", {listed(shape)[0]} s{i} = {listed(shape)[1]}" for i, shape in enumerate(shapes))
    views = "  ".join(f"v{i} = Reshape(x{i}, s{i})" for i in range(len(shapes)))
    body = f"{{ {views}  {step}  y = Reshape(r, flat) }}"
    return f"({inputs}) => (float[?] y) <int64[1] flat = {{-1}}{lists}{constants}> {body}"


def random_steps(rng):
    shape = [rng.choice([1, 2, 2, 3]) for _ in range(rng.randint(5, 7))]
    thinned = [[length if rng.random() < 0.6 else 1 for length in shape] for _ in range(2)]
    axis = rng.randrange(-len(shape), len(shape))
    axes = ", {} axes = {}".format(*listed(rng.sample(range(len(shape)), 1)))
    yield between_vectors([shape], f"r = Transpose<perm={rng.sample(range(len(shape)), len(shape))}>(v0)")
    yield between_vectors([thinned[0], thinned[1][rng.randrange(2) :]], "r = Sub(v0, v1)")
    yield between_vectors([thinned[0]], "r = Expand(v0, full)", ", {} full = {}".format(*listed(shape)))
    yield between_vectors([shape, shape], f"c = Concat<axis={axis}>(v0, v1)  r = Softmax<axis={axis}>(c)")
    yield between_vectors([shape], f"r = ReduceSum<keepdims={rng.randrange(2)}>(v0, axes)", axes)
    yield between_vectors([shape], "r = Slice(v0, flat, end, axes)", f"{axes}, int64[1] end = {{9}}")
    yield between_vectors([shape], f"r = Gather<axis={axis}>(v0, at)", ", int64[2,1] at = {0, -1}")
    yield between_vectors([shape, [*shape[:-2], shape[-1], 2]], "r = MatMul(v0, v1)")


@pytest.mark.parametrize(("seed", "most"), list(itertools.product(range(6), (3, 4))))
def test_no_high_rank_is_left(seed, most, tmp_path):
    for text in random_steps(random.Random(seed)):
        after, _ = converted(text, {"max_rank": most}, tmp_path)
        assert max(map(rank_of, computed(after))) <= most, text


@pytest.mark.parametrize("operator", ["BitwiseOr", "BitwiseXor", 'BitShift<direction="LEFT">'])
def test_both_operands_of_a_bitwise_operator_are_fitted(operator, tmp_path):
    text = f"""(uint32[3] a, uint32[4,1,1] b) => (uint32[12] y) <int64[5] s = {{1,3,1,1,1}}, int64[1] flat = {{-1}}>
    {{ v = Reshape(a, s)  r = {operator}(v, b)  y = Reshape(r, flat) }}"""
    after, _ = converted(text, {"max_rank": 4}, tmp_path)
    assert max(map(rank_of, computed(after))) <= 4


def test_a_window_partition_takes_one_transpose(tmp_path):
    text = """(float[N,8,8,3] x) => (float[?,4,4,3] y) <int64[6] a = {0, 2, 4, 2, 4, 3}, int64[4] b = {-1, 4, 4, 3}>
    { v = Reshape(x, a)  t = Transpose<perm=[0, 1, 3, 2, 4, 5]>(v)  y = Reshape(t, b) }"""
    after, _ = converted(text, {"max_rank": 4}, tmp_path)
    assert operations(after) == ["Reshape", "Transpose", "Reshape"]
