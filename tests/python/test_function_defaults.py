"""Functions whose attributes have graphs for defaults, which the text fixtures cannot spell."""

import numpy as np
import onnx.parser
from onnx import helper
from support import assert_agree, run, simplify

MODEL = """
<ir_version: 10, opset_import: ["": 18, "local": 1]>
g (float[2] x, bool c) => (float[2] y) { y = local.Shift(x, c) }
<domain: "local", opset_import: ["": 18, "local": 1]>
Shift (a, c) => (b) { k = If<then_branch: graph = @offset, else_branch: graph = @offset>(c)  b = Add(a, k) }
<domain: "local", opset_import: ["": 18]>
Negate (a) => (b) { b = Neg(a) }
<domain: "local", opset_import: ["": 18]>
Unused (a) => (b) { b = Abs(a) }
"""
OFFSET = "t () => (float[2] o) { n = Constant<value_floats=[1.0, 2.0]>()  o = local.Negate(n) }"


def test_a_function_that_only_a_default_calls_is_kept():
    model = onnx.parser.parse_model(MODEL)
    model.functions[0].attribute_proto.append(helper.make_attribute("offset", onnx.parser.parse_graph(OFFSET)))
    after = simplify(model)
    assert [function.name for function in after.functions] == ["Shift", "Negate"]
    assert_agree([np.float32([4, 5])], run(after, {"x": np.float32([5, 7]), "c": np.array(True)}))
