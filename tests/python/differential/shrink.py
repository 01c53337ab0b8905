"""Makes a failing case small, and prints it as a text fixture."""

import re

import numpy as np
import onnx
from onnx import helper
from support import graphs_in, walk

from .cases import Case, names_read
from .judge import Fault, Trial, copy_of, runs_of, sizes_in


def fault_of(case, flags):
    trial = Trial(case)
    try:
        if trial.runs:
            trial.judge([flags])
    except Fault as fault:
        return fault
    return None


def keep_only(items, wanted):
    for i in reversed(range(len(items))):
        if not wanted(items[i]):
            del items[i]


def pruned(model, feeds):
    """Without what no output needs."""
    for graph in reversed(list(graphs_in(model.graph))):
        needed = {output.name for output in graph.output}
        for i in reversed(range(len(graph.node))):
            if needed.isdisjoint(graph.node[i].output):
                del graph.node[i]
            else:
                needed |= names_read([graph.node[i]])
        keep_only(graph.initializer, lambda tensor, needed=needed: tensor.name in needed)
    keep_only(model.graph.input, lambda value: value.name in needed)
    called = {node.op_type for node in walk(model.graph.node)}
    keep_only(model.functions, lambda function: function.name in called)
    return Case(model, [{name: array for name, array in feed.items() if name in needed} for feed in feeds])


def with_outputs(case, names):
    model = copy_of(case.model)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return pruned(model, case.feeds)


def bypassed(case, name, source):
    model = copy_of(case.model)
    for node in walk(model.graph.node):
        node.input[:] = [source if read == name else read for read in node.input]
    return pruned(model, case.feeds)


def cut_at(case, name):
    """With an input in the place of a value."""
    runs = runs_of(with_outputs(case, [name]).model, with_outputs(case, [name]).feeds)
    arrays = [run.outputs[0] for run in runs]
    if len(runs) < len(case.feeds) or len({getattr(array, "ndim", None) for array in arrays}) != 1:
        return case
    if not isinstance(arrays[0], np.ndarray):
        return case
    sizes = [sizes_in(case.model, feed) for feed in case.feeds]
    symbols = {tuple(run[symbol] for run in sizes): symbol for symbol in sizes[0]}
    columns = zip(*(array.shape for array in arrays), strict=True)
    shape = [column[0] if len(set(column)) == 1 else symbols.get(column) for column in columns]
    model, kind = copy_of(case.model), helper.np_dtype_to_tensor_dtype(arrays[0].dtype)
    model.graph.input.append(helper.make_tensor_value_info(f"{name}_", kind, shape))
    feeds = [{**feed, f"{name}_": array} for feed, array in zip(case.feeds, arrays, strict=True)]
    return bypassed(Case(model, feeds), name, f"{name}_")


def smaller_cases(case):
    graph = case.model.graph
    outputs, values = [output.name for output in graph.output], [node.output[0] for node in graph.node]
    yield with_outputs(case, outputs)
    yield from (with_outputs(case, [name]) for name in values)
    yield from (
        with_outputs(case, [name for name in outputs if name != gone])
        for gone in outputs[: len(outputs) * (len(outputs) > 1)]
    )
    yield from (cut_at(case, name) for name in reversed(values) if name not in outputs)
    for node in walk(graph.node):
        yield from (bypassed(case, node.output[0], source) for source in node.input[:2] if source)


def weight_of(case):
    return len(list(walk(case.model.graph.node))) + len(case.model.graph.output)


def shrink(case, fault):
    """A smaller case with the same kind of fault, and that fault."""
    names = {value.name for value in case.model.graph.input}
    case = Case(case.model, [run.feed for run in Trial(case).runs if run.feed.keys() == names])
    while True:
        for smaller in smaller_cases(case):
            found = weight_of(smaller) < weight_of(case) and fault_of(smaller, fault.flags)
            if found and found.kind == fault.kind:
                case, fault = smaller, found
                break
        else:
            return case, fault


def as_fixture(name, case, fault):
    model = Trial(case).model
    lines = [f"== {name}", f"# {' '.join(str(fault).split())[:400]}", f"opset {model.opset_import[0].version}"]
    lines += [f"flags {' '.join(fault.flags)}"] if fault.flags else []
    if fault.feed:
        given = {name: array.tolist() for name, array in fault.feed.items() if 0 < array.size <= 6}
        pairs = {**sizes_in(model, fault.feed), **given}.items()
        lines.append(
            "feed "
            + " ".join(
                f"{key}={value}".replace(" ", "").lower() if key in given else f"{key}={value}" for key, value in pairs
            )
        )
    text = onnx.printer.to_text(model)
    text = re.sub(r"\n\s*", "  ", text[text.index("(", text.index(">")) :])
    return "\n".join([*lines, text, "-- unchanged"])
