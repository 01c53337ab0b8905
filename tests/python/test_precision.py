"""--dtype. Results are judged by onnxfold.verify, which runs them in ONNX Runtime with every half value rounded."""

import json
import os
import zipfile

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, numpy_helper
from support import command, operations, session, simplify

FLOAT, HALF, BRAIN = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16


def model_of(text, opset=18, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "other": 1]> g {text}')
    rng = np.random.default_rng(0)
    for name, weight in weights.items():
        array = rng.uniform(-1, 1, weight).astype(np.float32) if isinstance(weight, tuple) else weight
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def convert(model, *flags, dtype="fp16"):
    result = simplify(model, "--dtype", dtype, *flags)
    onnx.checker.check_model(result, full_check=True)
    if dtype != "bf16":
        session(result, optimized=True)
    return result


def types_of(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in [*graph.input, *graph.value_info, *graph.output]}
    return types | {tensor.name: tensor.data_type for tensor in graph.initializer}


def in_float(model):
    """The operators that read float32, but for Casts."""
    types = types_of(model)
    return {n.op_type for n in model.graph.node if n.op_type != "Cast" and n.input and types.get(n.input[0]) == FLOAT}


def ports(model):
    return [value.type.tensor_type.elem_type for value in [*model.graph.input, *model.graph.output]]


def run_command(tmp_path, model, *flags):
    onnx.save(model, tmp_path / "in.onnx")
    return command("in.onnx", "out.onnx", *flags, cwd=tmp_path)


LAYERS = "(float[2,8] x) => (float[2,8] y) { [first] a = MatMul(x, v) r = Relu(a) [second] y = MatMul(r, w) }"


def layers(**weights):
    return model_of(LAYERS, **{"v": (8, 8), "w": (8, 8), **weights})


# ---- Safe with no data: the graph, inputs that fit half precision, and the operators that must stay ----

