"""Seeded random nodes, held against ONNX Runtime. ONNXFOLD_ROUNDS multiplies their number."""

import os
import random

from one_operator import check_inference, folded, model_of
from onnxruntime.capi import onnxruntime_pybind11_state as runtime
from support import assert_agree, run

ROUNDS = int(os.environ.get("ONNXFOLD_ROUNDS", "1"))
REFUSALS = (runtime.Fail, runtime.InvalidArgument, runtime.NotImplemented, runtime.RuntimeException)


def check_random(draw, count, *, share=1.0, tolerance=None):
    """`draw(rng)` gives an operator, its inputs and its description.

    Whatever is folded or inferred agrees with the runtime, which must run most cases. At least `share` of those fold.
    """
    ran, left = 0, []
    for seed in range(count * ROUNDS):
        op, inputs, description = draw(random.Random(seed))
        case = f"seed {seed}: {op} {[getattr(x, 'shape', x) for x in inputs]} {description}"
        actual = folded(op, inputs, **description)
        try:
            expected = run(model_of(op, inputs, **description))
        except REFUSALS:
            continue
        ran += 1
        try:
            check_inference(op, inputs, expected, **description)
            if actual is None:
                left.append(case)
            else:
                assert_agree(expected, actual, tolerance)
        except AssertionError as error:
            raise AssertionError(case) from error
    assert ran >= count * ROUNDS / 2
    assert ran - len(left) >= share * ran, left


def integers(rng, count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def sometimes(rng, value):
    return rng.choice([value, None])


def inferred_shapes(op, inputs, dynamic=(0,), **description):
    """The dimensions recorded for each output, None where open, once they are checked against the runtime."""
    infos = check_inference(op, inputs, run(model_of(op, inputs, **description)), dynamic, **description)
    shapes = [info.type.tensor_type.shape.dim if info else [] for info in infos]
    return [[d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in shape] for shape in shapes]
