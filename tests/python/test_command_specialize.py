"""Pinning and cutting."""

import numpy as np
import onnx
import pytest
from command_support import MODELS, conv_bn, parse, reals, shapes
from support import assert_agree, operations, run


@pytest.mark.parametrize(
    "words, shape",
    [
        (["--overwrite-input-shape", "1,3,8,6"], [1, 3, 8, 6]),
        (["--input-shapes", "x:1x3x8x6"], [1, 3, 8, 6]),
        (["--input-shape", "Nx3x8x6"], ["N", 3, 8, 6]),
        (["--input-shape", "x:1,", "3,", "8,", "6"], [1, 3, 8, 6]),
        (["--input-shape", "x: (1, 3, 8, 6)"], [1, 3, 8, 6]),
        (["--input-shape", "x:1", "3", "-1", "6"], [1, 3, "h", 6]),
        (["--input-shape", "x:{N,3,*,none};"], ["N", 3, "h", "w"]),
        (["--dim", "batch=1;h=8;w=6"], [1, 3, 8, 6]),
        (["--input-shape=x=1,3,8,6"], [1, 3, 8, 6]),
        (["--input-shape", "x[1,3,8,6]"], [1, 3, 8, 6]),
        (["--override-input-shapes", "x:[n,3,max2,6]"], ["n", 3, "max2", 6]),
        (["--input-shape", "-1,3,8,6"], ["batch", 3, 8, 6]),
        (["--input-shape", "1,3,8,6", "--dynamic-input-shape", "--check"], ["batch", 3, "h", "w"]),
        (["--dim", "batch=1", "h=8", "w=6"], [1, 3, 8, 6]),
        (["--dim", "batch=1,h=8", "--dim", "w", "=", "6"], [1, 3, 8, 6]),
        (["--dim", "h=8", "--input-shape", "2,3,-1,-1"], [2, 3, 8, "w"]),
    ],
)
def test_shapes_as_people_type_them(shop, words, shape):
    shop.save(conv_bn())
    after = shop.simplify(*words)
    assert shapes(after.graph.input) == {"x": shape}
    assert [size for size in shapes(after.graph.output)["y"] if isinstance(size, int)] == [
        4 if size == 3 else size for size in shape if isinstance(size, int)
    ]
    onnx.checker.check_model(after, full_check=True)


@pytest.mark.parametrize("words", [["x:0:2,3", "a::b:1,3"], ["x:0:2x3,a::b:1x3"], ["x:0:2,3 a::b:1,3"]])
def test_names_with_colons(shop, words):
    shop.save(parse('g (float[7,3] "x:0", float[7,3] "a::b") => (float[7,3] y) { y = Add("x:0", "a::b") }'))
    after = shop.simplify("--input-shape", *words)
    assert shapes([*after.graph.input, *after.graph.output]) == {"x:0": [2, 3], "a::b": [1, 3], "y": [2, 3]}
    assert "name the input" in shop.fail(2, "--input-shape", "2,3")


def test_an_opened_dimension_is_not_stored_as_a_number(shop):
    shop.save(parse("g (float[1,3] x) => (float[1,3] y) { y = Relu(x) }"))
    after = shop.simplify("--input-shape", "x:-1,3")
    assert shapes([*after.graph.input, *after.graph.output]) == {"x": [None, 3], "y": [None, 3]}


def test_a_size_of_zero_gets_a_notice(shop):
    shop.save(parse("g (float[n,m] x) => (float[n,m] y) { y = Relu(x) }"))
    assert shapes(shop.simplify("--overwrite-input-shape", "0,-1", "--check").graph.input) == {"x": [0, "m"]}
    assert shop.done.stderr.count("0 is a size") == 1


