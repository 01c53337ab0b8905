"""--batch: the result must give what the original gives for the same items, a few at a time, in ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest
from command_support import parse, reals, shapes
from differential.cases import built_case
from fixtures import Fixture, sample
from support import assert_agree, session

SEEDS = 150


def joined(parts, axis, runs):
    """Along the axis, in this many runs that each have a share of every part."""
    shape = parts[0].shape
    split = [part.reshape(*shape[:axis], runs, shape[axis] // runs, *shape[axis + 1 :]) for part in parts]
    return np.concatenate(split, axis + 1).reshape(*shape[:axis], shape[axis] * len(parts), *shape[axis + 1 :])


def agrees(expected, actual):
    try:
        assert_agree(expected, actual)
    except AssertionError:
        return False
    return True


def assert_treats_items_alike(before, after, feed):
    batched = {port.name for port in after.graph.input if "N" in shapes([port])[port.name]}
    rng, original = np.random.default_rng(0), session(before)
    feeds = [feed] + [
        {name: rng.permutation(x.ravel()).reshape(x.shape) if name in batched and x.dtype.kind == "f" else x
         for name, x in feed.items()}
        for _ in range(2)
    ]  # fmt: skip
    together = {name: np.concatenate([f[name] for f in feeds]) if name in batched else x for name, x in feed.items()}
    apart = zip(*(original.run(None, one) for one in feeds), strict=True)
    for parts, actual in zip(apart, session(after).run(None, together), strict=True):
        lengths = zip(parts[0].shape, actual.shape, strict=True) if isinstance(actual, np.ndarray) else []
        axis = next((i for i, (old, new) in enumerate(lengths) if old != new), None)
        if axis is None:
            for part in parts:
                assert_agree(part, actual)
        else:
            length = parts[0].shape[axis]
            assert any(agrees(joined(parts, axis, runs), actual) for runs in range(1, length + 1) if length % runs == 0)


def model_of(text):
    return Fixture("", text, "", []).before()


PASSED = {
    "flatten": """(float[1,2,3] x, float[6,4] w_k) => (float[1,4] y) <int64[2] flat = {1,-1}>
        { f = Reshape(x, flat)  y = MatMul(f, w_k) }""",
    "class_token": """(float[1,3,4] x, float[1,1,4] w_t) => (float[1,4,4] y) { y = Concat<axis=1>(w_t, x) }""",
    "class_token_for_two": """(float[2,3,4] x, float[1,1,4] w_t) => (float[2,4,4] y) <int64[3] both = {2,1,4}>
        { t = Expand(w_t, both)  y = Concat<axis=1>(t, x) }""",
    "windows_with_their_masks": """(float[1,6,2] x, float[3,2,2] w_m) => (float[1,12] y)
        <int64[3] windows = {3,2,2}, int64[2] back = {1,12}>
        { v = Reshape(x, windows)  m = Add(v, w_m)  s = Softmax(m)  y = Reshape(s, back) }""",
    "one_mask_for_all_heads": """(float[1,2,3] x, float[1,3] m) => (float[2,3] y) <int64[2] heads = {2,3}>
        { v = Reshape(x, heads)  y = Add(v, m) }""",
    "sequence_first": """(float[1,3,4] x, float[4,4] w_k) => (float[3,1,4] y)
        <int64[2] rows = {3,4}, int64[3] back = {3,1,4}>
        { t = Transpose<perm=[1,0,2]>(x)  r = Reshape(t, rows)  g = Gemm(r, w_k)  y = Reshape(g, back) }""",
    "resize_and_slice": """(float[1,2,2,3] x) => (float[1,1,4,5] y)
        <int64[4] sizes = {1,2,4,5}, int64[2] from = {0,0}, int64[2] to = {1,1}>
        { r = Resize(x, "", "", sizes)  y = Slice(r, from, to) }""",
    "recurrent_state": """(float[1,3,2] x, float[1,2,2] w_w, float[1,2,2] w_r, float[1,1,2] w_h) => (float[1,1,2] h)
        { t = Transpose<perm=[1,0,2]>(x)  all, h = RNN<hidden_size=2>(t, w_w, w_r, "", "", w_h) }""",
    "open_length": """(float[1,S,4] x) => (float[?,?,?] y) <int64[1] two = {2}>
        { s = Shape<end=2>(x)  t = Concat<axis=0>(s, two, two)  v = Reshape(x, t)  p = Transpose<perm=[0,2,1,3]>(v)
          n = Shape<start=1, end=2>(x)  u = Concat<axis=0>(two, n, two)  y = Reshape(p, u) }""",
    "divided_by_its_batch": """(float[1,S] x) => (float[1,S] y) <int64[1] all = {0}>
        { s = Shape(x)  n = ReduceProd(s, all)  f = Cast<to=1>(n)  y = Div(x, f) }""",
    "a_norm_with_a_scale_for_each_window": """(float[1,2,3,2] x, float[2,1,2] w_s) => (float[2,3,2] y)
        <int64[3] windows = {2,3,2}> { v = Reshape(x, windows)  y = LayerNormalization(v, w_s) }""",
    "a_slope_for_each_item": "(float[1,4] x, float[1,4] w_k) => (float[1,4] y) { y = PRelu(w_k, x) }",
    "einsum": """(float[1,2,3,4] q, float[1,5,3,4] k) => (float[1,3,2,5] y)
        { y = Einsum<equation="bqhd,bkhd->bhqk">(q, k) }""",
}

REFUSED = {
    "ReduceMax": "(float[1,4] x) => (float[1,4] y) { [here] m = ReduceMax(x)  y = Sub(x, m) }",
    "Softmax": "(float[2,4] x) => (float[2,4] y) { [here] y = Softmax<axis=0>(x) }",
    "Add": "(float[2,4] x, float[2,4] w_b) => (float[2,4] y) { [here] y = Add(x, w_b) }",
    "MatMul": "(float[1,4] x) => (float[1,1] y) { t = Transpose(x)  [here] y = MatMul(x, t) }",
    "Clip": "(float[1,4] x, float[1] low) => (float[1,4] y) { [here] y = Clip(x, low) }",
    "LayerNormalization": "(float[2,4] x, float[2,4] w_s) => (float[2,4] y) { [here] y = LayerNormalization(x, w_s) }",
    "RandomNormal": "(float[1,4] x) => (float[1,4] y) { [here] n = RandomNormal<shape=[1,4]>()  y = Add(x, n) }",
    "NonZero": "(float[1,4] x) => (int64[2,?] y) { [here] y = NonZero(x) }",
    "Resize": '(float[1,1,2,2] x) => (float[1,1,2,2] y) <float[4] s = {1.5,1,1,1}> { [here] y = Resize(x, "", s) }',
    "If": """(float[1,4] x, bool c) => (float[1,4] y)
        { [here] y = If(c) <then_branch = a () => (float[1,4] x) {},
                            else_branch = b () => (float[1,4] n) { n = Neg(x) }> }""",
}


@pytest.mark.parametrize("name", PASSED)
def test_an_open_batch(shop, name):
    before = model_of(PASSED[name])
    shop.save(before)
    after = shop.simplify("--batch", "N", "--check")
    onnx.checker.check_model(after, full_check=True)
    assert all(shape[0] == "N" for shape in shapes(after.graph.input).values())
    rng = np.random.default_rng(0)
    assert_treats_items_alike(before, after, {port.name: sample(port, {}, rng) for port in before.graph.input})


@pytest.mark.parametrize("operator", ["Sum", "Mean", "Min", "Max"])
def test_an_operand_is_repeated_where_the_opset_does_not_broadcast(shop, operator):
    before = model_of(f"(float[1,4] x, float[1,4] w_k) => (float[1,4] y) {{ y = {operator}(x, w_k) }}")
    before.opset_import[0].version = 7
    shop.save(before)
    assert_treats_items_alike(before, shop.simplify("--batch", "N"), {"x": reals(1, 4)})


@pytest.mark.parametrize("size", [1, 3])
def test_another_fixed_batch(shop, size):
    before = model_of(PASSED["class_token_for_two"])
    shop.save(before)
    after = shop.simplify("--batch", size, "--check")
    assert shapes(after.graph.output) == {"y": [size, 4, 4]}
    x = reals(4, 3, 4)
    expected = np.concatenate([session(before).run(None, {"x": half})[0] for half in np.split(x, 2)])
    assert_agree(expected[:size], session(after).run(None, {"x": x[:size]})[0])


@pytest.mark.parametrize("operator", REFUSED)
def test_a_node_that_may_mix_the_items_is_named(shop, operator):
    shop.save(model_of(REFUSED[operator]))
    assert f"the {operator} node here" in shop.fail(1, "--batch", "N")


def test_an_input_of_another_length_is_shared(shop):
    shop.save(parse("g (float[1,4] x, float[4] gain) => (float[1,4] y) { y = Mul(x, gain) }"))
    after = shop.simplify("--batch", "N", "--check")
    assert shapes(after.graph.input) == {"x": ["N", 4], "gain": [4]}
    assert "all items share the input gain" in shop.done.stderr


@pytest.mark.parametrize(
    ("shape", "batch", "message"),
    [
        ("B,4", "2", "--dim"),
        ("1,S", "S", "a dimension of that name"),
        ("1,4", "0", "1 or more"),
        ("1,4", "x=2", "a name"),
    ],
)
def test_a_batch_that_makes_no_sense(shop, shape, batch, message):
    shop.save(parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Neg(x) }}"))
    assert message in shop.fail(2, "--batch", batch)


def test_a_shape_that_fails_suggests_it(shop):
    shop.save(model_of(PASSED["flatten"]))
    assert "--batch 4" in shop.fail(2, "--input-shape", "x:4,2,3")


def pinned_case(seed):
    """None unless ONNX Runtime runs it."""
    case = built_case(random.Random(seed))
    model, feed = case.model, case.feeds[0]
    for port in model.graph.input:
        if port.name not in feed or not port.type.HasField("tensor_type"):
            return None
        kind = port.type.tensor_type.elem_type
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(kind, feed[port.name].shape))
    try:
        session(model).run(None, feed)
    except Exception:  # ONNX Runtime's have no base class of their own
        return None
    return model, feed


def test_random_graphs_are_right_or_refused(shop):
    passed = 0
    for seed in range(SEEDS):
        if case := pinned_case(seed):
            shop.save(case[0])
            done = shop.run("in.onnx", "out.onnx", "--batch", "N", "--verify-ir")
            assert done.returncode == 0 or "batch" in done.stderr, f"seed {seed}: {done.stderr}"
            if done.returncode == 0:
                assert_treats_items_alike(case[0], onnx.load(shop.folder / "out.onnx"), case[1])
                passed += 1
    assert passed >= SEEDS / 5
