"""Small models that once made the file, the memory or the time grow out of all proportion."""

import numpy as np
import onnx.parser
import pytest
from onnx import helper
from support import assert_agree, operations, run, simplify

MIB = 1 << 20
OPSETS = '["": 18, "local": 1, "ai.onnx.ml": 3]'
KEYS = np.arange(300_000.0).tolist()


def chain(operator, count):
    nodes = " ".join(f"v{i + 1} = {operator}(v{i})" for i in range(count))
    return f"(float[4] v0) => (float[4] v{count}) {{ {nodes} }}"


def with_functions(graph, **bodies):
    functions = "".join(f'<domain: "local", opset_import: {OPSETS}> {name} {body}' for name, body in bodies.items())
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: {OPSETS}> g {graph} {functions}")


def with_table(graph, size, **others):
    """Table holds 10 bytes for each of `size` keys."""
    model = with_functions(graph, Table="(a) => (b) { b = ai.onnx.ml.LabelEncoder(a) }", **others)
    lists = {"keys_floats": KEYS[:size], "values_floats": KEYS[size - 1 :: -1]}
    model.functions[0].node[0].attribute.extend(helper.make_attribute(*pair) for pair in lists.items())
    return model


def table_called_often():
    return with_table(chain("local.Table", 20), 100_000)


def table_called_through_another():
    return with_table(chain("local.Outer", 20), 100_000, Outer="(a) => (b) { b = local.Table(a) }")


def table_given_once_and_used_often():
    node = "ai.onnx.ml.LabelEncoder<keys_floats: floats = @keys, values_floats: floats = @keys>"
    body = " ".join(f"v{i + 1} = {node}(v{i})" for i in range(20))
    model = with_functions(chain("local.Table", 1), Table=f"<keys> (v0) => (v20) {{ {body} }}")
    model.graph.node[0].attribute.append(helper.make_attribute("keys", KEYS[:100_000]))
    return model


def long_doc_string():
    model = with_functions(chain("local.Wave", 20), Wave="(a) => (b) { b = Sin(a) }")
    model.functions[0].node[0].doc_string = "x" * MIB
    return model


@pytest.mark.parametrize(
    "make", [table_called_often, table_called_through_another, table_given_once_and_used_often, long_doc_string]
)
def test_inlining_keeps_to_the_limit_on_growth(make):
    before, feed = make(), {"v0": np.float32([0, 1, 2, 3])}
    after = simplify(before)
    assert after.ByteSize() <= before.ByteSize() + 2 * MIB
    assert_agree(run(before, feed), run(after, feed))


def test_a_large_function_that_is_called_once_is_inlined():
    before = with_table(chain("local.Outer", 1), len(KEYS), Outer="(a) => (b) { b = local.Table(a) }")
    assert operations(simplify(before)) == ["LabelEncoder"]


def test_fold_all_lifts_the_limit_on_inlining():
    assert operations(simplify(table_called_often(), "--fold-all")) == ["LabelEncoder"] * 20
