"""Small models that once made the file, the memory or the time grow out of all proportion."""

import resource

import numpy as np
import onnx.parser
import pytest
from command_support import parse, shapes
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


def run_within(shop, memory, model, *flags):
    """And within 5 seconds of processor time."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    shop.save(model)
    done = shop.run("in.onnx", "out.onnx", "--threads", "1", *flags, preexec_fn=limit)
    assert done.returncode == 0, done.stderr
    return onnx.load(shop.folder / "out.onnx")


def test_the_formulas_of_a_chain_of_strided_slices(shop):
    steps = [f"s{i} = Slice(v{i}, one, last, axis, by{1 + i % 2}) v{i + 1} = Pad(s{i}, pads)" for i in range(2000)]
    lists = {"one": [1], "last": [-1], "axis": [0], "by1": [1], "by2": [2], "pads": [3, 2]}
    text = f"g (float[{'n' * 40}] v0) => (float[?] v2000) {{ {' '.join(steps)} }}"
    before = parse(text, **{name: np.int64(values) for name, values in lists.items()})
    after = run_within(shop, 64 * MIB, before, "--record-shapes", "all", "--explain")
    assert after.ByteSize() <= before.ByteSize() + 2 * MIB


def test_many_named_dimensions_and_domains(shop):
    numbers = range(60_000)
    inputs, outputs = (", ".join(f"float[d{i}] {stem}{i}" for i in numbers) for stem in "xy")
    before = parse(f"g ({inputs}) => ({outputs}) {{ {' '.join(f'y{i} = d{i}.Op(x{i})' for i in numbers)} }}")
    before.opset_import.extend(helper.make_opsetid(f"d{i}", 1) for i in numbers)
    assert shapes(run_within(shop, 512 * MIB, before, "--dim", "d1=3").graph.input[:2]) == {"x0": ["d0"], "x1": [3]}


def test_blocks_of_several_sizes_do_not_pile_up(shop):
    weight = np.resize(np.arange(1021, dtype=np.float32), (10922, 3072))
    text = "g (float[2,3072] x) => (float[2,?] y) <float c = {0.5}> { t = Transpose(w) p = MatMul(x, t) y = Mul(p, c) }"
    [stored] = run_within(shop, 72 * MIB, parse(text, w=weight), "--dtype", "fp16", "--threads", "2").graph.initializer
    assert np.array_equal(onnx.numpy_helper.to_array(stored), weight.T / 2)
