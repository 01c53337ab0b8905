"""Looks for time that grows faster than the graph: builds each awkward shape of graph at two sizes, and times both.

usage: python scaling.py [--size N] [NAME...]
"""

from __future__ import annotations

import argparse
import pathlib
import tempfile
from collections.abc import Callable

import numpy as np
from common import ONNXFOLD, measure, print_heading, print_row
from large_models import Builder
from onnx import TensorProto, helper

GROWTH = 4
WIDTH = 4

# Each adds about `n` nodes on the input x, and returns the outputs.
Shape = Callable[[Builder, int], list[str]]
SHAPES: dict[str, Shape] = {}


def shape(function: Shape) -> Shape:
    SHAPES[function.__name__] = function
    return function


def chain(n: int, step: Callable[[str], str]) -> list[str]:
    value = "x"
    for _ in range(n):
        value = step(value)
    return [value]


def split(b: Builder, value: str, n: int) -> list[str]:
    names = [f"part{i}" for i in range(n)]
    b.graph.node.append(helper.make_node("Split", [value], names, num_outputs=n))
    return names


@shape
def many_outputs(b: Builder, n: int) -> list[str]:
    return [b.op("Mul", "x", b.weight(WIDTH)) for _ in range(n)]


@shape
def equal_nodes(b: Builder, n: int) -> list[str]:
    return [b.op("Relu", "x") for _ in range(n)]


@shape
def weights_among_inputs(b: Builder, n: int) -> list[str]:
    names = [name for i in range(n) for name in (b.weight(WIDTH), f"x{i}")]
    b.graph.input.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, [WIDTH]) for name in names)
    return [b.op("Max", "x", *names)]


@shape
def summed_constants(b: Builder, n: int) -> list[str]:
    return [b.op("Sum", "x", *(b.constant(np.float32(i)) for i in range(n)))]


@shape
def wide_constant_split(b: Builder, n: int) -> list[str]:
    return [b.op("Sum", *(b.op("Mul", "x", part) for part in split(b, b.weight(n, WIDTH), n)))]


@shape
def wide_split_and_concat(b: Builder, n: int) -> list[str]:
    parts = split(b, b.op("Tile", "x", b.constant([n, 1])), n)
    return [b.op("Concat", *(b.op("Relu", part) for part in parts), axis=0)]


@shape
def rows_of_one_weight(b: Builder, n: int) -> list[str]:
    weight = b.weight(n, WIDTH)
    return [b.op("Sum", *(b.op("Mul", "x", b.op("Gather", weight, b.constant(i))) for i in range(n)))]


@shape
def one_large_bias(b: Builder, n: int) -> list[str]:
    bias = b.constant(np.float32(np.arange(2 * n * WIDTH).reshape(-1, WIDTH) >= (2 * n - 1) * WIDTH))
    return chain(n // 2, lambda value: b.op("Relu", b.op("Add", value, bias)))


@shape
def identities(b: Builder, n: int) -> list[str]:
    return chain(n, lambda value: b.op("Identity", value))


@shape
def transposes(b: Builder, n: int) -> list[str]:
    return chain(n // 2, lambda value: b.op("Sin", b.op("Transpose", value)))


@shape
def nested_concats(b: Builder, n: int) -> list[str]:
    return chain(n, lambda value: b.op("Concat", value, "x", axis=0))


@shape
def shapes_of_one_chain(b: Builder, n: int) -> list[str]:
    def step(value: str) -> str:
        value = b.op("Sin", value)
        return b.op("Expand", value, b.op("Shape", value))

    return [b.op("Expand", chain(n // 3, step)[0], b.constant([1, 1]))]


@shape
def growing_sequence(b: Builder, n: int) -> list[str]:
    sequence = b.op("SequenceEmpty")
    for _ in range(n):
        sequence = b.op("SequenceInsert", sequence, "x")
    return [b.op("ConcatFromSequence", sequence, axis=0)]


@shape
def unread_outputs_of_an_if(b: Builder, n: int) -> list[str]:
    weights = [b.weight(WIDTH) for _ in range(n // 2)]
    results = [helper.make_tensor_value_info(f"r{name}", TensorProto.FLOAT, None) for name in weights]
    then_branch, else_branch = (
        helper.make_graph([helper.make_node(kind, ["x", name], [f"r{name}"]) for name in weights], kind, [], results)
        for kind in ("Add", "Mul")
    )
    condition = b.op("IsNaN", b.op("ReduceSum", "x", keepdims=0))
    names = [f"y{name}" for name in weights]
    b.graph.node.append(helper.make_node("If", [condition], names, then_branch=then_branch, else_branch=else_branch))
    return names[::2]


@shape
def unsorted_nodes(b: Builder, n: int) -> list[str]:
    outputs = chain(n, lambda value: b.op("Sin", value))
    b.graph.node.reverse()
    return outputs


def seconds_for(build: Shape, n: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        builder = Builder(pathlib.Path(scratch))
        builder.save([WIDTH], *build(builder, n))
        costs = [measure([ONNXFOLD, f"{scratch}/model.onnx", f"{scratch}/out.onnx"], 60) for _ in range(3)]
        return min(cost.seconds if cost else float("inf") for cost in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"names: {' '.join(SHAPES)}")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--size", type=int, default=100_000)
    arguments = parser.parse_args()
    sizes = (arguments.size // GROWTH, arguments.size)
    print_heading("graph", *(f"{size:,}" for size in sizes), "growth")
    for name in arguments.names or SHAPES:
        small, large = (seconds_for(SHAPES[name], size) for size in sizes)
        print_row(name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}x")


if __name__ == "__main__":
    main()
