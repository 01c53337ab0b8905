"""--explain, and the requirements that print its trace."""

import re

import numpy as np
import pytest
from command_support import MODELS, parse, reals
from support import operations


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
    assert "1 ai.onnx.NonZero stayed" in shop.fail(1, "--forbid-op", "ai.onnx.NonZero")


@pytest.mark.parametrize(
    "body",
    [
        "y = Exp(x) z = Exp(x)",
        "y = Exp(x) z = If(c) <then_branch = t () => (float[2] a) { a = Identity(x) }, "
        "else_branch = e () => (float[2] b) { b = Sin(x) }>",
    ],
)
def test_an_identity_that_only_carries_a_name_counts(shop, body):
    shop.save(parse(f"g (float[2] x, bool c) => (float[2] y, float[2] z) {{ {body} }}"))
    assert operations(shop.simplify()).count("Identity") == 1
    assert operations(shop.simplify("--forbid-op", "Identity")).count("Cast") == 1
    error = shop.fail(1, "--forbid-op", "Identity", "Cast", "Concat")
    assert "to carry its name" in error and error.endswith("1 Identity stayed\n")
    assert explanation(shop, "in.onnx", "--explain", "Identity").startswith("1 node stayed: an output")
    assert "Identity" not in operations(shop.simplify("--forbid-op", "Identity", "--unused-output", "z"))


ROOT_OF_W = "t = Sqrt(w)", {"w": reals(64, 64)}
TILED = "t = Tile(w, n)", {"w": reals(1), "n": np.int64([1000])}


@pytest.mark.parametrize(
    "model, flags, advice, better",
    [
        (ROOT_OF_W, "--size-threshold 1K", "a larger --size-threshold", "--size-threshold 1M"),
        (TILED, "--no-large-tensor", "a larger --no-large-tensor", "--no-large-tensor 1M"),
        (("t = Tile(w, n)", {"w": reals(1), "n": np.int64([400000])}), "", "--fold-all", "--fold-all"),
        (("t = Cast<to = 1>(w)", {"w": np.float16(reals(64, 64))}), "", "--fold-all", "--fold-all"),
        (("t = DequantizeLinear(w, s)", {"w": np.int8([1, 2]), "s": np.float32(2)}), "", "--fold-all", "--fold-all"),
        (
            ("t = Resize(w, , s)", {"w": reals(10), "s": np.float32([0.7])}),
            "",
            "--fold-all, which follows the specification",
            "--fold-all",
        ),
        (ROOT_OF_W, "--skip-constant-folding", "leave out --skip-constant-folding", ""),
        (ROOT_OF_W, "--stop-after 0", "leave out --stop-after", ""),
        (ROOT_OF_W, "--initializers-as-non-constants", "(leave out --initializers-as-non-constants)", ""),
        (("s = Shape(x) t = Cast<to = 1>(s)", {}), "--skip-shape-inference", "(leave out --skip-shape-inference)", ""),
    ],
)
def test_following_the_advice_frees_the_node(shop, model, flags, advice, better):
    body, weights = model
    shop.save(parse(f"g (int64[1] x) => (float[] y) {{ {body} y = Gather(t, x) }}", **weights))
    assert len(operations(shop.simplify("--explain", *flags.split()))) > 1
    assert re.findall("try: (.*)", shop.done.stdout) == [advice]
    assert operations(shop.simplify(*better.split())) == ["Gather"]


def test_results_over_the_budget_are_one_group_whatever_their_sizes(shop):
    text = "g (int64[1] x) => (int64[1] y, int64[1] z) { a = Range(o, m, o) b = Range(o, n, o) %s }"
    limits = {"o": np.int64(1), "m": np.int64(1 << 32), "n": np.int64(1 << 33)}
    shop.save(parse(text % "y = Gather(a, x) z = Gather(b, x)", **limits))
    text = explanation(shop, "in.onnx", "--explain")
    assert text.startswith("2 nodes stayed: it is over the budget for") and "try" not in text
