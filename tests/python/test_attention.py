"""Attention in its many spellings, fused and compared with the original in ONNX Runtime."""

import random

import numpy as np
import onnx
import onnx.parser
import pytest
from support import assert_agree, assert_right_in_default_session, command, operations, run, simplify

HEADS, SIZE = 4, 6


class Block:
    """One spelling, as ONNX text. Keys are S long, or T with cross-attention, and follow a cache that is P long."""

    def __init__(self, rng):
        self.rng, self.lines, self.inputs, self.outputs = rng, [], {}, []
        self.half = rng.random() < 0.25
        self.type, self.lowest = ("float16", "-65504.0") if self.half else ("float", "-3.4028235e38")
        self.shared = rng.choice([HEADS, HEADS, 2, 1])
        self.cached, self.crossed = rng.choice([(False, False), (False, False), (True, False), (False, True)])
        self.keys = "T" if self.crossed else "S"
        self.scaled = rng.choice(["q", "k", "both", "transposed", "scores", "masked", None])
        self.outputs.append(f"{self.type}[B,S,{HEADS * SIZE}] y")
        self.lines.append(f"y = Identity({self.attend()})")

    def op(self, kind, *inputs):
        self.lines.append(f"t{len(self.lines)} = {kind}({', '.join(inputs)})")
        return f"t{len(self.lines) - 1}"

    def ints(self, *numbers):
        return self.op(f"Constant<value_ints={list(numbers)}>")

    def real(self, text):
        return self.op(f"Cast<to={10 if self.half else 1}>", self.op(f"Constant<value=float {{{text}}}>"))

    def input(self, name, *dims, kind=None):
        self.inputs[name] = (kind or self.type, dims)
        return name

    def scale(self, x, *places):
        return self.op(self.rng.choice(["Mul", "Div"]), x, self.real("0.75")) if self.scaled in places else x

    def heads(self, name, length, count):
        apart = self.op("Reshape", self.input(name, "B", length, count * SIZE), self.ints(0, 0, count, SIZE))
        return self.op("Transpose<perm=[0,2,1,3]>", apart)

    def shared_heads(self, name):
        x = self.heads(name, self.keys, self.shared)
        if self.cached:
            x = self.op("Concat<axis=2>", self.input(f"past_{name}", "B", self.shared, "P", SIZE), x)
            self.outputs.append(f"{self.type}[B,{self.shared},?,{SIZE}] {x}")
        if self.shared != 2:
            return x
        twice = self.op("Expand", self.op("Unsqueeze", x, self.ints(2)), self.ints(1, 1, 2, 1, 1))
        return self.op("Reshape", twice, self.ints(0, HEADS, -1, SIZE))

    def mask(self, scores):
        keys = "L" if self.cached else self.keys
        shape = self.rng.choice([("B", 1, 1, keys), ("B", 1, "S", keys), ("S", keys), (HEADS, "S", keys), (keys,)])
        low = self.real(self.rng.choice([self.lowest, "-inf"]))
        kind = self.rng.choice(["none", "added", "chosen", "filled", "product", "bias"])
        if kind == "none":
            return scores
        if kind == "added":
            return self.op("Add", self.input("mask", *shape), scores)
        if kind == "bias":
            scores = self.op("Add", scores, self.input("bias", 1, HEADS, "S", keys))
        seen = self.input("seen", *shape, kind="bool")
        if kind == "product":
            hidden = self.op("Sub", self.real("1.0"), self.op(f"Cast<to={10 if self.half else 1}>", seen))
            return self.op("Add", scores, self.op("Mul", hidden, self.real(self.lowest)))
        if kind == "filled":
            return self.op("Where", seen, scores, self.real("-inf") if self.half else low)
        return self.op("Add", scores, self.op("Where", seen, self.real("0.0"), low))

    def attend(self):
        q = self.scale(self.heads("q", "S", HEADS), "q", "both")
        k = self.op("Transpose<perm=[0,1,3,2]>", self.scale(self.shared_heads("k"), "k"))
        v = self.shared_heads("v")
        scores = self.scale(self.op("MatMul", q, self.scale(k, "transposed", "both")), "scores")
        scores = self.scale(self.mask(scores), "masked")
        if self.half and self.rng.random() < 0.5:
            weights = self.op("Cast<to=10>", self.op("Softmax", self.op("Cast<to=1>", scores)))
        else:
            weights = self.op("Softmax<axis=3>", scores)
        if self.rng.random() < 0.5:
            weights = self.op("Where", self.op("IsNaN", weights), self.real("0.0"), weights)
        rows = self.op("Transpose<perm=[0,2,1,3]>", self.op("MatMul", weights, v))
        return self.op("Reshape", rows, self.ints(0, 0, HEADS * SIZE))

    def model(self):
        inputs = ", ".join(f"{kind}[{','.join(map(str, dims))}] {name}" for name, (kind, dims) in self.inputs.items())
        graph = f"g ({inputs}) => ({', '.join(self.outputs)}) {{ {' '.join(self.lines)} }}"
        return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {graph}')

    def feed(self, arrays, hidden_share, **sizes):
        sizes["L"] = sizes["P"] + sizes["S"]
        feed = {}
        for name, (kind, dims) in self.inputs.items():
            shape = [sizes.get(dim, dim) for dim in dims]
            seen = arrays.random(shape) >= hidden_share
            data = arrays.standard_normal(shape)
            if name == "mask":
                data = np.where(seen, data, arrays.choice([-np.inf, float(self.lowest)], shape))
            feed[name] = seen if kind == "bool" else data.astype(np.float16 if self.half else np.float32)
        return feed


