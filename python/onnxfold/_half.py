"""Makes ONNX Runtime round half precision as hardware does.

Its CPU provider computes float16 operators in float32 and drops the Casts between them, which hides every overflow, and
it has few kernels for bfloat16. So the model is rewritten in float32, with a Cast down and up after each half value.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

FLOAT, FLOAT16, BFLOAT16 = 1, 10, 16
HALVES = (FLOAT16, BFLOAT16)
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")


def graphs_in(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def tensor_type(kind: Any) -> Any:
    which = kind.WhichOneof("value")
    if which in ("sequence_type", "optional_type"):
        return tensor_type(getattr(kind, which).elem_type)
    return kind.tensor_type


def declared_types(model: Any) -> dict[str, int]:
    """Of inputs, outputs and weights."""
    graph = model.graph
    ports = {value.name: tensor_type(value.type).elem_type for value in [*graph.input, *graph.output]}
    return {tensor.name: tensor.data_type for tensor in graph.initializer} | ports


def half_types(model: Any) -> set[int]:
    """Those that enter the model as an input, a weight or a Cast."""
    types = {*declared_types(model).values()}
    for graph in graphs_in(model.graph):
        types |= {tensor.data_type for tensor in graph.initializer}
        for node in graph.node:
            types |= {a.i if a.name in TYPE_ATTRIBUTES else a.t.data_type for a in node.attribute}
    return types & {*HALVES}


def differ_in_precision(before: Any, after: Any) -> bool:
    old, new = declared_types(before), declared_types(after)
    changes = ({old[name], new[name]} for name in old.keys() & new.keys() if old[name] != new[name])
    return half_types(before) != half_types(after) or any(types <= {FLOAT, *HALVES} for types in changes)


def widen_tensor(tensor: Any) -> None:
    from onnx import numpy_helper

    if tensor.data_type in HALVES:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype("float32"), tensor.name))


def rounding(source: str, target: str, half: int) -> list[Any]:
    from onnx.helper import make_node

    narrow = f"{source} in half"
    return [make_node("Cast", [source], [narrow], to=half), make_node("Cast", [narrow], [target], to=FLOAT)]


class Widened:
    """The rewritten model, and which of its values are rounded."""

    def __init__(self, model: Any) -> None:
        import onnx

        self.model = onnx.shape_inference.infer_shapes(model)
        self.input_types = {value.name: tensor_type(value.type).elem_type for value in model.graph.input}
        self.rounded: dict[str, Any] = {}  # the main graph's half values, and the nodes that give them
        self.halves: set[int] = set()
        for graph in list(graphs_in(self.model.graph))[::-1]:
            self.widen(graph)

    def widen(self, graph: Any) -> None:
        import onnx

        halves = {}
        for value in [*graph.input, *graph.value_info, *graph.output]:
            if (kind := tensor_type(value.type)).elem_type in HALVES:
                self.halves.add(kind.elem_type)
                if value.type.HasField("tensor_type"):
                    halves[value.name] = kind.elem_type
                kind.elem_type = FLOAT
        for tensor in graph.initializer:
            widen_tensor(tensor)
        nodes = []
        for node in graph.node:
            for attribute in node.attribute:
                widen_tensor(attribute.t)
                if attribute.name in TYPE_ATTRIBUTES and attribute.i in HALVES:
                    attribute.i = FLOAT
            nodes.append(node)
            for index, name in enumerate(node.output):
                if name in halves:
                    node.output[index] = f"{name} unrounded"
                    nodes += rounding(node.output[index], name, halves[name])
                    if graph is self.model.graph:
                        self.rounded[name] = node
        rewritten = onnx.GraphProto(node=nodes)
        del graph.node[:]
        graph.node.extend(rewritten.node)

    def round_feed(self, feed: dict[str, Any]) -> dict[str, Any]:
        from onnx.helper import tensor_dtype_to_np_dtype

        def rounded(value: Any, element: int) -> Any:
            if isinstance(value, list):
                return [rounded(item, element) for item in value]
            if value is None or element not in (FLOAT, *HALVES):
                return value
            return value.astype(tensor_dtype_to_np_dtype(element)).astype("float32")

        return {
            name: rounded(value, self.input_types[name]) for name, value in feed.items() if name in self.input_types
        }

    def probe(self) -> Any:
        """A copy whose outputs are the rounded values, in the order of `rounded`."""
        import onnx

        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.rounded)
        return model

    def first_overflow(self, values: list[Any]) -> str | None:
        """From the outputs of the probe. An infinite mask is no overflow, so nodes that read one are passed over."""
        import numpy
        from onnx import numpy_helper

        weights = self.model.graph.initializer
        infinite = {
            t.name for t in weights if t.data_type == FLOAT and not numpy.isfinite(numpy_helper.to_array(t)).all()
        }
        for (name, node), value in zip(self.rounded.items(), values):
            if not numpy.isfinite(value).all():
                if infinite.isdisjoint(node.input):
                    return f"{node.op_type} {node.name or name}"
                infinite.add(name)
        return None
