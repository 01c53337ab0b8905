"""A rule that works through all of a node's siblings stops at a width, past which its time would grow as the square."""

import numpy as np
import onnx.parser
import pytest
from support import assert_agree, operations, run, simplify

MAX_SIBLINGS, MAX_ITEMS = 32, 4096


def operations_left(shape, outputs, constants, nodes, *flags):
    header = f'<ir_version: 10, opset_import: ["": 18]> g (float{shape} x) => ({", ".join(outputs)}) <{constants}>'
    before = onnx.parser.parse_model(f"{header} {{ {nodes} }}")
    after = simplify(before, *flags)
    feed = {"x": np.random.default_rng(0).standard_normal(shape).astype(np.float32)}
    assert_agree(run(before, feed), run(after, feed))
    return operations(after)


@pytest.mark.parametrize("width", [MAX_SIBLINGS, MAX_SIBLINGS + 1])
def test_an_offset_crosses_no_wide_split(width):
    parts = [f"p{i}" for i in range(width)]
    constants = f"float[1,{width}] w = {{{', '.join(map(str, range(width)))}}}, float k = {{2}}"
    nodes = f"g = Gemm(x, w)  {', '.join(parts)} = Split<axis=1, num_outputs={width}>(g)  y = Add(p1, k)"
    assert ("Add" in operations_left([2, 1], ["y", "p0"], constants, nodes)) == (width > MAX_SIBLINGS)


@pytest.mark.parametrize("width", [MAX_SIBLINGS, MAX_SIBLINGS + 1])
def test_rows_with_many_readers_are_not_flattened(width):
    constants = "float[2,2] w = {0.5, 0.25, -0.5, 1}, float[2] b = {1, 2}"
    readers = [f"r{i}" for i in range(width)]
    nodes = "m = MatMul(x, w)  a = Add(m, b)  "
    nodes += "  ".join(f"{reader} = Elu<alpha={i + 2}.0>(a)" for i, reader in enumerate(readers))
    nodes += f"  h0 = Sum({', '.join(readers)})"
    nodes += "".join(f"  m{i} = MatMul(h{i}, w)  h{i + 1} = Add(m{i}, b)" for i in range(5))
    left = operations_left([2, 3, 2], ["h5"], constants, nodes, "--aggressive")
    assert ("MatMul" in left) == (width > MAX_SIBLINGS)


@pytest.mark.parametrize("width", [MAX_ITEMS, MAX_ITEMS + 1])
def test_a_long_sequence_is_not_searched(width):
    nodes = f"s = SequenceConstruct({', '.join(['x'] * width)})  y = SequenceAt(s, i)"
    assert ("SequenceAt" in operations_left([2], ["y"], "int64 i = {7}", nodes)) == (width > MAX_ITEMS)
