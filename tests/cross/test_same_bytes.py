"""The command for another CPU writes the very bytes that this machine's does."""

import itertools
import subprocess

import numpy as np
import onnx
import pytest
from fixtures import all_fixtures
from onnx import helper, numpy_helper
from support import COMMAND, ROOT, operations
from test_models import each_model
from test_onnx_node_tests import cases

NATIVE = ROOT / "build" / "onnxfold"
# Where CPUs disagree: the sign of a NaN that they make, which operand's they keep, and what lies out of range.
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 1e-7, 1e-40, 65520, 3e9, -1e20, np.inf, -np.inf, np.nan, -np.nan]
UNARY = """Abs Neg Relu Reciprocal Sqrt Exp Log Sin Cos Tan Tanh Erf Sigmoid Asin Acosh Atanh Floor Round Sign Softplus
    Softsign Gelu Elu Softmax LogSoftmax ReduceSum ReduceMax ReduceProd ReduceLogSumExp Transpose"""
BINARY = "Add Sub Mul Div Pow Min Max Mean PRelu MatMul Gemm"


def assert_same_bytes(model, *flags):
    ours, theirs = (
        subprocess.run([command, "-", "-", "-q", *flags], input=model, capture_output=True)
        for command in (NATIVE, COMMAND)
    )
    assert (ours.returncode, theirs.returncode) == (0, 0), theirs.stderr
    same = ours.stdout == theirs.stdout  # pytest would take minutes to show where
    assert same
    return onnx.ModelProto.FromString(ours.stdout)


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", [name for name in cases(metafunc.config) if "expanded" not in name])


def test_operator(name, pytestconfig):
    assert_same_bytes(cases(pytestconfig)[name][0], "--fold-all")


@pytest.mark.parametrize("fixture", all_fixtures(), ids=lambda fixture: fixture.name)
def test_fixture(fixture):
    assert_same_bytes(fixture.before().SerializeToString(), *fixture.words("flags"))


@each_model
@pytest.mark.parametrize("flags", [[], ["--aggressive"], ["--dtype=fp16"]], ids=str)
def test_model(folder, flags):
    assert_same_bytes(onnx.load(folder / "model.onnx").SerializeToString(), *flags)


def assert_folds_alike(op, inputs, **attributes):
    weights = [numpy_helper.from_array(array, f"x{i}") for i, array in enumerate(inputs)]
    node = helper.make_node(op, [weight.name for weight in weights], ["y"], **attributes)
    graph = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name="y")], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    assert op not in operations(assert_same_bytes(model.SerializeToString(), "--fold-all"))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("op", UNARY.split() + BINARY.split())
def test_special_values(op, dtype):
    pairs = np.array(list(itertools.product(SPECIAL, repeat=2))).astype(dtype)
    operands = pairs.T.reshape(2, len(SPECIAL), len(SPECIAL))
    assert_folds_alike(op, operands if op in BINARY.split() else operands[1:])


@pytest.mark.parametrize("to", ["FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_casts_of_any_bits(dtype, to):
    noise = np.frombuffer(np.random.default_rng(0).bytes(1 << 20), dtype)
    assert_folds_alike("Cast", [noise], to=getattr(onnx.TensorProto, to))
