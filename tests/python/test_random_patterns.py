"""Patterns with many forms, drawn at random. Each is judged by ONNX Runtime, and most must lose their operator."""

import itertools
import random

import numpy as np
import onnx
import pytest
from fixtures import Fixture, sample
from support import assert_agree, assert_right_in_default_session, session, simplify, walk

DRAWS = 60
END = 2**63 - 1


def listed(numbers):
    return ",".join(map(str, np.ravel(numbers).tolist() if isinstance(numbers, np.ndarray) else numbers))


def ints(name, numbers):
    return f"int64[{listed(np.shape(numbers))}] {name} = {{{listed(numbers)}}}"


def anything(rank):
    return listed("?" * rank)


def einsum(rng):
    lengths = {label: rng.choice([1, 2, 3, 3]) for label in "bcijk"} | {"b": "N"}
    terms = ["".join(rng.sample("bcijk", rng.randint(1, 4))) for _ in range(rng.choice([1, 2, 2, 2]))]
    once = {label for label in "".join(terms) if len(terms) == 2 and "".join(terms).count(label) == 1}
    kept = [label for label in sorted(set("".join(terms))) if label in once or rng.random() < 0.5]
    rng.shuffle(kept)
    names = ["x", "z" if "b" in terms[-1] else rng.choice(["z", "w_z"])][: len(terms)]
    inputs = ", ".join(f"float[{listed(lengths[c] for c in t)}] {name}" for t, name in zip(terms, names, strict=True))
    node = f'y = Einsum<equation="{",".join(terms)}->{"".join(kept)}">({", ".join(names)})'
    return f"({inputs}) => (float{f'[{anything(len(kept))}]' if kept else ''} y) {{ {node} }}", [{"N": 1}, {"N": 4}]


def stored_assignment(rng):
    shape = [rng.randint(1, 5) for _ in range(rng.randint(1, 4))]
    cuts = [range(n)[rng.randrange(n) :: rng.choice([1, 1, 2, -1])][: rng.randint(1, 5)] for n in shape]
    cuts = cuts[: rng.randint(1, len(shape))]
    indices = np.array(list(itertools.product(*cuts))) - rng.choice([0, 1]) * np.array(shape[: len(cuts)])
    indices = indices.reshape(rng.choice([[-1], [len(cut) for cut in cuts]]) + [len(cuts)])
    updates = [*indices.shape[:-1], *shape[len(cuts) :]]
    signature = f"(float[{listed(shape)}] x, float[{listed(updates)}] z) => (float[{listed(shape)}] y)"
    return f"{signature} <{ints('i', indices)}> {{ y = ScatterND(x, i, z) }}", [{}]


def open_assignment(rng):
    """x[:, start:end] = -x[:, start:end], as PyTorch writes it."""
    start, end = rng.choice([0, 0, 1, 2, -1, -3]), rng.choice([END, END, END, 2, -1])
    constants = [ints("start", [start]), ints("end", [end]), ints("ax", [1]), ints("last", [-1])]
    text = f"""(float[N,L] x) => (float[N,L] y) <int64 zero = {{0}}, int64 one = {{1}}, {", ".join(constants)}> {{
        s = Shape(x)  n = Gather(s, zero)  l = Gather(s, one)  r = Range(zero, n, one)  all = Range(zero, l, one)
        rows = Unsqueeze(r, ax)  columns = Slice(all, start, end)  both = Add(rows, columns)  t = Shape(both)
        a = Expand(rows, t)  b = Expand(columns, t)  p = Unsqueeze(a, last)  q = Unsqueeze(b, last)
        i = Concat<axis=-1>(p, q)  part = Slice(x, start, end, ax)  z = Neg(part)  y = ScatterND(x, i, z) }}"""
    return text, [{"N": 2, "L": length} for length in range(1, 6) if range(length)[start:end]]


def unshuffled_conv(rng):
    steps = rng.choice([2, 3]), rng.choice([2, 3])
    phases = list(itertools.product(*map(range, steps)))
    rng.shuffle(phases)
    constants = [ints(f"s{i}", phase) for i, phase in enumerate(phases)]
    constants += [ints("end", [END, END]), ints("ax", [2, 3]), ints("by", steps)]
    slices = " ".join(f"p{i} = Slice(x, s{i}, end, ax, by)" for i in range(len(phases)))
    kernel, strides, pads = (listed(rng.randint(low, 2) for _ in range(n)) for low, n in [(1, 2), (1, 2), (0, 4)])
    text = f"""(float[1,2,H,W] x, float[3,{2 * len(phases)},{kernel}] w_k) => (float[1,3,?,?] y)
        <{", ".join(constants)}> {{
        {slices} c = Concat<axis=1>({listed(f"p{i}" for i in range(len(phases)))})
        y = Conv<strides=[{strides}], pads=[{pads}]>(c, w_k) }}"""
    return text, [{"H": 6, "W": 12}, {"H": 18, "W": 6}]