HAZARDS = {
    "root mean square": (
        "(float[1,4] x) => (float[1,4] y) <float e = {-0.5}>"
        " { q = Mul(x, x) m = ReduceMean(q) r = Pow(m, e) y = Mul(x, r) }",
        {"x": [[3000, -400, 1, 0]]},
        {"Mul", "ReduceMean", "Pow"},
    ),
    "spelled-out softmax": (
        "(float[3] x) => (float[3] y) { e = Exp(x) s = ReduceSum(e) t = Add(s, s) y = Div(e, t) }",
        {"x": [20, 19, -4]},
        {"Exp", "ReduceSum", "Add", "Div"},
    ),
    "sum, then scaled": (
        "(float[N] x) => (float[1] y) <float k = {0.001}> { s = ReduceSum(x) y = Mul(s, k) }",
        {"x": [100] * 1000},
        {"ReduceSum", "Mul"},
    ),
    "epsilon in a logarithm": (
        "(float[2] x) => (float[2] y) <float e = {1e-10}> { a = Add(x, e) y = Log(a) }",
        {"x": [0, 1]},
        {"Add", "Log"},
    ),
    "small alpha": (
        "(float[1,1] x) => (float[1,1] y) { y = Gemm<alpha=1e-8>(x, x) }",
        {"x": [[200]]},
        {"Gemm"},
    ),
    "large alpha": (
        "(float[1,2] x) => (float[1,2] y) { a = LeakyRelu<alpha=1e6>(x) y = Softmax(a) }",
        {"x": [[-2, -3]]},
        {"LeakyRelu", "Softmax"},
    ),
    "small threshold": ("(float[2] x) => (bool[2] y) <float e = {1e-9}> { y = Less(x, e) }", {"x": [0, 1]}, {"Less"}),
    "one small divisor": (
        "(float[2] x) => (float[2] y) <float[2] d = {3, 1e-8}> { y = Div(x, d) }",
        {"x": [5000, 2**-14]},
        {"Div"},
    ),
    "mask that fits, on a row with nothing left": (
        "(float[3] x, float[3] k) => (float[3] y) <float low = {-10000}>"
        " { m = Mul(k, low) s = Add(x, m) y = Softmax(s) }",
        {"x": [1, 2, 3], "k": [1, 1, 1]},
        {"Mul", "Add", "Softmax"},
    ),
    "masked maximum": (
        "(float[2] x) => (float[1] y) <float z = {0}, float low = {-1e30}>"
        "{ k = Less(x, z) m = Where(k, x, low) y = ReduceMax(m) }",
        {"x": [-2, 5]},
        {"ReduceMax"},
    ),
    "filled mask": (
        "(float[N] x) => (float[N] y) { s = Shape(x) m = ConstantOfShape<value = float[1] {-3e38}>(s)"
        " a = Add(x, m) y = Softmax(a) }",
        {"x": [1, 2]},
        {"Add", "Softmax"},
    ),
    "mask in a branch": (
        "(float[2] x, bool c) => (float[2] y) <float[2] low = {-1e9, -1e9}> { m = If(c) <"
        "then_branch = t () => (float[2] p) { p = Add(x, low) }, else_branch = e () => (float[2] q) { q = Neg(x) }>"
        " y = Softmax(m) }",
        {"x": [1, 2], "c": np.bool_(True)},
        {"Softmax"},
    ),
    "time step as an angle": (
        "(float[1] t) => (float[2] y) <float[2] rates = {1.37, 0.9}> { a = Mul(t, rates) y = Sin(a) }",
        {"t": [999]},
        {"Mul", "Sin"},
    ),
    "positions that are compared": (
        "(int64[2] a, int64[2] b) => (bool[2] y) <float k = {1}>"
        "{ p = Cast<to=1>(a) q = Cast<to=1>(b) r = Add(q, k) y = Less(p, r) }",
        {"a": np.int64([4096, 70000]), "b": np.int64([4096, 70001])},
        {"Add", "Less"},
    ),
    "index": (
        "(float[1] x) => (int64[1] y) <float k = {4099}> { a = Mul(x, k) y = Cast<to=7>(a) }",
        {"x": [1]},
        {"Mul"},
    ),
    "the model's own island": (
        "(float16[2] x) => (float16[2] y) { a = Cast<to=1>(x) b = Mul(a, a) t = Tanh(a) c = Mul(b, t) d = Sub(c, b)"
        " y = Cast<to=10>(d) }",
        {"x": np.float16([300, 1])},
        {"Mul", "Tanh", "Sub"},
    ),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_what_half_cannot_hold_stays_in_float32(name, onnxfold):
    text, feed, kept = HAZARDS[name]
    model = model_of(text)
    result = convert(model)
    assert in_float(result) == kept
    assert FLOAT not in ports(result)
    feed = {key: np.float32(value) if isinstance(value, list) else value for key, value in feed.items()}
    assert onnxfold.verify(model, result, input_data=feed, runs=1)


@pytest.mark.parametrize(
    "body",
    [
        "{ q = Mul(x, x) y = MatMul(q, w) }",
        "<float three = {3}, float k = {0.04}> { c = Pow(x, three) s = Mul(c, k) a = Add(x, s) y = Tanh(a) }",
        "<float low = {0}, float high = {3e38}, float k = {2}> { c = Clip(x, k, high) y = MatMul(c, w) }",
        "<float[8] b = {1e-9, 0, 0, 0, 0, 0, 0, 1e-12}> { a = Add(x, b) y = Tanh(a) }",
        "{ m = MatMul(x, w) y = Sin(m) }",
    ],
)
def test_nothing_stays_where_that_would_not_help(body, onnxfold):
    model = model_of(f"(float[2,8] x) => (float[2,8] y) {body}", w=(8, 8))
    result = convert(model)
    assert "Cast" not in operations(result)
    assert onnxfold.verify(model, result)


@pytest.mark.parametrize(
    "body, kept",
    [
        ("{ u = RandomUniformLike(x) a = Log(u) b = Neg(a) c = Log(b) y = Sub(x, c) }", {"Log", "Neg"}),
        ("<float k = {1}> { u = RandomUniformLike(x) a = Sub(k, u) b = Log(a) y = Mul(x, b) }", {"Sub", "Log"}),
        ("{ u = RandomUniformLike<high=1e6>(x) y = Softmax(u) }", {"Softmax"}),
        ("{ u = RandomUniformLike(x) a = Add(x, u) y = Softmax(a) }", set()),
    ],
)
def test_a_random_number_stays_in_float32_where_its_ends_matter(body, kept):
    result = convert(model_of(f"(float[100000] x) => (float[100000] y) {body}"))
    assert in_float(result) == kept | ({"RandomUniformLike"} if kept else set())
    assert np.isfinite(session(result).run(None, {"x": np.ones(100000, np.float16)})[0]).all()


def test_an_epsilon_in_an_attribute_of_clip_stays_in_float32(onnxfold):
    model = model_of("(float[2] x) => (float[2] y) { c = Clip<min=1e-12>(x) y = Div(x, c) }", opset=9)
    result = convert(model)
    assert in_float(result) == {"Clip", "Div"}
    assert onnxfold.verify(model, result, input_data={"x": np.float32([0, 1])}, runs=1)


def test_an_output_that_must_overflow_stays_and_is_named(tmp_path):
    model = model_of("(float[2] x) => (float[2] y) <float[2] low = {0, -1e9}> { y = Add(x, low) }")
    assert "the output y stays float32" in run_command(tmp_path, model, "--dtype=fp16").stderr
    assert ports(onnx.load(tmp_path / "out.onnx")) == [HALF, FLOAT]


def test_an_input_that_becomes_a_length_is_named(tmp_path):
    model = model_of('(float[1,1,4,4] x, float[4] s) => (float[?,?,?,?] y) { y = Resize(x, "", s) }')
    assert "--keep-fp32 s" in run_command(tmp_path, model, "--dtype=fp16").stderr
    assert ports(convert(model, "--keep-fp32", "s")) == [HALF, FLOAT, HALF]


# ---- Always valid ----

STRUCTURES = {
    "sequence": "(float[4,8] x, int64 i) => (float[?,8] y) { s = SplitToSequence(x) e = SequenceEmpty()"
    " a = SequenceAt(s, i) m = MatMul(a, w) t = SequenceInsert(e, m) u = SequenceInsert(t, a)"
    " y = ConcatFromSequence<axis=0>(u) }",
    "scan": "(float[3,8] x, float[8] h) => (float[8] y, float[3,8] z) { y, z = Scan(h, x) <num_scan_inputs = 1, body ="
    " b (float[8] s, float[8] e) => (float[8] n, float[8] o)"
    " { m = MatMul(s, w) a = Add(m, e) n = Tanh(a) o = Neg(n) }> }",
    "loop with a clock": "(float[8] x, int64 n) => (float[8] y) <float start = {3000}, float step = {0.3}>"
    ' { y, end = Loop(n, "", x, start) <body = b (int64 i, bool go, float[8] h, float t) =>'
    " (bool on, float[8] next, float later) { on = Identity(go) later = Add(t, step) s = Sin(later)"
    " m = MatMul(h, w) next = Mul(m, s) }> }",
    "type attributes": "(float[N,8] x) => (float[N,8] y) { e = EyeLike<dtype=1>(x) f = EyeLike(x) a = Add(e, f)"
    " y = MatMul(a, w) }",
    "one weight at two precisions": "(float[2,8] x, int64[2] at) => (float[2,8] y, int64[2,8] k)"
    " { y = MatMul(x, w) g = Gather(w, at) e = Floor(g) k = Cast<to=7>(e) }",
    "half already": "(float16[2,8] x) => (float[2,8] y) { t = Tanh(x) f = Cast<to=1>(t) y = MatMul(f, w) }",
    "double": "(double[2,8] x) => (float[2,8] y) { t = Neg(x) f = Cast<to=1>(t) y = MatMul(f, w) }",
}


@pytest.mark.parametrize("keep_ports", [[], ["--keep-io-types"]])
@pytest.mark.parametrize("name", STRUCTURES)
def test_each_structure_converts(name, keep_ports, onnxfold):
    model = model_of(STRUCTURES[name], w=(8, 8))
    result = convert(model, *keep_ports, "--check")
    assert ports(result) == [HALF if kind == FLOAT and not keep_ports else kind for kind in ports(model)]
    assert HALF in {tensor.data_type for tensor in result.graph.initializer if tensor.dims == [8, 8]}
    assert onnxfold.verify(model, result)


def test_an_unknown_operator_keeps_its_types():
    model = model_of("(float[2,8] x) => (float[2,8] y) { a = MatMul(x, w) b = other.Op(a) y = MatMul(b, w) }", w=(8, 8))
    result = simplify(model, "--dtype=fp16")
    assert operations(result) == ["MatMul", "Cast", "Op", "Cast", "MatMul"]
    assert [node.attribute[0].i for node in result.graph.node if node.op_type == "Cast"] == [FLOAT, HALF]


@pytest.mark.parametrize("opset", [13, 21])
def test_quantized_weights_stay_narrow(opset, onnxfold):
    weight = np.random.default_rng(0).integers(-100, 100, (64, 64)).astype(np.int8)
    text = "(float[2,64] x) => (float[2,64] y) <float s = {0.01}> { w = DequantizeLinear(q, s) y = MatMul(x, w) }"
    model = model_of(text, opset, q=weight)
    result = convert(model)
    assert [tensor.data_type for tensor in result.graph.initializer if tensor.dims] == [TensorProto.INT8]
    assert "MatMul" not in in_float(result)
    assert onnxfold.verify(model, result)


def test_a_large_weight_is_rounded_as_numpy_rounds_it_and_keeps_its_name():
    weight = np.random.default_rng(0).normal(size=(8, 40001)).astype(np.float32)
    result = convert(model_of("(float[2,8] x) => (float[2,?] y) { y = MatMul(x, w) }", w=weight))
    assert [tensor.name for tensor in result.graph.initializer] == ["w"]
    assert numpy_helper.to_array(result.graph.initializer[0]).tobytes() == weight.astype(np.float16).tobytes()


@pytest.mark.parametrize("place", [0, 12345, 8 * 4001 - 1])
def test_one_huge_element_keeps_its_weight(place):
    weight = np.ones((8, 4001), np.float32)
    weight.flat[[place, 7]] = -70000, np.inf
    result = convert(model_of("(float[2,8] x) => (float[2,?] y) { y = MatMul(x, w) }", w=weight))
    assert in_float(result) == {"MatMul"}


def test_a_default_converts_with_its_input():
    model = model_of("(float[2,8] x, float[8,8] w) => (float[2,8] y) { y = MatMul(x, w) }", w=(8, 8))
    result = convert(model, "--mutable-initializer")
    assert ports(result) == [HALF] * 3
    assert result.graph.initializer[0].data_type == HALF


@pytest.mark.parametrize(("first", "second"), [("fp16", "fp32"), ("bf16", "fp32"), ("fp16", "bf16"), ("bf16", "fp16")])
def test_from_one_type_to_another(first, second, onnxfold):
    result = convert(convert(layers(), dtype=first), "--check", dtype=second)
    assert set(types_of(result).values()) == {{"fp16": HALF, "bf16": BRAIN, "fp32": FLOAT}[second]}
    assert onnxfold.verify(layers(), result, atol=0.1)


def test_bfloat16_says_which_opset_it_needs(tmp_path):
    text = "(float[1,2,4,4] x) => (float[1,2,4,4] y) { y = Conv(x, w) }"
    done = run_command(tmp_path, model_of(text, 11, w=(2, 2, 1, 1)), "--dtype=bf16")
    assert (done.returncode, "--target-opset 22" in done.stderr, (tmp_path / "out.onnx").exists()) == (1, True, False)
    assert "--target-opset 22" in run_command(tmp_path, model_of(text, 17, w=(2, 2, 1, 1)), "--dtype=bf16").stderr
    assert operations(convert(model_of(text, 11, w=(2, 2, 1, 1)), "--target-opset=22", dtype="bf16")) == ["Conv"]


# ---- Flags ----


@pytest.mark.parametrize(
    ("name", "weights"), [("first", [FLOAT, HALF]), ("sec*", [HALF, FLOAT]), ("MatMul", [FLOAT] * 2)]
)
def test_keep_fp32(name, weights):
    types = types_of(convert(layers(), "--keep-fp32", name))
    assert [types["v"], types["w"]] == weights


def test_keep_fp32_refuses_a_name_that_stands_for_nothing(tmp_path):
    done = run_command(tmp_path, layers(), "--dtype=fp16", "--keep-fp32", "Matmul")
    assert (done.returncode, "MatMul" in done.stderr) == (2, True)


@pytest.mark.parametrize(("flag", "kind"), [("--fp16-quantize", HALF), ("--bf16-quantize", BRAIN)])
def test_the_flags_of_onnxsim_keep_the_ports(flag, kind):
    result = simplify(layers(), flag)
    assert (ports(result), types_of(result)["w"]) == ([FLOAT, FLOAT], kind)


def test_the_summary_the_report_and_the_explanation(tmp_path):
    done = run_command(tmp_path, layers(), "--dtype=fp16", "--keep-fp32=first", "--report=r.json", "--explain")
    lines = [line.split() for line in (done.stdout + done.stderr).splitlines()]
    assert ["half", "weights", "0%", "50%"] in lines
    assert ["because", "--keep-fp32", "names", "it"] in lines
    assert json.loads((tmp_path / "r.json").read_text())["precision"] == {
        "weights": {"before": 128, "after": 128},
        "half_weights": {"before": 0, "after": 64},
        "products": {"before": 2, "after": 2},
        "half_products": {"before": 0, "after": 1},
    }


# ---- Samples and checks ----

LARGE = {"x": np.full((2, 8), 300, np.float32)}


def overflowing():
    return layers(v=np.full((8, 8), 100, np.float32), w=np.eye(8, dtype=np.float32)[::-1] / 64)


def test_both_checks_name_the_first_overflow(tmp_path, onnxfold):
    np.save(tmp_path / "x.npy", LARGE["x"])
    done = run_command(tmp_path, overflowing(), "--dtype=fp16", "--check", "--input-data-path=x:x.npy")
    assert (done.returncode, "the first node to overflow is the MatMul first" in done.stderr) == (1, True)
    with pytest.raises(onnxfold.CheckError, match="the first node to overflow is the MatMul first"):
        onnxfold.verify(overflowing(), convert(overflowing()), input_data=LARGE)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savez(path, **LARGE),
        lambda path: np.savez(path, LARGE["x"]),
        lambda path: np.savez_compressed(path, labels=np.array([None]), x=np.asfortranarray(LARGE["x"], np.float64)),
    ],
)
def test_a_sample_keeps_what_overflows(save, tmp_path, onnxfold):
    save(tmp_path / "s.npz")
    result = convert(overflowing(), "--check", "--sample", tmp_path / "s.npz")
    assert in_float(result) == {"MatMul", "Relu"}
    assert onnxfold.verify(overflowing(), result, input_data=LARGE)