@pytest.mark.parametrize("seed", range(80))
def test_a_fused_block_agrees_even_in_hidden_rows_and_with_an_empty_cache(seed):
    rng, arrays = random.Random(seed), np.random.default_rng(seed)
    block = Block(rng)
    before = block.model()
    after = simplify(before, "--target-opset", rng.choice([23, 23, 24, 25, 27]))
    onnx.checker.check_model(after, full_check=True)
    assert "Attention" in operations(after), onnx.printer.to_text(after.graph)
    assert not {"Softmax", "MatMul", "Transpose"} & set(operations(after)), onnx.printer.to_text(after.graph)
    feeds = [
        block.feed(arrays, 0.3, B=2, S=3, T=5, P=2),
        block.feed(arrays, 0.7, B=3, S=2, T=1, P=0),
        block.feed(arrays, 1.0, B=1, S=1, T=4, P=3),
        block.feed(arrays, 1.0, B=2, S=4, T=2, P=0),
    ]
    for feed in feeds:
        assert_agree(run(before, feed), run(after, feed))
    assert_right_in_default_session(before, after, feeds)


@pytest.mark.parametrize(
    ("flags", "fused", "warned"),
    [
        ([], False, False),
        (["--target-opset", 23], True, True),
        (["--target-opset", 23, "--dim", "B=2", "S=3"], True, False),
        (["--target-opset", 22], False, False),
        (["--target-opset", 23, "--exact"], False, False),
        (["--target-opset", 23, "--forbid-op", "Attention"], False, False),
    ],
)
def test_it_is_fused_on_request_with_a_notice_if_a_length_may_be_zero(flags, fused, warned, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 11, opset_import: ["": 23]>
        g (float[B,2,S,4] x) => (float[B,2,S,4] y)
        { k = Transpose<perm=[0,1,3,2]>(x)  s = MatMul(x, k)  p = Softmax(s)  y = MatMul(p, x) }""")
    onnx.save(model, tmp_path / "in.onnx")
    done = command(tmp_path / "in.onnx", tmp_path / "out.onnx", "--verbose", *flags)
    assert ("Attention" in operations(onnx.load(tmp_path / "out.onnx"))) == fused
    assert ("fuse-attention: " in done.stdout + done.stderr) == fused
    assert ("refuses an empty batch" in done.stderr) == warned


def test_converting_down_to_the_kernel_gets_the_notice_too(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 11, opset_import: ["": 25]>
        g (float[B,2,3,4] x) => (float[B,2,3,4] y) { y = Attention(x, x, x) }""")
    onnx.save(model, tmp_path / "in.onnx")
    assert "--forbid-op Attention" in command(tmp_path / "in.onnx", tmp_path / "out.onnx", "--target-opset", 24).stderr
    feed = {"x": np.zeros((0, 2, 3, 4), np.float32)}
    assert_agree(run(model, feed), run(simplify(model, "--target-opset", 24, "--forbid-op", "Attention"), feed))
