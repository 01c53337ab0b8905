"""Pins and cuts a case in Python, to judge the flags that do so, and to shrink it."""

import numpy as np
import onnx
from onnx import helper
from support import graphs_in, walk

from .cases import Case, names_read
from .excuses import UNDEFINED, rings
from .judge import FETCHED, LEVELS, RECORD_ALL, Trial, copy_of, names_of, runs_of, simplified, sizes_in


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


def with_input(case, name):
    """As cut_at, but the input has the value's own name."""
    cut = cut_at(case, name)
    if f"{name}_" not in names_of(cut.model.graph.input) or name in names_read(cut.model.graph.node):
        return Case(case.model, [])
    next(value for value in cut.model.graph.input if value.name == f"{name}_").name = name
    return bypassed(Case(cut.model, [{**feed, name: feed[f"{name}_"]} for feed in cut.feeds]), f"{name}_", name)


def values_of(flags, key):
    return [flag.partition("=")[2] for flag in flags if flag.startswith(f"--{key}=")]


def trial_for(case, flags, kind=Trial):
    """The trial of what the flags make of the case. It has no runs if they name something that the case lacks."""
    whole = kind(case)
    pins, outputs, inputs = (values_of(flags, key) for key in ("dim", "outputs", "inputs"))
    if not whole.runs or not (pins or outputs or inputs):
        return whole
    feeds = [run.feed for run in whole.runs if set(pins) <= set(pins_of(case, run.feed))]
    if inputs:  # the node that makes a run undefined may be cut off
        feeds = [feed for feed in feeds if not rings(case.model, feed, UNDEFINED)]
    case = Case(case.model, feeds if set(outputs + inputs) <= names_in(case) else [])
    if outputs and case.feeds:
        case = with_outputs(case, outputs)
    if inputs and case.feeds:
        case = with_input(case, inputs[0])
    if inputs and set(names_of(case.model.graph.input)) != set(inputs):
        case = Case(case.model, [])
    return kind(case, whole.bytes)


def pins_of(case, feed):
    return [f"{name}={size}" for name, size in sizes_in(case.model, feed).items()]


def names_in(case):
    return {*names_of(case.model.graph.input), *(name for node in case.model.graph.node for name in node.output)}


def places_to_cut(trial):
    """The values whose type and rank onnxfold knows, as a cut needs."""
    untouched = onnx.ModelProto.FromString(simplified(trial.bytes, ["--stop-after=0"])[0])
    types = {value.name: value.type.tensor_type for value in untouched.graph.value_info}
    names = names_in(trial.case)
    return [
        name for name, kind in types.items() if name in names and kind.HasField("shape") and kind.elem_type in FETCHED
    ]


def random_flags(rng, trial):
    """A level, with some pins, or a cut, or both."""
    case, flags = trial.case, list(rng.choice([*LEVELS, [RECORD_ALL]]))
    pins = pins_of(case, rng.choice(trial.runs).feed)
    if pins and rng.random() < 0.8:
        flags += [f"--dim={pin}" for pin in rng.sample(pins, rng.choice([1, len(pins)]))]
        if rng.random() < 0.7:
            return flags
    inner = places_to_cut(trial)
    if not inner:
        return flags
    name = rng.choice(inner)
    if rng.random() < 0.5:
        return [*flags, f"--outputs={name}"]
    needed = names_of(with_input(Case(case.model, [run.feed for run in trial.runs]), name).model.graph.input)
    if name not in needed:
        return flags
    return [*flags, *(f"--inputs={each}" for each in reversed(needed))]
