"""Reads the cases of tests/conversions, whose README.md has the format."""

import collections
import re

import numpy as np
import onnx
import onnx.parser
from support import ROOT

CASES = [line for path in sorted((ROOT / "tests/conversions").glob("*.txt")) for line in path.read_text().splitlines()]
CASES = [line for line in CASES if line and not line.startswith("#")]


def parse(line):
    opset, required, text = re.fullmatch(r"(\d+)(?: to ([\d ]+))? (\(.*)", line).groups()
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\d*\b", text)))
    declared = "=>" in text
    text = text if declared else text.replace(")", f") => ({outputs})", 1)
    domains = ', "com.microsoft": 1' * ("com.microsoft." in text)
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{domains}]> g {text}')
    if not declared:
        model = onnx.shape_inference.infer_shapes(model)
        del model.graph.value_info[:]
    return model, [int(word) for word in (required or "").split()]


def values(random, name, dtype, shape):
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind != "f":
        low = 1 if name.startswith("p") else 0 if dtype.kind == "u" else -2
        return np.asarray(random.integers(low, low + 5, shape), dtype)
    if name.startswith(("u", "p")):
        return np.asarray(random.uniform(*((-1, 1) if name[0] == "u" else (1, 4)), shape), dtype)
    special = [0, 0.5, -0.5, 1.5, 2.5] + name.startswith("wild") * [np.inf, -np.inf, np.nan, 1e30, -1e30]
    reals = np.where(random.random(shape) < 0.4, random.choice(special, shape), random.normal(0, 2, shape))
    with np.errstate(over="ignore"):  # in float16, a large number is one more infinity
        return reals.astype(dtype)


def unused_lowerings(used):
    """The rows of the tables in the source that are not among `used`. The log names a row as in "Softplus 1"."""
    tables = "".join(path.read_text() for path in (ROOT / "passes/legalize").glob("lower_*.c"))
    counts = collections.Counter(name.replace("_", "") for name in re.findall(r"^    \{OP_(\w+),", tables, re.M))
    assert len(counts) > 50
    rows = {f"{name} {i + 1}" for name, count in counts.items() for i in range(count)}
    return rows - {name.replace("com.microsoft.", "MS").upper() for name in used}
