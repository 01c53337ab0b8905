"""What the library knows of a model: the types and shapes of its values, and the report of a run."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from ctypes import POINTER, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any, NamedTuple

from ._models import source_of
from ._native import Job, Row, library, optimize
from ._options import library_options

if TYPE_CHECKING:
    from ._models import Model

REPORT_VERSION = 1
SECTIONS = {"operator": "operators", "rule": "rules"}
KINDS = ("unknown", "tensor", "sequence", "optional", "other")


class Value(NamedTuple):
    """Of a sequence or an optional, the type and shape are those of each item."""

    type: int  # a number of onnx.TensorProto.DataType; 0 if it is not known
    shape: tuple[int | str | None, ...] | None  # a number, a formula such as "past + seq", or None if not known
    kind: str  # "tensor", "sequence", "optional", "other" or "unknown"


def items(name: str, holder: Any) -> Iterator[Any]:
    count, item = (getattr(library(), f"onnxfold_{name}{suffix}") for suffix in ("_count", ""))
    return (item(holder, index) for index in range(count(holder)))


def length_of(value: Any, axis: int) -> int | str | None:
    length: int = library().onnxfold_value_dim(value, axis)
    formula: bytes | None = library().onnxfold_value_dim_name(value, axis)
    return length if length >= 0 else formula.decode(errors="surrogateescape") if formula else None


def describe_value(value: Any) -> Value:
    c = library()
    tensor = c.onnxfold_value_item(value) or value
    rank = c.onnxfold_value_rank(tensor)
    shape = tuple(length_of(tensor, axis) for axis in range(rank)) if rank >= 0 else None
    return Value(c.onnxfold_value_type(tensor), shape, KINDS[c.onnxfold_value_kind(value)])


def values_of(job: Job) -> dict[str, Value]:
    graph = c_void_p()
    job.check(library().onnxfold_model_graph(job.model, graph))
    results = [value for node in items("graph_node", graph) for value in items("node_output", node) if value]
    return {
        library().onnxfold_value_name(value).decode(errors="surrogateescape"): describe_value(value)
        for value in [*items("graph_input", graph), *items("graph_constant", graph), *results]
    }


def inspect(model: Model, **options: Any) -> dict[str, Value]:
    """The type and shape of each input, weight and result of the main graph, by name. Nothing is simplified.

    `options` are those of `slim`, such as dims={"batch": 1}.
    """
    with tempfile.TemporaryDirectory(prefix="onnxfold-") as folder:
        given = library_options({"stop_after": 0, "allow_missing_data": True, **options}, folder, lenient=False)
        return optimize(source_of(model, folder), given, values_of)


def report_of(job: Job) -> dict[str, Any]:
    """As the command's --report writes it."""
    rows, count = POINTER(Row)(), c_size_t()
    job.check(library().onnxfold_model_rows(job.model, rows, count))
    version = library().onnxfold_version().decode()
    report: dict[str, Any] = {"version": REPORT_VERSION, "onnxfold": version, "operators": {}, "rules": {}}
    for row in rows[: count.value]:
        section, name = row.section.decode(), row.name.decode()
        entries = report if section == "total" else report.setdefault(SECTIONS.get(section, section), {})
        is_one_number = section == "rule" or (section, name) == ("total", "milliseconds")
        entries[name] = row.after if is_one_number else {"before": row.before, "after": row.after}
    return report
