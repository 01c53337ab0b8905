"""Files that are refused, and models that would grow without end."""

import onnx
import pytest
from file_support import FOLD, SIDE, external, field, ints, lay, model, with_graph, with_weight
from onnx import TensorProto
from support import operations


def nested(messages):
    """The graph is the first, its input the second, and then types and sequences take turns."""
    inner = b""
    for level in range(messages, 2, -1):
        inner = field(2 if level == 3 else 1 if level % 2 else 4, inner)
    return with_graph(field(11, field(1, b"x") + inner) + field(12, field(1, b"x")))


BAD = {
    "it is empty": lambda: b"",
    "truncated": lambda: model().SerializeToString()[:30_000],
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12345\n",
    "HTML": lambda: b"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n",
    "PyTorch checkpoint": lambda: b"PK\x03\x04\x00\x00\x08\x08" + bytes(18),
    "a directory": lambda: {"in.onnx/model.onnx": b""},
    "cycle": lambda: model("u = Add(t, x) t = Neg(u)"),
    "ghost": lambda: model("t = Add(x, ghost)"),
    "twice": lambda: model("t = Neg(x) t = Abs(x)"),
    "holds a NUL": lambda: model("t = Neg(x) cut = Abs(x)").SerializeToString().replace(b"cut", b"t\0u"),
    "holds 100 bytes": lambda: with_weight([SIDE, SIDE], raw_data=bytes(100)),
    "holds 4999 values": lambda: with_weight([5000], data_type=TensorProto.INT8, int32_data=[-1] * 4999),
    "holds 5001 values": lambda: with_weight([5000], data_type=TensorProto.FLOAT16, int32_data=[0x3C00] * 5001),
    "in the middle of a value": lambda: (
        with_weight([5000], data_type=TensorProto.INT8, int32_data=[1] * 4999 + [77])
        .SerializeToString()
        .replace(b"\x01\x01\x01M", b"\x01\x01\x01\x80")
    ),
    "too large": lambda: with_weight([1 << 32, 1 << 32]),
    "negative": lambda: with_weight([-2, -2], raw_data=bytes(16)),
    "nested more than 100 deep": lambda: nested(101),
    "calls itself": lambda: model("t = local.F0(x)", calls=["v = local.F1(u)", "v = local.F0(u)"]),
    "No such file": lambda: {"in.onnx": external()["in.onnx"]},
    "past the end": lambda: external(offset=8),
    "runs past": lambda: external(offset=(1 << 63) - 30_000),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_line_with_its_cause(shop, cause):
    lay(shop.folder, BAD[cause]())
    error = shop.fail(1)
    assert error.count("\n") == 1 and "in.onnx" in error and cause in error


@pytest.mark.parametrize("location", ["{folder}/other/w", "../other/w", "link"])
def test_external_data_outside_the_folder(shop, location):
    lay(shop.folder, {"other/w": external()["weights"], "in/link": "../other/w"})
    lay(shop.folder, {"in/in.onnx": external(location.replace("{folder}", str(shop.folder)))["in.onnx"]})
    assert ("absolute" if "{" in location else "outside") in shop.fail(1, source="in/in.onnx")


def test_100_nested_messages_are_read(shop):
    lay(shop.folder, nested(100))
    assert shop.run("in.onnx", "out.onnx").returncode == 0


def test_2_gib_need_external_data(shop):
    with open(shop.folder / "in.onnx", "wb") as file:
        file.truncate(1 << 31)
    assert "2 GiB" in shop.run("in.onnx", "out.onnx").stderr
    giant = with_weight(
        [1 << 29], data_location=TensorProto.EXTERNAL, external_data=[{"key": "location", "value": "w"}]
    )
    giant.graph.output.add(name="a")
    (shop.folder / "in.onnx").rename(shop.folder / "w")
    lay(shop.folder, giant)
    done = shop.run("in.onnx", "-")
    assert (done.returncode, done.stdout) == (1, "") and "2 GiB" in done.stderr


HUGE = f"s = {ints('1000000, 1000000')} k = Constant<value = int64[1,1] {{3}}>()"
COUNT = f"n = Constant<value_int = {10**12}>() i = Constant<value_int = 1>() k = Cast<to = 9>(i)"
BODY = "b (int64 j, bool go, int64 e) => (bool on, int64 sum) { on = Identity(go) sum = Add(e, i) }"
DOUBLING = "".join(f"v{i + 1} = Concat<axis = 0>(v{i}, v{i}) " for i in range(40))
SQUARING = "".join(f"v{i + 1} = Mul(v{i}, v{i}) " for i in range(60))
BOMBS = {
    "ConstantOfShape": f"{HUGE} z = ConstantOfShape<value = int64[1] {{3}}>(s)",
    "Expand": f"{HUGE} z = Expand(k, s)",
    "Tile": f"{HUGE} z = Tile(k, s)",
    "Range": f"{COUNT} z = Range(i, n, i)",
    "Loop": f"{COUNT} z = Loop<body = {BODY}>(n, k, i)",
    "Neg": f"v0 = {ints('1, 2')} {DOUBLING} z = Neg(v40)",
    "Mul": f"v0 = Shape(d) {SQUARING} z = Neg(v60)",
    "Div": f"n = {ints(7)} m = {ints(0)} z = Div(n, m)",
    "Mod": f"n = {ints(7)} m = {ints(0)} z = Mod(n, m)",
    "F40": "z = local.F40(x)",
}


@pytest.mark.parametrize("stays", BOMBS)
def test_a_bomb_stays_and_the_rest_is_folded(shop, stays):
    calls = ["v = Sin(u)", *(f"h = local.F{i}(u) v = local.F{i}(h)" for i in range(40))]
    before = model(f"{FOLD} {BOMBS[stays]}", z="float[]" if stays == "F40" else "int64[]", calls=calls)
    shop.save(before)
    after = shop.simplify()
    assert stays in operations(after) and "Transpose" not in operations(after)
    assert after.ByteSize() <= before.ByteSize() + (2 << 20)


@pytest.mark.parametrize("count, folded", [(1000, True), (3000, False)])
def test_a_sequence_is_followed_within_a_budget(shop, count, folded):
    steps = "".join(f"q{i + 1} = SequenceInsert(q{i}, x) " for i in range(count))
    body = f"q0 = SequenceEmpty() {steps} y = SequenceLength(q{count})"
    shop.save(
        onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> g (float[N,4] x) => (int64 y) {{ {body} }}')
    )
    done = shop.run("in.onnx", "out.onnx", "--explain")
    assert ("budget for long sequences" not in done.stdout + done.stderr) == folded
    assert (not operations(onnx.load(shop.folder / "out.onnx"))) == folded