def test_a_sample_keeps_what_costs_the_most(onnxfold):
    """A small signal on a large offset loses its digits, though nothing overflows."""
    text = (
        "(float[2,8] x) => (float[2,8] y) <float k = {900}> { a = MatMul(x, v) t = Tanh(a) up = Add(t, k) r = Relu(up)"
        " down = Sub(r, k) y = MatMul(down, w) }"
    )
    model = model_of(text, v=(8, 8), w=(8, 8))
    sample = {"x": np.random.default_rng(1).uniform(-1, 1, (2, 8)).astype(np.float32)}
    with pytest.raises(onnxfold.CheckError):
        onnxfold.verify(model, convert(model), input_data=sample)
    result, _ = onnxfold.simplify(model, dtype=np.float16, samples=[sample])
    assert in_float(result) == {"Add", "Relu", "Sub"}
    assert onnxfold.verify(model, result, input_data=sample)


def test_a_mask_in_an_output_excuses_no_drift(onnxfold):
    text = (
        "(float[2,8] x) => (float[2,8] y) <float k = {900}, float low = {-1e9},"
        " bool[8] seen = {1, 1, 1, 1, 1, 1, 1, 0}>"
        " { a = MatMul(x, v) t = Tanh(a) up = Add(t, k) r = Relu(up) down = Sub(r, k) s = MatMul(down, w)"
        " y = Where(seen, s, low) }"
    )
    model = model_of(text, v=(8, 8), w=(8, 8))
    sample = {"x": np.random.default_rng(1).uniform(-1, 1, (2, 8)).astype(np.float32)}
    with pytest.raises(onnxfold.CheckError):
        onnxfold.verify(model, convert(model), input_data=sample)
    with pytest.raises(onnxfold.CheckError):
        onnxfold.simplify(model, 1, dtype=np.float16)
    result, passed = onnxfold.simplify(model, 1, dtype=np.float16, samples=[sample])
    assert passed and in_float(result) >= {"Add", "Relu", "Sub"}
    assert onnxfold.verify(model, result, input_data=sample)


