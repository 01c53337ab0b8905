"""Makes a failing case small, and prints it as a text fixture."""

import re

import onnx
from support import walk

from .cases import Case
from .combinations import CombinedTrial, is_combination
from .conversions import ConversionTrial, is_conversion
from .cuts import bypassed, cut_at, trial_for, with_outputs
from .judge import Fault, Trial, sizes_in
from .precision import CONVERSIONS, judge_precision


def fault_of(case, flags):
    kind = CombinedTrial if is_combination(flags) else ConversionTrial if any(map(is_conversion, flags)) else Trial
    trial = trial_for(case, flags, kind)
    try:
        if trial.runs and flags in CONVERSIONS:
            judge_precision(trial, flags)
        elif trial.runs:
            trial.judge([flags])
    except Fault as fault:
        return fault
    return None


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
