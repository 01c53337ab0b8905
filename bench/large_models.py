"""Writes the large benchmark models, each to FOLDER/NAME/model.onnx.

usage: python large_models.py FOLDER [NAME...]
"""

from __future__ import annotations

import dataclasses
import functools
import pathlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MANY = 100_000


@dataclasses.dataclass
class Builder:
    folder: pathlib.Path
    storage: str = "raw_data"  # or "external", "typed" (float_data and the like), "nodes" (Constant)
    dtype: Any = np.float32

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        opsets = [helper.make_opsetid("", 18)]
        self.model = helper.make_model(onnx.GraphProto(name=self.folder.name), ir_version=9, opset_imports=opsets)
        self.graph = self.model.graph
        self.rng = np.random.default_rng(0)
        (self.folder / "weights.bin").unlink(missing_ok=True)

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        tensor = numpy_helper.from_array(array, f"c{len(self.graph.initializer)}")
        if self.storage == "nodes":
            return self.op("Constant", value=tensor)
        if self.storage == "typed":
            tensor = helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, array)
        if self.storage == "external" and array.nbytes > 1024:
            with (self.folder / "weights.bin").open("ab") as data:
                onnx.external_data_helper.set_external_data(tensor, "weights.bin", data.tell(), array.nbytes)
                data.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self.graph.initializer.append(tensor)
        return str(tensor.name)

    def weight(self, *shape: int, scale: float = 1.0, shift: float = 0.0) -> str:
        values = (self.rng.random(shape, np.float32) - 0.5) * np.float32(scale) + np.float32(shift)
        return self.constant(values.astype(self.dtype))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def save(self, shape: list[int], *outputs: str) -> None:
        """The input x has a dynamic first dimension before `shape`, and each output has its rank."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        self.graph.input.append(helper.make_tensor_value_info("x", kind, ["N", *shape]))
        self.graph.output.extend(
            helper.make_tensor_value_info(name, kind, [None] * (1 + len(shape))) for name in outputs
        )
        (self.folder / "model.onnx").write_bytes(self.model.SerializeToString())


def layers(folder: pathlib.Path, count: int, width: int, transposed: bool = True, **form: Any) -> None:
    b, h = Builder(folder, **form), "x"
    for _ in range(count):
        w = b.weight(width, width, scale=3.0 / width**0.5)
        y = b.op("Tanh", b.op("MatMul", h, b.op("Transpose", w) if transposed else w))
        batch = b.op("Unsqueeze", b.op("Gather", b.op("Shape", y), b.constant(0)), b.constant([0]))
        heads = b.op("Reshape", y, b.op("Concat", batch, b.constant([2, -1]), axis=0))
        h = b.op("Reshape", b.op("Softsign", heads), b.op("Shape", h))
        h = b.op("Add", h, b.weight(width))
    b.save([width], h)


def convbn(folder: pathlib.Path, **form: Any) -> None:
    b, h = Builder(folder, **form), "x"
    for _ in range(28):
        y = b.op("Conv", h, b.weight(512, 512, 3, 3, scale=0.07), pads=[1, 1, 1, 1])
        scale, bias, mean, variance = (b.weight(512, shift=s) for s in (1.0, 0.0, 0.0, 1.0))
        h = b.op("Relu", b.op("BatchNormalization", y, scale, bias, mean, variance))
    b.save([512, 4, 4], h)


def seeds(folder: pathlib.Path) -> None:
    b, size = Builder(folder), 1 << 24
    terms = [b.op(kind, b.op("Identity", b.weight(size, shift=1.0))) for kind in ("Exp", "Tanh", "Erf", "Sqrt")]
    total = b.op("Mul", "x", b.op("Sum", *terms))
    ids = b.constant(b.rng.integers(0, MANY, size))
    b.graph.node.append(helper.make_node("Unique", [ids], ["values", "first", "inverse", "counts"], sorted=0))
    b.save([1], total, b.op("Mul", "x", b.op("Cast", b.op("Mul", "values", "counts"), to=TensorProto.FLOAT)))


def one_tensor(folder: pathlib.Path) -> None:
    """A language model's table of 1 GiB, transposed and scaled."""
    b = Builder(folder, "external")
    logits = b.op("MatMul", "x", b.op("Transpose", b.weight(131_072, 2048, scale=0.1)))
    b.save([2048], b.op("Mul", logits, b.constant(np.float32(0.3))))