def cut_short(path):
    np.savez(path, **LARGE)
    with zipfile.ZipFile(path) as archive:
        member = archive.read("x.npy")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("x.npy", member[:-1])


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: np.savez(path, image=LARGE["x"]), "has no array for the input x; it holds image"),
        (lambda path: np.savez(path, x=np.zeros((3, 8))), "s.npz"),
        (lambda path: path.write_text("x"), "is not a .npz file"),
        (cut_short, "x in s.npz is cut short"),
    ],
)
def test_a_bad_sample_is_named(save, message, tmp_path):
    save(tmp_path / "s.npz")
    done = run_command(tmp_path, layers(), "--dtype=fp16", "--sample=s.npz")
    assert (done.returncode, message in done.stderr, (tmp_path / "out.onnx").exists()) == (2, True, False), done.stderr


def test_a_sequence_stays_out_of_bfloat16():
    result = convert(model_of(STRUCTURES["sequence"], 24, w=(8, 8)), dtype="bf16")
    assert (ports(result)[0], "MatMul" in in_float(result)) == (BRAIN, False)


def test_a_sample_runs_through_an_undefined_cast_that_nothing_uses(tmp_path):
    """T5 takes the logarithm of a distance of 0, casts it, and chooses another value."""
    text = (
        "(float[2] x) => (int64[2] y) <float one = {1}, int64 zero = {0}>"
        " { l = Log(x) k = Cast<to=7>(l) near = Less(x, one) y = Where(near, zero, k) }"
    )
    np.savez(tmp_path / "s.npz", x=np.float32([0, 30]))
    done = run_command(tmp_path, model_of(text), "--dtype=fp16", "--sample=s.npz", "--check")
    assert "the check passed" in done.stderr


