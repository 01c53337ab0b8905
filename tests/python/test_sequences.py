"""Sequences and optionals, built from constants and from run-time values."""

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper
from samples import sample
from support import assert_agree, constant_outputs, run, simplify

X = sample([5, 2])
PAIR = "z = Neg(x) pair = SequenceConstruct(x, z) "

BODIES = [
    PAIR + "y = SequenceAt(pair, last)",
    PAIR + "y = SequenceLength(pair)",
    PAIR + "s = SequenceErase(pair) y = ConcatFromSequence<axis=0>(s)",
    PAIR + "s = SequenceErase(pair, zero) y = ConcatFromSequence<axis=-1, new_axis=1>(s)",
    PAIR + "w = Abs(x) s = SequenceInsert(pair, w, last) y = ConcatFromSequence<axis=1>(s)",
    PAIR + "w = Abs(x) s = SequenceInsert(pair, w, two) y = ConcatFromSequence<axis=0, new_axis=1>(s)",
    "e = SequenceEmpty() s = SequenceInsert(e, x) y = SequenceAt(s, zero)",
    "s = SplitToSequence(x) y = SequenceAt(s, two)",
    "s = SplitToSequence<axis=-1, keepdims=0>(x) y = SequenceAt(s, last)",
    "s = SplitToSequence(x, two) y = SequenceAt(s, last)",
    "s = SplitToSequence<keepdims=0>(x, sizes) y = SequenceAt(s, zero)",
    "o = Optional(x) y = OptionalGetElement(o)",
    "o = Optional<type=float[2]>() y = OptionalHasElement(o)",
    PAIR + "o = Optional(pair) s = OptionalGetElement(o) y = SequenceAt(s, zero)",
]


def model_with(body, constant):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 18]>
        g (float[n,2] x) => (float y)
        <int64 zero = {{0}}, int64 two = {{2}}, int64 last = {{-1}}, int64[2] sizes = {{1, 4}}>
        {{ {body} }}""")
    model.graph.output[0].ClearField("type")
    if constant:
        del model.graph.input[:]
        model.graph.initializer.append(numpy_helper.from_array(X, "x"))
    return model


@pytest.mark.parametrize("body", BODIES)
def test_constant_sequences_fold(body):
    model = model_with(body, constant=True)
    assert_agree(run(model), constant_outputs(simplify(model)))


@pytest.mark.parametrize("body", BODIES)
def test_inferred_shapes_are_true(body):
    model = model_with(body.replace("y =", "v =") + " y = Shape(v)", constant=False)
    assert_agree(run(model, {"x": X}), run(simplify(model), {"x": X}))


def test_an_item_stays_constant_beside_others():
    body = "c = Constant<value_floats=[1.0]>() s = SequenceConstruct(x, c) y = SequenceAt(s, last)"
    assert_agree([np.float32([1])], constant_outputs(simplify(model_with(body, constant=False))))


@pytest.mark.parametrize(
    "body",
    [
        PAIR + "y = SequenceAt(pair, two)",
        "e = SequenceEmpty() s = SequenceErase(e) y = SequenceLength(s)",
        "e = SequenceEmpty() s = SequenceInsert(e, x, last) y = SequenceLength(s)",
        "e = SequenceEmpty<dtype=7>() s = SequenceInsert(e, x) y = SequenceLength(s)",
        "e = SequenceEmpty() y = ConcatFromSequence<axis=0>(e)",
        "s = SplitToSequence(x, zero) y = SequenceLength(s)",
        "s = SplitToSequence<axis=1>(x, sizes) y = SequenceLength(s)",
        "o = Optional<type=float[2]>() y = OptionalGetElement(o)",
    ],
)
def test_failures_are_left_for_run_time(body):
    assert constant_outputs(simplify(model_with(body, constant=True), "--fold-all")) is None