def same_padding(rng):
    """max((ceil(h / stride) - 1) * stride + kernel - h, 0) in floats, halved, as timm computes it; or nearly."""
    stride, kernel = rng.choice([2, 2, 3]), rng.randint(3, 5)
    reach, rounding = kernel + (rng.random() < 0.1), "Ceil" if rng.random() < 0.9 else "Floor"
    window = f"strides=[{stride},{stride}], kernel_shape=[{kernel},{kernel}]"
    layer, fill = rng.choice([(f"Conv<{window}>(p, w_k)", 0), (f"MaxPool<{window}>(p)", "-inf")])
    numbers = {"stride": stride, "reach": reach, "zero": 0, "one": 1, "two": 2, "fill": fill}
    constants = [f"float {name} = {{{n}}}" for name, n in numbers.items()] + [ints("ax", [2, 3]), ints("none", [0, 0])]
    text = f"""(float[1,2,H,W] x, float[2,2,{kernel},{kernel}] w_k) => (float[1,2,?,?] y)
        <{", ".join(constants)}> {{
        s = Shape(x)  sides = Gather(s, ax)  h = Cast<to=1>(sides)  d = Div(h, stride)  c = {rounding}(d)
        e = Sub(c, one)  m = Mul(e, stride)  a = Add(m, reach)  t = Sub(a, h)  total = Clip(t, zero)
        half = Div(total, two)  f = Floor(half)  g = Sub(total, f)  before = Cast<to=7>(f)  after = Cast<to=7>(g)
        pads = Concat<axis=0>(none, before, none, after)  p = Pad(x, pads, fill)  y = {layer} }}"""
    return text, [{"H": side, "W": side + 1} for side in range(5, 9)]


def lengths_through_floats(rng):
    steps, constants = [], []
    for i in range(rng.randint(1, 5)):
        kind = rng.choice(["Add", "Sub", "Mul", "Div", "Div", "Min", "Max", "Floor", "Ceil", "Relu"])
        operand = "" if kind in ("Floor", "Ceil", "Relu") else f", {rng.choice([f'c{i}', f'c{i}', 'v0'])}"
        operand = f", c{i}" if kind == "Div" else operand
        constants.append(f"float c{i} = {{{rng.choice([0.5, 1.5, 2, 3, 4, 7, -2, 0.1])}}}")
        steps.append(f"v{i + 1} = {kind}(v{i}{operand})")
    text = f"""(float[1,1,H,W] x) => (int64[4] y) <{", ".join(constants)}>
        {{ s = Shape(x)  v0 = Cast<to=1>(s)  {" ".join(steps)}  y = Cast<to=7>(v{len(steps)}) }}"""
    return text, [{"H": side, "W": 49 - side} for side in range(22)]


@pytest.mark.parametrize(
    ("draw", "operator", "share", "flags"),
    [
        (einsum, "Einsum", 0.8, ["--aggressive"]),
        (stored_assignment, "ScatterND", 1, []),
        (open_assignment, "ScatterND", 0.6, []),
        (unshuffled_conv, "Slice", 1, []),
        (same_padding, "Pad", 0.7, []),
        (lengths_through_floats, "Cast", 0.4, []),
    ],
    ids=lambda parameter: getattr(parameter, "__name__", ""),
)
def test_random_pattern(draw, operator, share, flags):
    removed = 0
    for seed in range(DRAWS):
        text, runs = draw(random.Random(seed))
        before, rng = Fixture("", text, "", []).before(), np.random.default_rng(seed)
        after = simplify(before, *flags)
        onnx.checker.check_model(after, full_check=True)
        feeds = [{value.name: sample(value, sizes, rng) for value in before.graph.input} for sizes in runs]
        original, result = session(before), session(after)
        for feed in feeds:
            assert_agree(original.run(None, feed), result.run(None, feed))
        assert_right_in_default_session(before, after, feeds)
        removed += operator not in {node.op_type for node in walk(after.graph.node)}
    assert removed >= share * DRAWS
