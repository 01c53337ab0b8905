"""--check."""

import numpy as np
import onnx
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


def test_a_mask_that_fills_most_of_an_output_hides_no_mismatch(shop):
    """The same rounding as above, beside elements that are masked."""
    text = """g (float[1,1,8] x) => (float[1,1,8] y)
        <float[1,1,1] w = {1}, float[1] big = {16777216}, float[1] one = {1}, float[1] zero = {0}, float low = {-1e9},
         bool[8] seen = {1, 1, 0, 0, 0, 0, 0, 0}>
        { c = Conv(x, w, big) n = BatchNormalization<epsilon = 0.0>(c, one, zero, big, one) y = Where(seen, n, low) }"""
    shop.save(parse(text))
    np.save(shop.folder / "x.npy", np.full([1, 1, 8], 2.5, np.float32))
    assert "differs in 2 of 8 elements" in shop.fail(1, "--check", "--input-data-path", "x.npy")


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


def test_sequences_and_optionals_are_made_up(shop):
    text = """g (seq(float[n,2]) s, optional(float[2]) o) => (float[?,2] y, seq(float[n,2]) z) {
        all = ConcatFromSequence<axis = 0>(s)  b = OptionalGetElement(o)  y = Add(all, b)  z = SequenceErase(s) }"""
    shop.save(parse(text))
    shop.simplify("--check", "2")
    assert "passed with n=2: 2 outputs" in shop.done.stderr


def test_a_mismatch_shows_through_a_sequence(shop):
    text = """g (seq(float[]) s) => (float[1,1,2] y)
        <int64 last = {-1}, float[1,1,1] w = {1}, float[1] big = {16777216}, float[1] one = {1}, float[1] zero = {0}> {
        item = SequenceAt(s, last)  x = Reshape(item, shape)  c = Conv(x, w, big)
        y = BatchNormalization<epsilon = 0.0>(c, one, zero, big, one) }"""
    shop.save(parse(text, shape=np.int64([1, 1, 2])))
    assert "give it with --test-input-shape" in shop.fail(1, "--check")
    assert "differs in 2 of 2" in shop.fail(1, "--check", "--test-input-shape", "s:2")
    shop.simplify("--check", "--test-input-shape", "s:2", "--exact")


def test_a_model_over_1_gib_is_checked_without_being_written(shop):
    """The table is a hole in a file, and only its shape is read."""
    model = parse(
        """g (float[n,2] x) => (seq(map(int64, float[])) y, int64[2] size) {
            size = Shape(table)  t = Transpose(w)  scores = MatMul(x, t)
            y = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8]>(scores) }""",
        w=reals(2, 2),
    )
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    rows = (1 << 27) + 1
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows, 2])
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table")
    shop.save(model)
    with open(shop.folder / "table", "wb") as file:
        file.truncate(rows * 8)
    done = shop.run("in.onnx", "out.onnx", "--check", "2", "--verify-ir")
    assert "the check passed" in done.stderr
    nodes = onnx.load(shop.folder / "out.onnx").graph.node
    assert [(node.op_type, node.output) for node in nodes] == [("MatMul", ["scores"]), ("ZipMap", ["y"])]


def branching(inputs, condition, then="p = Exp(x)"):
    return parse(f"""g (float[N] x, {inputs}) => (float[N] y) <int64 high = {{16000}}, float big = {{100}}> {{
        {condition}
        [fork] y = If(c) <then_branch = a () => (float[N] p) {{ {then} }},
                          else_branch = b () => (float[N] q) {{ q = Neg(x) }}> }}""")


@pytest.mark.parametrize(
    "inputs, condition, steer",
    [
        ("int64 rate", "c = Equal(rate, high)", "rate=16000"),
        ("int32[1] rate", "wide = Cast<to=7>(rate) c = Greater(wide, high)", "rate=16001"),
        ("bool c", "", "c=0"),
    ],
)
def test_a_branch_that_an_input_decides_is_reached(shop, inputs, condition, steer):
    shop.save(branching(inputs, condition))
    shop.simplify("--check")
    assert steer in shop.done.stderr and "never ran" not in shop.done.stderr


@pytest.mark.parametrize(
    "condition, then",
    [("sum = ReduceSum(x) c = Greater(sum, big)", "p = Exp(x)"), ("c = Equal(rate, high)", "p = Gather(x, rate)")],
)
def test_a_branch_that_never_ran_is_named(shop, condition, then):
    shop.save(branching("int64[1] rate", condition, then))
    shop.simplify("--check")
    assert "the check passed" in shop.done.stderr and "never ran the then branch of fork;" in shop.done.stderr


def test_a_mismatch_in_a_rare_branch_is_found(shop):
    """In float32, (x + 2^24) - 2^24 is 0 for x in [0, 1), and fusing the two constants leaves x."""
    text = """g (float[1,1,2] x, int64 rate) => (float[1,1,2] y)
        <float[1,1,1] w = {1}, float[1] big = {16777216}, float[1] one = {1}, float[1] zero = {0}, int64 high = {16000}>
        { c = Equal(rate, high) y = If(c) <else_branch = b () => (float[1,1,2] q) { q = Neg(x) }, then_branch = a () =>
          (float[1,1,2] p) { t = Conv(x, w, big) p = BatchNormalization<epsilon = 0.0>(t, one, zero, big, one) }> }"""
    shop.save(parse(text))
    assert "the check failed with rate=16000" in shop.fail(1, "--check")