def test_a_name_that_is_a_sum(shop):
    text = 'g (float[past] a, float[seq] b, float["past + 2*seq"] m) => (float[?,5] y) { y = custom.Op(a, b, m) }'
    shop.save(parse(text))
    after = shop.simplify("--dim", "past=0", "seq=4")
    assert shapes([*after.graph.input, *after.graph.output]) == {"a": [0], "b": [4], "m": [8], "y": [None, 5]}


def test_distinct_dims(shop):
    shop.save(parse("g (float[n] a, float[n] b) => (int64[1] y) { p = Shape(a) q = Shape(b) y = Sub(p, q) }"))
    assert operations(shop.simplify()) == []
    assert run(shop.simplify("--distinct-dims"), {"a": reals(5), "b": reals(3)})[0] == [2]


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--dim bacth=1", "did you mean batch?"),
        ("--dim seq=1", "it has batch, h, w"),
        ("--dim batch", "NAME=N"),
        ("--dim batch=-1", "NAME=N"),
        ("--dim batch=1 batch=2", "both 1 and 2"),
        ("--input-shape X:1,3,8,8", "did you mean x?"),
        ("--input-shape x:3,8,8", "float[batch,3,h,w]"),
        ("--input-shape x:1,3,8.5,8", '"8.5"'),
        ("--input-shape x:1,8,8,3", "the Conv node c gets float[1,8,8,3]"),
        ("--input-shape x 1,3,8,8", 'takes NAME:SHAPE, not "x" alone'),
        ("--input-shape x:1,3,8,8 2,3,8,8", "given twice"),
        ("--unused-output ,", 'no output ","'),
        ("--outputs C", "did you mean c"),
        ("--keep something", "--list-values"),
        ("--unused-output y", "no output"),
        ("--unused-output c", 'no output "c"'),
        ("--inputs W", "also need x"),
        ("--set-input x=1", "pin its shape"),
        ("--set-input x", "NAME=VALUE"),
    ],
)
def test_what_the_model_cannot_take(shop, flags, message):
    shop.save(conv_bn())
    assert message in shop.fail(2, *flags.split())


BRANCHING = """g (float[2] x, float[2] past, bool[1] use_cache) => (float[2] y) {
    y = If(use_cache) <then_branch = t () => (float[2] a) { a = Add(x, past) },
                       else_branch = e () => (float[2] b) { b = Exp(x) }> }"""


def test_setting_an_input_removes_its_branch(shop):
    shop.save(parse(BRANCHING))
    assert "--set-input use_cache=VALUE" in shop.fail(1, "--forbid-op", "If")
    after = shop.simplify("--set-input", "use_cache=False", "--check", "--forbid-op", "If")
    assert (operations(after), list(shapes(after.graph.input))) == (["Exp"], ["x"])
    assert operations(shop.simplify("--set-input", "use_cache=1")) == ["Add"]
    assert 'cannot hold "2"' in shop.fail(2, "--set-input", "use_cache=2")
    assert "inside the node" in shop.fail(2, "--outputs", "a")


def value_set(shop, declared, text):
    shop.save(parse(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}"))
    return run(shop.simplify("--set-input", f"x={text}"))[0]


@pytest.mark.parametrize(
    "declared, text, expected",
    [
        ("int64", "9007199254740993", np.int64(9007199254740993)),
        ("int32[2]", "1.6e4", np.int32([16000, 16000])),
        ("float[n,2]", "[[1, -2.5], [1e-3, -inf]]", np.float32([[1, -2.5], [1e-3, -np.inf]])),
        ("float[1]", "1.e2", np.float32([100])),
        ("string[1]", "en/us", np.array(["en/us"], object)),
        ("string[1]", " a, b=c, ", np.array([" a, b=c, "], object)),
    ],
)
def test_values_on_the_command_line(shop, declared, text, expected):
    actual = value_set(shop, declared, text)
    assert (actual.dtype, actual.tolist()) == (expected.dtype, expected.tolist())


BLOCK = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "declared, array",
    [
        ("float[a,b,c]", np.float32(BLOCK)),
        ("float[a,b,c]", np.asfortranarray(BLOCK / 4)),
        ("float[a,b,c]", BLOCK.astype(">f2")),
        ("int64[2,3,4]", (-BLOCK).astype(">i2")),
        ("bool[a,b,c]", BLOCK > 5),
        ("int64", np.int32(-7)),
        ("float[n,2]", np.zeros((0, 2))),
        ("string[3]", np.array(["", "é€", "😀 ok"])),
    ],
)
def test_values_in_files(shop, declared, array):
    np.save(shop.folder / "a=b:c.npy", array)
    assert value_set(shop, declared, "a=b:c.npy").tolist() == array.tolist()


