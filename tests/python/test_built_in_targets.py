"""The built-in targets: what they answer, and what they advise when a model cannot be converted."""

import json
import re
import shlex

import onnx
import pytest
from command_support import parse, reals
from support import ROOT, operations

NAMES = ["onnxruntime", "openvino", "opencv4", "opencv5", "tract"]


def detector():
    return parse(
        """g (float[n,3] x) => (int64[2,?] y) <float zero = {0}>
        { m = MatMul(x, W)  scores = Tanh(m)  found = Greater(scores, zero)  y = NonZero(found) }""",
        W=reals(3, 2),
    )


@pytest.mark.parametrize("name", NAMES)
def test_without_out_it_answers_and_writes_nothing(shop, name):
    shop.save(parse("g (float[2,3] x) => (float[2,3] y) { y = Relu(x) }"))
    before = set(shop.folder.iterdir())
    done = shop.run("in.onnx", "--target", name)
    assert done.returncode == 0, done.stderr
    assert f"{name} has all that the result needs" in done.stdout
    assert set(shop.folder.iterdir()) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_target_that_is_shown_reads_back_the_same(shop, name):
    shown = shop.run("--show-target", name).stdout
    (shop.folder / "t.json").write_text(shown)
    assert json.loads(shop.run("--show-target", "t.json").stdout) == json.loads(shown)


def test_the_cut_that_is_advised_works(shop):
    shop.save(detector())
    done = shop.run("in.onnx", "--target", "opencv4")
    assert done.returncode == 1
    assert "NonZero (y): the target has no NonZero" in done.stderr
    advice = shlex.split(re.search(r"keeps 3 of 4 nodes: (.*)", done.stderr)[1])
    assert advice == ["--outputs", "found"]
    assert operations(shop.simplify("--target=opencv4", *advice)) == ["MatMul", "Tanh", "Greater"]


def test_a_cut_names_only_values_that_the_file_has(shop):
    """The last value before the NonZero is made by a lowering, so the cut comes one node earlier."""
    shop.save(
        parse("""g (float[4] x) => (int64[1,?] y)
        { a = Tanh(x)  b = Exp(a)  c = Sin(b)  f = Cast<to=9>(c)  g = And(f, f)  y = NonZero(g) }""")
    )
    advice = shlex.split(re.search(r"nodes: (.*)", shop.fail(1, "--target=opencv4"))[1])
    assert "NonZero" not in operations(shop.simplify("--target=opencv4", *advice))


def test_the_input_that_decides_a_branch_is_named(shop):
    shop.save(
        parse("""g (float[2,2] x, bool mode) => (float[2,2] y)
        { y = If<then_branch = a () => (float[2,2] t) { t = Relu(x) },
                 else_branch = b () => (float[2,2] e) { e = Neg(x) }>(mode) }""")
    )
    target = {"version": 1, "operators": ["Relu", "Neg"]}
    (shop.folder / "t.json").write_text(json.dumps(target))
    assert "a pin may help: --set-input mode=VALUE" in shop.fail(1, "--target=t.json")
    assert operations(shop.simplify("--target=t.json", "--set-input", "mode=1")) == ["Relu"]


@pytest.mark.parametrize("tolerated", [True, False])
def test_a_tolerated_operator_stays_with_a_warning(shop, tolerated):
    shop.save(detector())
    target = {"version": 1, "forbidden_operators": ["NonZero"], "tolerated_operators": ["NonZero"] * tolerated}
    (shop.folder / "t.json").write_text(json.dumps(target))
    done = shop.run("in.onnx", "--target=t.json")
    assert done.returncode == (0 if tolerated else 1)
    assert ("may refuse the result, or get its NonZero wrong" in done.stdout) == tolerated


@pytest.mark.parametrize(("most", "result"), [(13, 13), (21, 18)])
def test_only_a_newer_opset_is_converted(shop, most, result):
    model = detector()
    model.opset_import[0].version = 18
    shop.save(model)
    (shop.folder / "t.json").write_text(json.dumps({"version": 1, "max_opset": most}))
    assert shop.simplify("--target=t.json").opset_import[0].version == result


@pytest.mark.parametrize(
    ("name", "result"), [("onnxruntime", ["HardSigmoid", "Mul"]), ("openvino", ["Add", "Clip", "Mul", "Div"])]
)
def test_a_hard_swish_keeps_the_spelling_that_the_runtime_fuses(shop, name, result):
    model = parse("""g (float[4] x) => (float[4] y) <float zero = {0}, float three = {3}, float six = {6}>
        { a = Add(x, three)  c = Clip(a, zero, six)  m = Mul(x, c)  y = Div(m, six) }""")
    model.opset_import[0].version = 11
    shop.save(model)
    assert operations(shop.simplify("--target", name)) == result


@pytest.mark.parametrize(
    ("flags", "apart"),
    [("--target=opencv4", False), ("--target=opencv5", True), ("--target=opencv4 --save-as-external-data", True)],
)
def test_opencv4_gets_its_weights_in_the_model(shop, flags, apart):
    model = parse("g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, W) }", W=reals(64, 64))
    onnx.save(model, shop.folder / "in.onnx", save_as_external_data=True, location="in.onnx.data")
    assert shop.run("in.onnx", "out.onnx", *flags.split()).returncode == 0
    weight = onnx.load(shop.folder / "out.onnx", load_external_data=False).graph.initializer[0]
    assert bool(weight.external_data) == (shop.folder / "out.onnx.data").exists() == apart


def test_the_example_accelerator_takes_a_model_with_a_mask(shop):
    shop.save(
        parse(
            """g (int64[1,4] ids, int64[1,4] mask) => (float[1,4,4] y) <float zero = {0}, float never = {-inf}>
            { e = Gather(W, ids)  m = Cast<to=9>(mask)  b = Where(m, zero, never)  s = Add(e, b)  y = Softmax(s) }""",
            W=reals(5, 4),
        )
    )
    path = ROOT / "examples" / "accelerator.json"
    result = shop.simplify(f"--target={path}")
    assert set(operations(result)) <= set(json.loads(path.read_text())["operators"])
    assert {value.type.tensor_type.elem_type for value in result.graph.input} == {6}
