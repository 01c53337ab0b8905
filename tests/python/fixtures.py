"""Reads the text fixtures: each a graph before and the graph after. tests/fixtures/README.md has the format."""

import dataclasses
import hashlib
import json
import re

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper
from support import ROOT

DOMAINS = ("local", "custom", "com.microsoft", "ai.onnx.ml")
DIRECTIVE = re.compile(r"(fires|resists|quirk|with|without|flags|feed|opset|ir|unrun)\b *(.*)")


@dataclasses.dataclass
class Fixture:
    name: str
    before_text: str
    after_text: str
    directives: list[tuple[str, str]]

    def words(self, directive):
        return [word for key, rest in self.directives if key == directive for word in rest.split()]

    def parse(self, text):
        domains = "".join(f', "{d}": 1' for d in DOMAINS if f"{d}." in self.before_text)
        ir, opset = (self.words("ir") or [10])[0], (self.words("opset") or [18])[0]
        model = onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["": {opset}{domains}]> g {text}')
        graph, rng = model.graph, np.random.default_rng(0)
        weights = [value for value in graph.input if value.name.startswith("w_")]
        for value in weights:
            graph.initializer.append(numpy_helper.from_array(sample(value, {}, rng), value.name))
            if model.ir_version >= 4:
                graph.input.remove(value)
        return model

    def before(self):
        return self.parse(self.before_text)

    def after(self):
        return self.parse(self.after_text)

    def feeds(self, model):
        rng = np.random.default_rng(1)
        runs = [dict(pair.split("=") for pair in rest.split()) for key, rest in self.directives if key == "feed"]
        inputs = [value for value in model.graph.input if not value.name.startswith("w_")]
        return [{value.name: sample(value, run, rng) for value in inputs} for run in runs or [{}]]


def sample(value, given, rng):
    kind = value.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
    if value.name in given:
        return np.array(json.loads(given[value.name]), dtype)
    shape = [int(given.get(d.dim_param, 3)) if d.dim_param else d.dim_value for d in kind.shape.dim]
    data = rng.integers(0, 2 if dtype.kind == "b" else 5, shape) if dtype.kind in "biu" else rng.standard_normal(shape)
    return np.asarray(np.abs(data) + 0.5 if value.name.startswith("w_var") else data).astype(dtype)


def read_fixture(family, block):
    name, *lines = block.splitlines()
    directives = [match.groups() for line in lines if (match := DIRECTIVE.fullmatch(line))]
    text = "\n".join(line for line in lines if not DIRECTIVE.fullmatch(line) and not line.startswith("#"))
    before, after = re.split(r"^-- ?", text, flags=re.M)
    if after.strip() == "unchanged":
        after = before
    elif after.lstrip()[0] != "(":
        after = re.match(r"\s*\(.*?\)\s*=>\s*\(.*?\)(?=\s*[<{])", before, re.S).group() + after
    return Fixture(f"{family}/{name}", before, after, directives)


def all_fixtures():
    return [
        read_fixture(path.stem, block)
        for path in sorted((ROOT / "tests/fixtures").glob("*.txt"))
        for block in re.split(r"^== ", path.read_text(), flags=re.M)[1:]
    ]


def tensor_text(tensor):
    """Short lists of integers show their values. Other values are ONNX Runtime's to judge."""
    array = numpy_helper.to_array(tensor)
    shown = array.size <= 16 and array.dtype.kind in "biuO" and not tensor.name.startswith("w_")
    return f"{array.dtype.name}{list(array.shape)}{array.ravel().tolist() if shown else ''}"


def outline(graph, outer=None):
    """One line for each node, which names and the order of nodes do not affect, and one for the outputs."""
    depth = (outer or {}).get("", 0) + 1
    known = {**(outer or {}), "": depth}
    known |= {v.name: v.name if depth == 1 else f"in{depth}.{i}" for i, v in enumerate(graph.input)}
    known |= {tensor.name: tensor_text(tensor) for tensor in graph.initializer}
    lines = []
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            known[node.output[0]] = tensor_text(node.attribute[0].t)
            continue
        attributes = ", ".join(
            f"{a.name}={attribute_text(a, known)}" for a in sorted(node.attribute, key=lambda a: a.name)
        )
        lines.append(f"{node.op_type}<{attributes}>({', '.join(known[name] if name else '' for name in node.input)})")
        digest = hashlib.sha256(lines[-1].encode()).hexdigest()[:6]
        known |= {name: f"{node.op_type}#{digest}.{i}" for i, name in enumerate(node.output) if name}
    return [*sorted(lines), f"=> {', '.join(known[output.name] for output in graph.output)}"]


def attribute_text(attribute, known):
    value = helper.get_attribute_value(attribute)
    if attribute.type == attribute.GRAPH:
        return "{" + "; ".join(outline(value, known)) + "}"
    if attribute.type == attribute.FLOAT:
        return f"{value:.5g}"
    return tensor_text(value) if attribute.type == attribute.TENSOR else str(value)
