"""examples/compiler, built from the installed files alone. Its programs must agree with ONNX Runtime."""

import ctypes
import os
import re
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from support import ROOT, assert_agree, run

GRAPHS = [
    "(float[2,1,3] x, float[4,1] z) => (y, y2) { a = Sigmoid(x) b = Max(a, z, x) c = Greater(b, z) y = Where(c, b, z)"
    " y2 = Cast<to=6>(c) }",
    "(float[2,3,4] x, float[4] g) => (y, y2, y3) { y = LayerNormalization(x, g) y2 = Softmax<axis=1>(x)"
    " y3 = ArgMax<axis=-2, keepdims=0>(x) }",
    "(float[2,1,3,4] x, float[5,4,2] z, float[4] v) => (y, y2, y3) { y = MatMul(x, z) y2 = MatMul(v, z)"
    " y3 = MatMul(x, v) }",
    "(float[1,4,7,6] x, float[6,2,3,2] w, float[6] b) => (y, y2) { y = Conv<group=2, strides=[2,1], pads=[1,0,2,1],"
    ' dilations=[1,2]>(x, w, b) y2 = Conv<group=2, strides=[2,2], auto_pad="SAME_LOWER">(x, w) }',
    "(float[1,4,5] x, float[4,3,3] w, float[6] b) => (y)"
    " { y = ConvTranspose<group=2, strides=[2], pads=[1,0]>(x, w, b) }",
    "(float[1,2,6,6] x) => (y, y2, y3) { y = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,0]>(x)"
    " y2 = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], count_include_pad=1, ceil_mode=1>(x)"
    " y3 = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x) }",
    "(float[3,5] x) => (y, y2, y3) <int64[4] p = {1,2,0,3}, int64[1] s = {-2}, int64[1] e = {-9}, int64[1] a = {1}>"
    ' { y = Pad<mode="reflect">(x, p) y2 = Pad(x, p) y3 = Slice(x, s, e, a, s) }',
    "(float[3,4] x) => (y, y2) <int64[2,1] i = {-1,2}, float[1,4] w = {1,2,3,4}> { y = Gather<axis=1>(x, i)"
    " c = Concat<axis=0>(w, x) y2 = Transpose(c) }",
    '(float[1,2,3,3] x) => (y) <float[4] s = {1,1,2,2}> { y = Resize<mode="linear">(x, "", s) }',
]


@pytest.fixture(scope="module")
def compile_model(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiler")
    environment = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    line = f"cc -Wall -Wextra -Werror {ROOT}/examples/compiler/*.c $(pkg-config --cflags --libs onnxfold) -lm"
    subprocess.run(line, shell=True, cwd=folder, env=environment, check=True)
    return lambda *arguments: subprocess.run(
        [folder / "a.out", *arguments], env=environment, capture_output=True, text=True
    )


def save(text, path):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {text}')
    for output in model.graph.output:
        output.ClearField("type")
    onnx.save(model, path)
    return model


def pointers(arrays):
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


@pytest.mark.parametrize("text", GRAPHS, ids=lambda text: "-".join(dict.fromkeys(re.findall(r"= ([A-Z]\w+)", text))))
def test_the_program_agrees_with_the_model(text, compile_model, tmp_path):
    model = save(text, tmp_path / "in.onnx")
    done = compile_model(tmp_path / "in.onnx", tmp_path / "out.c")
    assert done.returncode == 0, done.stderr
    subprocess.run("cc -std=c11 -shared -fPIC out.c -o out.so -lm", shell=True, cwd=tmp_path, check=True)
    shapes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in model.graph.input}
    rng = np.random.default_rng(0)
    feed = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    expected = run(model, feed)
    outputs = [np.zeros_like(array) for array in expected]
    ctypes.CDLL(str(tmp_path / "out.so")).run(pointers(feed.values()), pointers(outputs))
    assert_agree(expected, outputs)


def test_a_chain_needs_two_buffers(compile_model, tmp_path):
    save("(float[N] x) => (y) { a = Sin(x) b = Cos(a) c = Exp(b) d = Tanh(c) y = Erf(d) }", tmp_path / "in.onnx")
    assert "--dim N=" in compile_model(tmp_path / "in.onnx", tmp_path / "out.c").stderr
    assert compile_model(tmp_path / "in.onnx", tmp_path / "out.c", "dim=N=1000").returncode == 0
    assert 2 * 4000 <= int(re.search(r"malloc\((\d+)\)", (tmp_path / "out.c").read_text())[1]) < 3 * 4000
