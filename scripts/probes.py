"""Small models that ask a runtime one thing each. Most are ONNX's own operator tests, from the installed package."""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

IR_VERSION = 10
OLDER_OPSETS = (21, 17, 13)  # a runtime may know only an earlier version of an operator
FED_TYPES = {"float32", "int32", "int64", "bool", "uint8", "int8", "float64"}


@dataclasses.dataclass
class Probe:
    model: onnx.ModelProto
    feed: dict[str, np.ndarray]
    expected: list[np.ndarray]


@dataclasses.dataclass
class Example:
    """One node, with values for its inputs and outputs."""

    node: onnx.NodeProto
    opsets: dict[str, int]
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]

    @property
    def schema(self) -> Any:
        return onnx.defs.get_schema(self.node.op_type, self.opsets[self.node.domain], self.node.domain)

    def variable_of(self, name: str) -> str:
        parameters = self.schema.inputs
        return str(parameters[min(list(self.node.input).index(name), len(parameters) - 1)].type_str)

    @property
    def data(self) -> list[str]:
        """The inputs that have the main type, as main_type in src/target/target.c finds it."""
        variables = [self.variable_of(name) for name in self.inputs]
        result = self.schema.outputs[0].type_str
        main = result if result in variables and not result.startswith("tensor(") else variables[0]
        return [name for name in self.inputs if self.variable_of(name) == main]

    def allows(self, dtype: np.dtype) -> bool:
        name = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype)).lower()
        variable = self.variable_of(self.data[0])
        constraints = (each for each in self.schema.type_constraints if each.type_param_str == variable)
        return any(f"tensor({name})" in constraint.allowed_type_strs for constraint in constraints)


def described(arrays: dict[str, np.ndarray]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]


def probe_of(nodes: list[onnx.NodeProto], example: Example, stored: dict[str, np.ndarray]) -> Probe:
    weights = [numpy_helper.from_array(array, name) for name, array in stored.items()]
    graph = helper.make_graph(nodes, "probe", described(example.inputs), described(example.outputs), weights)
    imports = [helper.make_opsetid(*pair) for pair in example.opsets.items()]
    model = helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)
    return Probe(model, example.inputs, list(example.outputs.values()))


def as_it_is(example: Example, store: bool) -> Probe:
    """With `store`, only the data is fed. Weights and arguments are stored, as they are in a simplified model."""
    stored = {name: array for name, array in example.inputs.items() if store and name != example.data[0]}
    fed = {name: array for name, array in example.inputs.items() if name not in stored}
    return probe_of([example.node], dataclasses.replace(example, inputs=fed), stored)


def among_floats(example: Example, store: bool) -> Probe:
    """The node sits between Casts, since a runtime may compute in types that its Python package cannot be given.

    Its results are added to an input, since a runtime may evaluate it while loading and then find nothing to run."""
    fed: dict[str, Any] = {}
    nodes, stored, results = [], {}, {}
    for name, array in example.inputs.items():
        if store and name != example.data[0]:
            stored[name] = array
            continue
        fed[f"{name}/float"] = array.astype(np.float32)
        cast = helper.make_node("Cast", [f"{name}/float"], [name], to=helper.np_dtype_to_tensor_dtype(array.dtype))
        nodes.append(cast)
    nodes.append(example.node)
    for name, array in example.outputs.items():
        fed[f"{name}/zeros"] = np.zeros(array.shape or (1,), np.float32)
        results[f"{name}/sum"] = array.astype(np.float32) + fed[f"{name}/zeros"]
        nodes.append(helper.make_node("Cast", [name], [f"{name}/result"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Add", [f"{name}/result", f"{name}/zeros"], [f"{name}/sum"]))
    return probe_of(nodes, Example(example.node, {"": 17, **example.opsets}, fed, results), stored)


def retyped(example: Example, dtype: np.dtype) -> Example | None:
    """The same with data of another type, whose results ONNX's reference implementation gives. None if it cannot."""
    inputs = dict(example.inputs)
    for place, name in enumerate(example.data):
        if dtype.kind in "iub":  # small, uneven and never 0, so that a quotient is not whole and nothing overflows
            numbers: Any = (np.arange(inputs[name].size) * 3 + place) % 5 + (0 if dtype.kind == "b" else 1)
            inputs[name] = numbers.reshape(inputs[name].shape)
        inputs[name] = inputs[name].astype(dtype)
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):  # it raises errors of many kinds
        results = ReferenceEvaluator(example.node, opsets=example.opsets).run(None, inputs)
        outputs = {name: np.asarray(array) for name, array in zip(example.node.output, results, strict=True) if name}
        return dataclasses.replace(example, inputs=inputs, outputs=outputs)
    return None


def with_one_output(example: Example) -> Iterator[Example]:
    """A runtime may lack the optional ones."""
    if len(example.outputs) > 1 and example.schema.min_output == 1 and len(example.schema.outputs) > 1:
        node = copy.copy(example.node)
        del node.output[1:]
        if name := node.output[0]:
            yield dataclasses.replace(example, node=node, outputs={name: example.outputs[name]})


def at_older_opsets(example: Example) -> Iterator[Example]:
    for opset in (opset for opset in OLDER_OPSETS if opset < example.opsets.get("", 0)):
        older = dataclasses.replace(example, opsets={**example.opsets, "": opset})
        with contextlib.suppress(onnx.checker.ValidationError, onnx.defs.SchemaError):
            onnx.checker.check_model(as_it_is(older, False).model)
            yield older


def examples() -> dict[tuple[str, str], list[Example]]:
    """By domain and operator. Those with sequences, texts, rare types or empty tensors are left out."""
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.loader import load_model_tests

        cases = load_model_tests(kind="node")
    found = collections.defaultdict(list)
    for case in cases:
        graph, (given, expected) = case.model.graph, case.data_sets[0]
        values = [numpy_helper.to_array(v) if isinstance(v, TensorProto) else v for v in (*given, *expected)]
        if len(graph.node) > 1 or not given or not all(isinstance(v, np.ndarray | np.generic) for v in values):
            continue
        arrays = {info.name: np.asarray(v) for info, v in zip((*graph.input, *graph.output), values, strict=True)}
        if any(array.dtype.name not in FED_TYPES or not array.size for array in arrays.values()):
            continue
        node, opsets = copy.copy(graph.node[0]), {each.domain: each.version for each in case.model.opset_import}
        inputs, outputs = ({info.name: arrays[info.name] for info in infos} for infos in (graph.input, graph.output))
        found[node.domain, node.op_type].append(Example(node, opsets, inputs, outputs))
    return found


def naming(domain: str, schema: Any) -> Probe:
    """A node that need not be valid. It tells whether the runtime has heard of the operator."""
    inputs: dict[str, Any] = {f"x{i}": np.ones((1, 1, 2, 2), np.float32) for i in range(max(schema.min_input, 1))}
    outputs: dict[str, Any] = {f"y{i}": np.ones((1, 1, 2, 2), np.float32) for i in range(max(schema.min_output, 1))}
    node = helper.make_node(schema.name, list(inputs)[: schema.max_input], list(outputs), domain=domain)
    opsets = {"": 17, domain: max(schema.since_version, 1 if domain else 7)}
    return probe_of([node], Example(node, opsets, inputs, outputs), {})


def negation(opset: int = 17, rank: int = 2) -> Example:
    x: Any = np.arange(1, 3, dtype=np.float32).reshape((1,) * (rank - 1) + (2,))
    return Example(helper.make_node("Neg", ["x"], ["y"]), {"": opset}, {"x": x}, {"y": -x})
