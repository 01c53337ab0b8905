"""Compares two models in ONNX Runtime, which shares no code with onnxfold."""

from __future__ import annotations

import importlib.util
import itertools
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import ArgumentError, CheckError, FileError
from ._half import BFLOAT16, Widened, differ_in_precision
from ._models import source_of

if TYPE_CHECKING:
    from ._models import Model

NO_NAMES = (None, "", "None", "?", "-1")
HALF_TOLERANCE = 0.02  # of an output's largest magnitude, as in --check
SMALLEST_MASK = 8192
NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "object"}


def attempt(what: str, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:  # ONNX Runtime's errors have no other base in common
        raise CheckError(f"ONNX Runtime cannot {what}: {error}") from error


def open_session(model: Model, role: str, folder: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    source = source_of(model, folder)
    if isinstance(source, str) and not os.path.isfile(source):
        raise FileError(f"there is no file {source}")
    return attempt(f"load the {role}", onnxruntime.InferenceSession, source, options, ["CPUExecutionProvider"])


def load_proto(model: Model, role: str, folder: str, weights: bool = True) -> Any:
    import onnx

    source = source_of(model, folder)
    if isinstance(source, str) and not os.path.isfile(source):
        raise FileError(f"there is no file {source}")
    if isinstance(source, str):
        return attempt(f"load the {role}", onnx.load, source, "protobuf", weights)
    return attempt(f"load the {role}", onnx.load_from_string, source)


def widen_if_converted(before: Model, after: Model, folder: str) -> tuple[Widened, Widened] | None:
    """None if both have the same precision, which ONNX Runtime then treats alike."""
    if not importlib.util.find_spec("onnx"):
        return None
    original, result = (
        load_proto(before, "original", folder, weights=False),
        load_proto(after, "result", folder, weights=False),
    )
    if not differ_in_precision(original, result):
        return None
    return Widened(load_proto(before, "original", folder)), Widened(load_proto(after, "result", folder))


def choose_shapes(
    before: Any, after: Any, given: Mapping[str, Sequence[int]], dims: Mapping[str, int], first_size: int
) -> dict[str, list[int]]:
    """What is given, else what either model fixes, else another size for each open dimension."""
    pinned = {**{entry.name: entry.shape for entry in after.get_inputs()}, **given}
    sizes = dict(dims)
    for entry in before.get_inputs():
        for dim, size in zip(entry.shape, pinned.get(entry.name, ())):
            if isinstance(dim, str) and isinstance(size, int):
                sizes.setdefault(dim, size)
    unused = itertools.count(first_size)

    def size_of(dim: Any) -> int:
        if isinstance(dim, int) and dim >= 0:
            return dim
        return next(unused) if dim in NO_NAMES or isinstance(dim, int) else sizes.setdefault(dim, next(unused))

    return {entry.name: [*map(size_of, pinned.get(entry.name, entry.shape))] for entry in before.get_inputs()}


def random_input(entry: Any, shape: Sequence[int], generator: Any) -> Any:
    import numpy

    element = entry.type.removeprefix("tensor(").removesuffix(")")
    try:
        dtype = numpy.dtype(NUMPY_NAMES.get(element, element))
    except (TypeError, ValueError, SyntaxError):
        raise ArgumentError(f"cannot make up {entry.name}, a {entry.type}: give it in `input_data`") from None
    # Integers are most often indices or masks, for which 0 and 1 are safe.
    values = numpy.asarray(generator.uniform(-1, 1, shape) if dtype.kind == "f" else generator.integers(0, 2, shape))
    return (values.astype(str) if dtype.kind == "O" else values).astype(dtype)


def unmasked_magnitude(values: Any) -> float:
    """The largest magnitude, but for a mask: elements that are very negative, and far from all the others."""
    masked, others = -values[values <= -SMALLEST_MASK], abs(values[values > -SMALLEST_MASK])
    largest = others.max(initial=0)
    return float(largest if (masked >= 16 * largest).all() else abs(values).max())


def difference(expected: Any, actual: Any, rtol: float | None, atol: float | None, drift: float = 0) -> str | None:
    import numpy

    if isinstance(expected, dict):
        if not isinstance(actual, dict) or expected.keys() != actual.keys():
            return "its keys differ"
        expected, actual = numpy.array([*expected.values()]), numpy.array([actual[key] for key in expected])
    if isinstance(expected, list):
        if not isinstance(actual, list) or len(expected) != len(actual):
            return "its length differs"
        return next(filter(None, (difference(*pair, rtol, atol, drift) for pair in zip(expected, actual))), None)
    expected, actual = numpy.asarray(expected), numpy.asarray(actual)
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"{expected.dtype}{[*expected.shape]} became {actual.dtype}{[*actual.shape]}"
    if expected.dtype.kind == "f":
        narrow = expected.dtype.itemsize <= 2
        rtol = (1e-2 if narrow else 1e-4) if rtol is None else rtol
        atol = (1e-3 if narrow else 1e-5) if atol is None else atol
        want = expected.astype("float64")
        finite = numpy.where(numpy.isfinite(want), want, 0)
        allowed = numpy.maximum(atol, drift * numpy.maximum(abs(finite), unmasked_magnitude(finite)))
        wrong = ~numpy.isclose(actual.astype("float64"), want, rtol, allowed, equal_nan=True)
    else:
        wrong = numpy.asarray(expected != actual)
    if not wrong.any():
        return None
    return (
        f"{wrong.sum()} of {wrong.size} elements differ; the first was {expected[wrong][0]} and is {actual[wrong][0]}"
    )


def overflow_in(result: Widened, feed: dict[str, Any]) -> str:
    if not result.rounded:
        return ""
    with tempfile.TemporaryDirectory(prefix="onnxfold-") as folder:
        node = result.first_overflow(open_session(result.probe(), "result", folder).run(None, feed))
    return f"; the first node to overflow is the {node}" if node else ""


def verify(
    before: Model,
    after: Model,
    *,
    runs: int = 3,
    input_data: Mapping[str, Any] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> bool:
    """Returns True if each output of `after` agrees with that of `before` on `runs` sets of seeded random inputs.

    Raises CheckError if one differs or a model cannot be run. `input_data`, `input_shapes` and `dims` replace what
    would be made up. The tolerances default to 1e-4 and 1e-5, and for float16 to 1e-2 and 1e-3.

    If the precision was converted, every half value is rounded as hardware would, and an output may move by 2% of its
    largest magnitude (8% in bfloat16). That needs the package onnx.
    """
    if not importlib.util.find_spec("onnxruntime"):
        raise ModuleNotFoundError("verify needs ONNX Runtime: pip install 'onnxfold[verify]'", name="onnxruntime")
    if runs < 1:
        raise ArgumentError("runs must be at least 1")
    import numpy

    given = {name: numpy.asarray(x) if numpy.isscalar(x) else x for name, x in (input_data or {}).items()}
    shapes = {**(input_shapes or {}), **{name: x.shape for name, x in given.items() if hasattr(x, "shape")}}
    generator = numpy.random.default_rng(0)
    with tempfile.TemporaryDirectory(prefix="onnxfold-") as folder:
        widened = widen_if_converted(before, after, folder)
        original = open_session(widened[0].model if widened else before, "original", folder)
        result = open_session(widened[1].model if widened else after, "result", folder)
    drift = 0.0
    if widened and rtol is None and atol is None:
        drift = HALF_TOLERANCE * (4 if BFLOAT16 in widened[0].halves | widened[1].halves else 1)
    declared = original.get_inputs()
    unknown = {*given, *shapes} - {entry.name for entry in declared}
    unknown |= {*(dims or {})} - {dim for entry in declared for dim in entry.shape}
    if unknown:
        raise ArgumentError(f"the original has no input or dimension named {', '.join(sorted(map(str, unknown)))}")
    read = {entry.name for entry in result.get_inputs()}
    names = [entry.name for entry in result.get_outputs()]
    for run in range(runs):
        chosen = choose_shapes(original, result, shapes, dims or {}, first_size=2 + run)
        feed = {
            e.name: given[e.name] if e.name in given else random_input(e, chosen[e.name], generator) for e in declared
        }
        feed = widened[0].round_feed(feed) if widened else feed
        expected = attempt(f"run the original on {chosen}", original.run, names, feed)
        feed = widened[1].round_feed(feed) if widened else {name: feed[name] for name in feed if name in read}
        actual = attempt("run the result", result.run, names, feed)
        for name, *pair in zip(names, expected, actual):
            if problem := difference(pair[0], pair[1], rtol, atol, drift):
                cause = overflow_in(widened[1], feed) if widened else ""
                raise CheckError(f"output {name}, on inputs of shapes {chosen}: {problem}{cause}")
    return True
