"""Reads the cases of tests/conversions, whose README.md has the format."""

import re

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