def test_files_that_do_not_fit(shop):
    shop.save(parse("g (int32[2] x) => (int32[2] y) { y = Neg(x) }"))
    for array, message in (
        (np.int32([1, 2, 3]), "gives int32[3]"),
        ([0.5, 1], "cannot hold"),
        ([1 << 40, 1], "cannot hold"),
    ):
        np.save(shop.folder / "x.npy", array)
        assert message in shop.fail(2, "--set-input", "x=x.npy")
    whole = (shop.folder / "x.npy").read_bytes()
    for size in 0, 11, 40, len(whole) - 1:
        (shop.folder / "x.npy").write_bytes(whole[:size])
        assert "x.npy is" in shop.fail(2, "--set-input", "x=x.npy")
    np.savez(shop.folder / "x.npz", x=[1, 2])
    assert "archive" in shop.fail(2, "--set-input", "x=x.npz")
    assert "missing.npy" in shop.fail(1, "--set-input", "x=missing.npy")


CHAIN = """g (float[n,4] x, float[n,2] other, float[1] unread) => (float[n,2] y, float[n,2] z) {
    [first] "onnx::Exp_7" = Exp(x)  a, b = Split<axis = 1>("onnx::Exp_7")  i = Identity(a)
    s = Sin(i)  y = Add(s, b)  z = Cos(other) }"""


def test_cutting(shop):
    shop.save(parse(CHAIN))
    x, a = reals(3, 4), reals(3, 2)
    after = shop.simplify("--outputs", "s:fp32", "onnx::Exp_7", "--check")
    assert list(shapes(after.graph.output).items()) == [("s", ["n", 2]), ("onnx::Exp_7", ["n", 4])]
    assert_agree([np.sin(np.exp(x[:, :2])), np.exp(x)], run(after, {"x": x}))

    after = shop.simplify("--inputs", "a,x", "--outputs", "y", "--check")
    assert list(shapes(after.graph.input).items()) == [("a", ["n", 2]), ("x", ["n", 4])]
    assert_agree([np.sin(a) + np.exp(x[:, 2:])], run(after, {"a": a, "x": x}))
    onnx.checker.check_model(after, full_check=True)

    for pin in ["--dim", "n=3"], ["--input-shapes", "x:3,4"], ["--input-shapes", "a:3,2"]:
        after = shop.simplify("--inputs", "a", "--outputs", "s", *pin)
        assert shapes([*after.graph.input, *after.graph.output]) == {"a": [3, 2], "s": [3, 2]}
    assert "its output onnx::Exp_7" in shop.fail(2, "--outputs", "first")


def test_dropping_and_keeping(shop):
    shop.save(parse(CHAIN))
    after = shop.simplify("--unused-output", "z")
    assert "Cos" not in operations(after) and list(shapes(after.graph.input)) == ["x", "other", "unread"]
    assert list(shapes(shop.simplify("--drop-unused-inputs").graph.input)) == ["x", "other"]
    shop.save(conv_bn())
    after = shop.simplify("--keep", "c", "i", "--check")
    assert {"c", "i"} <= {name for node in after.graph.node for name in node.output}
    assert list(shapes(after.graph.output)) == ["y"]


