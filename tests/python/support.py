"""Runs the command, which the variable ONNXFOLD names, and ONNX Runtime, which is the judge."""

import fractions
import hashlib
import math
import os
import pathlib
import re
import subprocess
import tempfile

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

ROOT = pathlib.Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("ONNXFOLD", str(ROOT / "build" / "onnxfold"))

# The largest error allowed, relative to the largest magnitude in the tensor.
TOLERANCE = {"float16": 1e-2, "bfloat16": 4e-2, "float32": 1e-4, "float64": 1e-6}


def command(*arguments, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, errors="replace", **options)


def keep_as_seed(model):
    """scripts/fuzz collects the small models that the tests make."""
    if (folder := os.environ.get("ONNXFOLD_SEEDS")) and model.ByteSize() < 2048:
        data = model.SerializeToString()
        pathlib.Path(folder, hashlib.sha256(data).hexdigest()).write_bytes(data)


def simplify(model, *flags):
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/in.onnx")
        keep_as_seed(model)
        done = command(f"{folder}/in.onnx", f"{folder}/out.onnx", "--verify-ir", "--record-shapes=all", *flags)
        assert done.returncode == 0, done.stderr
        return onnx.load(f"{folder}/out.onnx")


def session(model, optimized=False):
    """An optimized one is the default session, which users have. The other runs the graph as it is written."""
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(model, feed=None):
    return session(model).run(None, feed or {})


def assert_agree(expected, actual, tolerance=None):
    if isinstance(expected, dict):
        assert expected.keys() == actual.keys()
        return assert_agree(np.float32([*expected.values()]), np.float32([actual[key] for key in expected]))
    if isinstance(expected, list):
        for want, got in zip(expected, actual, strict=True):
            assert_agree(want, got, tolerance)
        return None
    expected, actual = np.asarray(expected), np.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.name not in TOLERANCE:
        exact = (lambda a: a.astype(np.float64)) if "float" in expected.dtype.name else (lambda a: a)
        return np.testing.assert_array_equal(exact(actual), exact(expected))
    want, got = expected.astype(np.float64), actual.astype(np.float64)
    allowed = (tolerance or TOLERANCE[expected.dtype.name]) * np.abs(want[np.isfinite(want)]).max(initial=0) + 1e-7
    return np.testing.assert_allclose(got, want, rtol=0, atol=allowed)


def assert_right_in_default_session(before, after, feeds, tolerance=None):
    """Wherever the original is."""
    plain, original, result = session(before), None, None
    for feed in feeds:
        expected = plain.run(None, feed)
        try:
            original = original or session(before, optimized=True)
            assert_agree(expected, original.run(None, feed), tolerance)
        except Exception:  # ONNX Runtime's have no base class of their own
            continue
        result = result or session(after, optimized=True)
        assert_agree(expected, result.run(None, feed), tolerance)


def walk(nodes):
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in [attribute.g, *attribute.graphs]:
                yield from walk(graph.node)


def graphs_in(graph):
    yield graph
    for node in walk(graph.node):
        yield from (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def operations(model):
    return [node.op_type for node in walk(model.graph.node) if node.op_type != "Constant"]


def constant_outputs(model):
    """The outputs of a model that has been folded away, or None if anything is left to compute."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type != "Identity" or node.input[0] not in values:
            return None
        values[node.output[0]] = values[node.input[0]]
    return [values[output.name] for output in model.graph.output]


def dimension_value(dimension, sizes):
    """What a recorded dimension comes to at these sizes, or None if it is open."""
    if not dimension.dim_param:
        return dimension.dim_value if dimension.HasField("dim_value") else None
    if dimension.dim_param in sizes:
        return sizes[dimension.dim_param]
    functions = {"floor": math.floor, "Min": min, "Max": max, "broadcast": lambda a, b: b if a == 1 else a}
    known = {name: fractions.Fraction(size) for name, size in sizes.items()}
    if any(not name.isidentifier() for name in sizes) and set(re.findall(r"[A-Za-z_]\w*", dimension.dim_param)) - {
        *known,
        *functions,
    }:
        return None  # a cut has left an input of length "S + 2", and none of length S
    return eval(dimension.dim_param, functions, known)


def assert_described(info, array, sizes):
    """What `info` records is true of the array."""
    kind = info.type.tensor_type
    assert kind.elem_type in (0, helper.np_dtype_to_tensor_dtype(array.dtype)), info
    if kind.HasField("shape"):
        recorded = [dimension_value(dimension, sizes) for dimension in kind.shape.dim]
        assert len(recorded) == array.ndim, info
        assert all(r in (None, actual) for r, actual in zip(recorded, array.shape, strict=True)), (info, array.shape)