@pytest.mark.parametrize(("op", "indices"), [("ScatterND", "[1,1] i = {0}"), ("ScatterElements", "[1,2] i = {0, 1}")])
def test_a_scatter_that_reduces_still_runs(op, indices):
    ports = f"(float[2,2] x, float[1,2] z) => (float[2,2] y) <int64{indices}>"
    result = convert(model_of(f'{ports} {{ y = {op}<reduction = "add">(x, i, z) }}'))
    [y] = session(result, optimized=True).run(None, {"x": np.ones((2, 2), np.float16), "z": np.float16([[2, 2]])})
    assert y.sum() == 8


def test_a_failed_check_closes_its_sample(tmp_path, onnxfold):
    np.savez(tmp_path / "sample.npz", other=np.ones(2, np.float32))
    descriptors = os.listdir("/proc/self/fd")
    with pytest.raises(onnxfold.ArgumentError, match="no array"):
        onnxfold.slim(layers(), check=1, samples=[tmp_path / "sample.npz"])
    assert os.listdir("/proc/self/fd") == descriptors


def test_a_cast_without_an_output_is_passed_over(tmp_path):
    model = layers()
    model.graph.node.append(onnx.helper.make_node("Cast", ["x"], [], to=HALF))
    assert run_command(tmp_path, model, "--dtype", "fp16").returncode == 0
    assert ports(onnx.load(tmp_path / "out.onnx")) == [HALF, HALF]
