"""Seeded arrays, and checks for what ONNX Runtime cannot run."""

import ml_dtypes
import numpy as np
from one_operator import folded, model_of
from onnx.reference import ReferenceEvaluator
from support import assert_agree

REALS = [np.float32, np.float16, np.float64]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
SPECIALS = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 0.5, 2.5, -1.5])
BFLOAT16 = ml_dtypes.bfloat16


def sample(shape, dtype=np.float32, seed=0):
    """Reals near zero, or integers over the type's whole range."""
    rng = np.random.default_rng([seed, *shape])
    if np.issubdtype(dtype, np.integer):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return np.asarray(rng.random(shape) < 0.5 if dtype is bool else rng.normal(0, 2, shape)).astype(dtype)


def check_values(op, inputs, expected, flags=(), **description):
    actual = folded(op, inputs, flags, **description)
    assert actual is not None, f"{op} was not folded"
    assert_agree(expected, actual)


def check_reference(op, inputs, flags=(), **description):
    """The node folds to what ONNX's reference implementation computes."""
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model_of(op, inputs, **description)).run(None, {})
    check_values(op, inputs, expected, flags, **description)


def check_disputed(op, inputs, expected, **description):
    """The node stays by default, and folds as the specification says under --fold-all."""
    assert folded(op, inputs, **description) is None
    check_values(op, inputs, expected, ["--fold-all"], **description)


def check_declines(op, inputs, **description):
    assert folded(op, inputs, ["--fold-all"], **description) is None