def test_a_suffix_only_supplies_a_missing_type(shop):
    shop.save(parse("g (float[2] x) => (float[2] y) { r = Relu(x) c = custom.Op(r) y = Exp(c) }"))
    assert "c:fp32" in shop.fail(2, "--outputs", "c")
    after = shop.simplify("--outputs", "c:int32", "r:fp16")
    assert [port.type.tensor_type.elem_type for port in after.graph.output] == [onnx.TensorProto.INT32, 1]
    assert "r stays float[2]" in shop.done.stderr


def test_a_decoder_becomes_static(shop):
    source = MODELS / "llama_past_ts17" / "model.onnx"
    assert "try: --dim total=N past=N" in shop.fail(1, "--dim", "batch=1", "seq=4", "--require-static", source=source)
    feed = dict(np.load(source.parent / "inputs_0.npz"))
    (batch, seq), total = feed["input_ids"].shape, feed["attention_mask"].shape[1]
    dims = f"batch={batch} seq={seq} total={total} past={total - seq}".split()
    after = shop.simplify("--dim", *dims, "--require-static", "--forbid-op", "Shape", "Range", "Size", source=source)
    assert_agree(run(source, feed), run(after, feed))


def test_a_detector_loses_its_post_processing(shop):
    source, name = MODELS / "maskrcnn_ts11" / "model.onnx", "/model/rpn/head/cls_logits/Conv_output_0"
    after = shop.simplify("--outputs", name, source=source)
    assert "NonMaxSuppression" not in operations(after)
    onnx.checker.check_model(after, full_check=True)
    before, feed = onnx.load(source), dict(np.load(source.parent / "inputs_0.npz"))
    before.graph.output.add(name=name)
    assert_agree(run(before, feed)[-1:], run(after, feed))


TWO_INPUTS = "g (float[2] x, float[2] z) => (float[2] y) { t1 = Neg(x) t2 = Add(t1, z) u = Exp(t2) y = Sqrt(u) }"


@pytest.mark.parametrize("flags", [["x=z", "z=x", "y=u"], ["x=z,z=x", "y:u"]])
def test_rename_swaps_names_and_takes_one_from_within(shop, flags):
    shop.save(parse(TWO_INPUTS))
    after = shop.simplify("--check", "--input-shape", "x:2", "--rename", *flags)
    onnx.checker.check_model(after, full_check=True)
    assert [port.name for port in [*after.graph.input, *after.graph.output]] == ["z", "x", "u"]
    first, second = np.float32([1, 2]), np.float32([3, 5])
    np.testing.assert_allclose(run(after, {"z": first, "x": second})[0], np.exp((second - first) / 2), rtol=1e-6)


def test_rename_an_input_that_is_an_output_too(shop):
    shop.save(parse("g (float[2] x) => (float[2] x, float[2] y) { y = Neg(x) }"))
    after = shop.simplify("--rename", "x=image")
    assert [port.name for port in [*after.graph.input, *after.graph.output]] == ["image", "image", "y"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["x=z"], "both x and z"),
        (["t1=a"], "no input or output"),
        (["x"], "OLD=NEW"),
        (["x="], "OLD=NEW"),
        (["x=a", "x=b"], "twice"),
        (["y=u", "--keep", "u"], "the name u"),
    ],
)
def test_rename_refuses(shop, flags, message):
    shop.save(parse(TWO_INPUTS))
    assert message in shop.fail(2, "--rename", *flags)


def test_a_star_stands_for_any_text(shop):
    shop.save(parse(TWO_INPUTS))
    assert [port.name for port in shop.simplify("--outputs", "y", "t*").graph.output] == ["y", "t1", "t2"]
    assert "no value" in shop.fail(2, "--outputs", "v*")


def test_a_star_is_itself_in_a_name_that_has_it(shop):
    model = parse(TWO_INPUTS)
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "t*"
    shop.save(model)
    assert [port.name for port in shop.simplify("--outputs", "t*").graph.output] == ["t*"]
