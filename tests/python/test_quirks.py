"""Each quirk is real and is needed: with it turned off, the result of its fixture goes wrong in the runtime."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
import runtimes
from fixtures import all_fixtures
from support import command, run, simplify

FIXTURES = [fixture for fixture in all_fixtures() if fixture.words("quirk")]


def wrong_result(runtime, before, after, feed, folder):
    return runtimes.complaint(runtime, after, feed, run(before, feed))


def other_bits(runtime, before, after, feed, folder):
    return any(a.tobytes() != b.tobytes() for a, b in zip(run(before, feed), run(after, feed), strict=True))


def no_integer_kernel(runtime, before, after, feed, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(folder / "optimized.onnx")
    options.log_severity_level = 4
    onnxruntime.InferenceSession(after.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return any(node.op_type == "DequantizeLinear" for node in onnx.load(folder / "optimized.onnx").graph.node)


def does_not_load(runtime, before, after, feed, folder):
    try:
        run(after, feed)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return True
    return False


# For the quirks that show as something other than a wrong result.
SYMPTOMS = {"scalar-exponent": other_bits, "quantized-patterns": no_integer_kernel, "registered-kernels": does_not_load}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.words("quirk")[0])
def test_quirk(fixture, tmp_path):
    quirk, runtime = [*fixture.words("quirk"), "onnxruntime"][:2]
    before, results = fixture.before(), {}
    for present in True, False:
        (tmp_path / "target.json").write_text(json.dumps({"version": 1, "quirks": {quirk: present}}))
        results[present] = simplify(before, *fixture.words("flags"), f"--target={tmp_path}/target.json")
    assert results[True] != results[False]

    if not runtimes.python_for(runtime).exists():
        pytest.skip(f"scripts/test --runtimes shows it in {runtime}")
    symptom, feeds = SYMPTOMS.get(quirk, wrong_result), fixture.feeds(before)
    for feed in feeds:
        assert not symptom(runtime, before, results[True], feed, tmp_path)
    assert any(symptom(runtime, before, results[False], feed, tmp_path) for feed in feeds)


def test_products_that_may_saturate_are_lowered_only_without_the_quirk(tmp_path):
    """It has no fixture, since only some CPUs show it."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 13]>
        g (uint8[1,2] x) => (int32[1,1] y) <int8[2,1] w = {127, 127}> { y = MatMulInteger(x, w) }""")
    onnx.save(model, tmp_path / "in.onnx")
    refused = command(tmp_path / "in.onnx", tmp_path / "out.onnx", "--allow-op", "MatMul", "Cast")
    assert refused.returncode == 1
    assert "saturating-products" in refused.stderr
    (tmp_path / "target.json").write_text(json.dumps({"version": 1, "quirks": {"saturating-products": False}}))
    lowered = simplify(model, "--forbid-op", "MatMulInteger", f"--target={tmp_path}/target.json")
    assert run(lowered, {"x": np.uint8([[255, 255]])})[0].item() == 2 * 255 * 127


INCURABLE = {
    "shapes-at-load": (
        "opencv4",
        "g (float[N,2,3] x, float[1,1,3] z) => (float[N,2,3] y) { s = Shape(x)  y = Expand(z, s) }",
    ),
    "computed-cell-state": (
        "tract",
        """g (float[T,N,1] x, float[1,N,1] h) => (float[T,1,N,1] y) <float[1,4,1] w = {1, 2, -1, 3}>
        { y = LSTM<hidden_size=1>(x, w, w, "", "", h, h) }""",
    ),
}


@pytest.mark.parametrize("quirk", INCURABLE)
def test_a_quirk_that_only_a_pin_cures_is_told_with_that_pin(quirk, tmp_path):
    runtime, graph = INCURABLE[quirk]
    before = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {graph}')
    onnx.save(before, tmp_path / "in.onnx")
    done = command(tmp_path / "in.onnx", "--target", runtime)
    assert f"{runtime} may refuse the result" in done.stdout
    assert f"the quirk {quirk}" in done.stderr
    pins = re.search("a pin may help: --dim (.*)", done.stderr)[1].replace("=N", "=3").split()

    if not runtimes.python_for(runtime).exists():
        pytest.skip(f"scripts/test --runtimes shows it in {runtime}")
    shapes = {value.name: [d.dim_value or 3 for d in value.type.tensor_type.shape.dim] for value in before.graph.input}
    feed = {name: np.random.default_rng(0).random(shape, np.float32) for name, shape in shapes.items()}
    assert wrong_result(runtime, before, simplify(before, "--target", runtime), feed, tmp_path)
    assert not wrong_result(runtime, before, simplify(before, "--target", runtime, "--dim", *pins), feed, tmp_path)


TESTED_ELSEWHERE = ["saturating-products", "no-external-data"]


def test_every_quirk_has_a_fixture():
    quirks = json.loads(command("--show-target", "default").stdout)["quirks"]
    assert {fixture.words("quirk")[0] for fixture in FIXTURES} == set(quirks) - {*TESTED_ELSEWHERE, *INCURABLE}


@pytest.mark.parametrize(
    ("graph", "x", "as_written", "by_specification"),
    [
        ("{ a = Cast<to=10>(big)  b = Cast<to=10>(one)  s = Add(a, b)  y = Sub(s, x) }", np.float16(2048), 1.0, 0.0),
        ("{ c = Less(one, big)  n = Abs(x)  y = Where(c, x, n) }", np.float32(-0.0), 0.0, -0.0),
    ],
    ids=["half rounding", "sign of zero"],
)
def test_the_fine_print_of_exact(graph, x, as_written, by_specification):
    kind = "float16" if x.dtype == np.float16 else "float"
    before = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18]>
        g ({kind}[1] x) => ({kind}[1] y) <float big = {{2048}}, float one = {{1}}> {graph}""")
    answers = [float(run(model, {"x": x[None]})[0][0]) for model in (before, simplify(before, "--exact"))]
    assert repr(answers) == repr([as_written, by_specification])
