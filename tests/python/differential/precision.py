"""Converts a random graph to another precision. Its values are far from a network's, so only validity is judged."""

import numpy as np
import onnx
from onnx import TensorProto
from support import session

from .judge import Fault, complaint_of_checker, runs_of, simplified

CONVERSIONS = (
    ["--dtype=fp16"],
    ["--dtype=fp16", "--exact"],
    ["--dtype=fp16", "--keep-io-types"],
    ["--dtype=fp32"],
    ["--dtype=bf16"],
)
NUMPY_TYPES = {TensorProto.FLOAT: np.float32, TensorProto.FLOAT16: np.float16}


def feed_for(model, feed):
    types = {value.name: NUMPY_TYPES.get(value.type.tensor_type.elem_type) for value in model.graph.input}
    with np.errstate(over="ignore"):
        return {
            name: array.astype(types[name]) if types[name] else array for name, array in feed.items() if name in types
        }


def conversion_for(seed):
    return CONVERSIONS[seed % len(CONVERSIONS)]


def judge_precision(trial, flags):
    if "--dtype=bf16" in flags and trial.model.opset_import[0].version < 13:
        return
    data, fired = simplified(trial.bytes, flags)
    trial.fired.update(fired)
    judge_validity(trial, onnx.ModelProto.FromString(data), flags)


def judge_validity(trial, model, flags):
    """The result passes the checker, loads in a plain and a default session, and runs."""
    complaint = complaint_of_checker(model)
    if complaint and not any(complaint_of_checker(data) for data in (trial.bytes, trial.whole) if data):
        raise Fault("the checker refuses it", flags, complaint)
    if "--dtype=bf16" in flags:  # ONNX Runtime has few kernels for it
        return
    try:
        session(model)
        if any(run.optimized is not None for run in trial.runs):
            session(model, optimized=True)
    except Exception as error:
        raise Fault("it does not load", flags, error) from None
    if not runs_of(model, [feed_for(model, run.feed) for run in trial.runs]):
        raise Fault("it does not run", flags)