def decoder(folder: pathlib.Path) -> None:
    """Llama 3.2 3B's sizes, as an exporter leaves them without folding, and without the rotation by position."""
    layer_count, width, inner, vocabulary, head, heads, shared_heads = 28, 3072, 8192, 128_256, 128, 24, 8
    b, h = Builder(folder, "external"), "x"

    def linear(x: str, inputs: int, outputs: int) -> str:
        return b.op("MatMul", x, b.op("Transpose", b.weight(outputs, inputs, scale=inputs**-0.5)))

    def norm(x: str) -> str:
        square = b.op("ReduceMean", b.op("Pow", x, b.constant(np.float32(2))), b.constant([-1]))
        root = b.op("Sqrt", b.op("Add", square, b.constant(np.float32(1e-5))))
        return b.op("Mul", b.weight(width, scale=0.1, shift=1), b.op("Div", x, root))

    def project(x: str, count: int, *perm: int) -> str:
        split = b.constant([0, 0, shared_heads, count // shared_heads, head])
        return b.op("Transpose", b.op("Reshape", linear(x, width, count * head), split), perm=perm)

    for _ in range(layer_count):
        x = norm(h)
        scores = b.op("MatMul", project(x, heads, 0, 2, 3, 1, 4), project(x, shared_heads, 0, 2, 3, 4, 1))
        weights = b.op("Softmax", b.op("Mul", scores, b.constant(np.float32(head**-0.5))))
        mixed = b.op(
            "Transpose", b.op("MatMul", weights, project(x, shared_heads, 0, 2, 3, 1, 4)), perm=[0, 3, 1, 2, 4]
        )
        h = b.op("Add", h, linear(b.op("Reshape", mixed, b.constant([0, 0, width])), width, width))
        x = norm(h)
        gate = linear(x, width, inner)
        gated = b.op("Mul", b.op("Mul", gate, b.op("Sigmoid", gate)), linear(x, width, inner))
        h = b.op("Add", h, linear(gated, inner, width))
    b.save([16, width], linear(norm(h), width, vocabulary))


def readers(folder: pathlib.Path) -> None:
    """One value with 100,000 readers, as many constants of one size that begin alike, and a Concat as wide."""
    b = Builder(folder)
    shared = b.op("Tanh", "x")
    rows: list[Any] = [np.append(np.zeros(299, np.float32), np.float32(i + 1)) for i in range(MANY)]
    b.save([300], b.op("Concat", *(b.op("Mul", shared, b.constant(row)) for row in rows), axis=0))


def branches(folder: pathlib.Path) -> None:
    """10,000 Ifs side by side, whose branches repeat each other."""
    b, h = Builder(folder), "x"
    condition = b.op("Greater", b.op("ReduceSum", "x", keepdims=0), b.constant(np.float32(0)))
    for _ in range(MANY // 10):
        result = helper.make_tensor_value_info("r", TensorProto.FLOAT, None)
        graphs = [
            helper.make_graph(
                [helper.make_node(kind, ["x"], ["t"]), helper.make_node("Add", ["t", h], ["r"])], kind, [], [result]
            )
            for kind in ("Sin", "Cos")
        ]
        h = b.op("If", condition, then_branch=graphs[0], else_branch=graphs[1])
    b.save([8], h)


MODELS: dict[str, Callable[[pathlib.Path], None]] = {
    "untouched": functools.partial(layers, count=64, width=2048, transposed=False),
    "transposed": functools.partial(layers, count=64, width=2048),
    "external": functools.partial(layers, count=80, width=4096, storage="external"),
    "convbn": convbn,
    "one_tensor": one_tensor,
    "decoder": decoder,
    "seeds": seeds,
    "deep20k": functools.partial(layers, count=1_667, width=8),
    "deep200k": functools.partial(layers, count=16_667, width=8),
    "float_data": functools.partial(layers, count=16, width=2048, storage="typed"),
    "constant_nodes": functools.partial(layers, count=16, width=2048, storage="nodes"),
    "half": functools.partial(layers, count=32, width=2048, dtype=np.float16),
    "half_int32_data": functools.partial(layers, count=16, width=2048, dtype=np.float16, storage="typed"),
    "half_convbn": functools.partial(convbn, dtype=np.float16),
    "readers": readers,
    "branches": branches,
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}\nnames: {' '.join(MODELS)}")
    for name in sys.argv[2:] or MODELS:
        MODELS[name](pathlib.Path(sys.argv[1], name))
