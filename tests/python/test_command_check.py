"""--check and --explain."""

import re

import numpy as np
import pytest
from command_support import MODELS, conv_bn, parse, reals


@pytest.mark.parametrize(
    "name", ["gpt2_past_ts13", "scripted_loop_ts17", "sklearn_pipeline", "vit_functions_ts17", "maskrcnn_ts11"]
)
def test_exported_models_are_checked_unaided(shop, name):
    assert "the check passed" in shop.run(MODELS / name / "model.onnx", "--check").stderr


@pytest.mark.parametrize(
    "flags, said",
    [
        ("3", "batch=2, h=64, w=96: 1 output, 3 runs"),
        ("--model-check --model-check-inputs x:1,3,4,4", "passed: 1 output, 1 run"),
        ("--model-check --model-check-inputs x:x.npy", "passed: 1 output"),
        ("--check 2 --test-input-shape -1,3,4,4 --input-fill arange", "batch=2: 1 output, 2 runs"),
        ("1 --input-data-path x:x.npy", "passed: 1 output"),
        ("--test-input-shape 1,3,4,4", "no --check"),
    ],
)
def test_ways_to_check(shop, flags, said):
    shop.save(conv_bn())
    np.save(shop.folder / "x.npy", reals(1, 3, 2, 2))
    shop.simplify(*flags.split())
    assert said in shop.done.stderr


def test_a_mismatch_names_the_output_and_the_error(shop):
    """In float32, (x + 2^24) - 2^24 is 0 for x in [0, 1], and fusing the two constants leaves x."""
    text = """g (float[1,1,2] x) => (float[1,1,2] y)
        <float[1,1,1] w = {1}, float[1] big = {16777216}, float[1] one = {1}, float[1] zero = {0}>
        { c = Conv(x, w, big) y = BatchNormalization<epsilon = 0.0>(c, one, zero, big, one) }"""
    shop.save(parse(text))
    np.save(shop.folder / "x.npy", np.float32([[[0.25, 0.5]]]))
    error = shop.fail(1, "--check", "--input-data-path", "x.npy", "--report", "r.json", "--depfile", "d")
    assert "the output y differs in 2 of 2 elements, by up to 0.5 (0.5 instead of 0 at 1)" in error
    assert "by up to 1 " in shop.fail(1, "--check", "--input-fill", "ones")
    for flags in ["--exact"], ["--input-fill", "zeros"], ["--check-atol", "1"]:
        shop.simplify("--check", *flags)


def test_tolerances(shop):
    shop.save(conv_bn())
    assert "differs" in shop.fail(1, "--check", "--check-rtol", "0", "--check-atol", "0")
    shop.simplify("--check", "--check-rtol", "1e-3", "--check-atol", "0")


def test_nan_equals_nan(shop):
    shop.save(parse("g (float[9] x) => (float[9] y) { n = Neg(x) y = Sqrt(n) }"))
    shop.simplify("--check")
    assert "passed" in shop.done.stderr


@pytest.mark.parametrize(
    "body, message",
    [
        ("y = custom.Op(x)", "the custom.Op node y: the operator is not known"),
        ("y = RandomUniformLike(x)", "it is random"),
        ("s = Constant<value_ints = [1001]>() y = Reshape(x, s)", "with n=2: the Reshape node y"),
    ],
)
def test_a_check_that_cannot_run_fails(shop, body, message):
    shop.save(parse(f"g (float[n] x) => (float[?] y) {{ {body} }}"))
    assert message in shop.fail(1, "--check")


def test_the_checks_inputs_must_fit(shop):
    shop.save(parse("g (float[n,2] a, float[n,2] b) => (float[n,2] y) { y = Add(a, b) }"))
    shop.simplify("--check", "--test-input-shape", "a:9,2")
    assert "gives float[9,3]" in shop.fail(2, "--check", "--test-input-shape", "a:9,3")
    assert "n both 9 and 8" in shop.fail(2, "--check", "--test-input-shape", "a:9,2", "b:8,2")


def explanation(shop, *flags):
    done = shop.run(*flags, "-q")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_shape_nodes_are_traced_to_dimensions_that_free_them(shop):
    source = MODELS / "swin_ts17" / "model.onnx"
    assert len(explanation(shop, source, "--explain").splitlines()) < 15
    text = explanation(shop, source, "--explain", "Shape")
    assert "the dimension height (axis 2 of the input image)" in text
    advice = re.search("try: (.*)", text)[1].replace("=N", "=128").split()
    assert explanation(shop, source, *advice, "--explain", "Shape") == "No Shape is left.\n"


@pytest.mark.parametrize(
    "inputs, body, said, unsaid",
    [
        ("float[n,m] x", "y = Shape<start = 1>(x)", "try: --dim m=N\n", "dimension n"),
        ("float[?,3] x", "y = Shape(x)", "try: --input-shape x:N,3", "--dim"),
        (
            "float[n] x",
            "z = NonZero(x) y = Shape(z)",
            "from NonZero, whose shape depends on data (first at z)",
            "--dim",
        ),
        ("float[2] x", "z = custom.Op(x) y = Shape(z)", "from Op, for which no shape is inferred", "--dim"),
        ("float[2] x", "y = custom.Op(x)", "the operator is not known", "try"),
        ("int64[2] x", "y = Neg(x)", "Nothing is left to fold", "stayed"),
        (
            "int64[1] x",
            "a = Constant<value_int = 1>() b = Constant<value_int = 400000>() r = Range(a, b, a) y = Gather(r, x)",
            "would grow the file\n  1 Range; the first is r\n  try: --fold-all",
            "--dim",
        ),
    ],
)
def test_causes(shop, inputs, body, said, unsaid):
    shop.save(parse(f"g ({inputs}) => (int64[?] y) {{ {body} }}"))
    text = explanation(shop, "in.onnx", "--explain")
    assert said in text and unsaid not in text
    if "--fold-all" in said:
        assert "Nothing is left" in explanation(shop, "in.onnx", "--explain", "--fold-all")


def test_requirements(shop):
    shop.save(parse("g (float[4] x) => (int64[1,?] y) { y = NonZero(x) }"))
    assert "from NonZero, whose shape depends on data" in shop.fail(1, "--require-static", "-q")
    error = shop.fail(1, "--forbid-op", "Shape,NonZero", "com.example.Thing")
    assert "the data of the input x" in error and error.endswith("--forbid-op failed: 1 NonZero stayed\n")
