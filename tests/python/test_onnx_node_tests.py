"""ONNX's own operator tests, from the installed package. With their inputs made constant, nothing should remain.

Select some with -k. One that is not folded must be listed, with its reason, in docs/operators.md.
"""

import fnmatch
import functools
import os
import pickle
import re
import warnings

import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import ROOT, constant_outputs, operations, simplify

FEWEST_CASES = 2000
NOT_FOLDED, OTHER_VALUES = "Tests that are not folded", "Tests that expect other values"
RELATIVE_ERROR = {"float16": 4e-3, "bfloat16": 2e-2}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def define(graph, name, kind, value):
    """Makes `name` a constant. Returns the nodes that build it, which a sequence or an optional needs."""
    if kind.HasField("optional_type"):
        inner = kind.optional_type.elem_type
        if value is None:
            return [helper.make_node("Optional", [], [name], type=inner)]
        return [*define(graph, f"{name}/held", inner, value), helper.make_node("Optional", [f"{name}/held"], [name])]
    if kind.HasField("sequence_type"):
        inner = kind.sequence_type.elem_type
        if not value:
            return [helper.make_node("SequenceEmpty", [], [name], dtype=inner.tensor_type.elem_type)]
        parts = [f"{name}/{i}" for i in range(len(value))]
        for part, item in zip(parts, value, strict=True):
            define(graph, part, inner, item)
        return [helper.make_node("SequenceConstruct", parts, [name])]
    graph.initializer.append(value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(as_array(value)))
    graph.initializer[-1].name = name
    return []


def read_back(graph, name, kind, value):
    """Yields the tensors that `name` should consist of, by name, adding the nodes that take it apart."""

    def read(op, suffix, *more):
        graph.node.append(helper.make_node(op, [name, *more], [f"{name}/{suffix}"]))
        return f"{name}/{suffix}"

    if kind.HasField("optional_type"):
        yield read("OptionalHasElement", "present"), np.array(value is not None)
        if value is not None:
            yield from read_back(graph, read("OptionalGetElement", "element"), kind.optional_type.elem_type, value)
    elif kind.HasField("sequence_type"):
        yield read("SequenceLength", "length"), np.array(len(value), np.int64)
        for i, item in enumerate(value):
            graph.initializer.append(numpy_helper.from_array(np.array(i, np.int64), f"{name}/position{i}"))
            yield read("SequenceAt", f"item{i}", f"{name}/position{i}"), as_array(item)
    else:
        yield name, as_array(value)


def with_constant_inputs(case):
    """The test's model, serialised, with no inputs and only tensors for outputs; and what those should be."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    inputs, outputs = case.data_sets[0]
    given = {tensor.name for tensor in graph.initializer}
    open_inputs = [info for info in graph.input if info.name not in given]
    for info, value in zip(open_inputs, inputs, strict=False):
        for node in reversed(define(graph, info.name, info.type, value)):
            graph.node.insert(0, node)
    expected = [
        part
        for info, value in zip(graph.output, outputs, strict=True)
        for part in read_back(graph, info.name, info.type, value)
    ]
    del graph.input[:], graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name, _ in expected)
    model.ir_version = max(model.ir_version, 4)
    return model.SerializeToString(), [array for _, array in expected], case.rtol


@functools.cache
def cases(config):
    """The package takes seconds to compute its tests, so they are kept in pytest's cache."""
    cache = getattr(config, "cache", None)
    path = cache.mkdir("onnx_node_tests") / onnx.__version__ if cache else None
    if path and path.exists() and path.stat().st_mtime > (ROOT / __file__).stat().st_mtime:
        return pickle.loads(path.read_bytes())
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.loader import load_model_tests

        found = {case.name: with_constant_inputs(case) for case in load_model_tests(kind="node")}
    if path:
        partial = path.with_name(f"partial-{os.getpid()}")  # pytest's workers get here at the same time
        partial.write_bytes(pickle.dumps(found))
        partial.replace(path)
    return found


@functools.cache
def excused(heading):
    """The patterns in the first column of one of the docs' tables, from rows that give a reason."""
    section = (ROOT / "docs" / "operators.md").read_text().split(f"## {heading}")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`test_.*?) \| \w.* \|$", section, re.MULTILINE)
    return [pattern for row in rows for pattern in re.findall(r"`(.*?)`", row)]


def is_listed(name, heading):
    return any(fnmatch.fnmatchcase(f"test_{name}", pattern) for pattern in excused(heading))


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", [name.removeprefix("test_") for name in cases(metafunc.config)])


def assert_close(expected, actual, relative):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(actual, expected)
        return
    want, got = expected.astype(np.float64), actual.astype(np.float64)
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    relative = max(relative, RELATIVE_ERROR.get(expected.dtype.name, 0))
    np.testing.assert_allclose(got, want, rtol=relative, atol=1e-7 + 1e-6 * largest)


def test_folds(name, pytestconfig):
    model, expected, relative = cases(pytestconfig)[f"test_{name}"]
    result = simplify(onnx.ModelProto.FromString(model), "--fold-all")
    actual = constant_outputs(result)
    listed = is_listed(name, NOT_FOLDED)
    if actual is None:
        assert listed, f"left unfolded: {sorted(set(operations(result)))}"
        return
    for want, got in zip(expected, actual, strict=True):
        if is_listed(name, OTHER_VALUES):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
        else:
            assert_close(want, got, relative)
    assert not listed, "it is folded, though docs/operators.md says that it is not"


def test_enough_are_found(pytestconfig):
    assert len(cases(pytestconfig)) >= FEWEST_CASES


def test_each_excuse_names_a_test(pytestconfig):
    patterns = excused(NOT_FOLDED) + excused(OTHER_VALUES)
    assert [pattern for pattern in patterns if not fnmatch.filter(cases(pytestconfig), pattern)] == []
