"""Judges a case in other opsets, for the built-in targets, and without some of its operators."""

import re

import onnx
from support import operations, walk

from .judge import Fault, Trial, names_of
from .library import Refusal, simplify

OLDEST, NEWEST = 7, 27
# The opset that has every fused operator, and what those are made of.
FUSING, FUSED_FROM = 24, {"Softmax", "Attention", "Split", "Sigmoid", "Softplus"}
TARGETS = ["onnxruntime", "openvino", "opencv4", "opencv5", "tract"]
MOST_FORBIDDEN = 3
HAS_NO_EQUAL = re.compile("cannot be converted|can be converted|cannot be inlined|--forbid-op failed")


def is_conversion(flag):
    return flag.startswith(("--target-opset=", "--forbid-op=", "--target="))


def random_conversions(rng, model):
    own = model.opset_import[0].version
    down, up = rng.randint(OLDEST, max(own, OLDEST)), rng.randint(min(own, NEWEST), NEWEST)
    trips = [[down], [up], [rng.choice([down, up]), own]]
    trips = rng.sample(trips, 2) + [[FUSING]] * bool(FUSED_FROM & {*operations(model)})
    return [*([f"--target-opset={opset}" for opset in trip] for trip in trips), [f"--target={rng.choice(TARGETS)}"]]


def forbiddable(model):
    names = {".".join(filter(None, [node.domain, node.op_type])) for node in walk(model.graph.node)}
    return {name for name in names - {"Constant"} if not name.startswith("local.")}


class ConversionTrial(Trial):
    """A second --target-opset converts the result of the first. A conversion may be refused, with a reason."""

    def judge_runs(self, levels):
        for flags in levels:
            self.result, notices = self.bytes, []
            try:
                for step in [[flag] for flag in flags] if flags[-1].startswith("--target-opset") else [flags]:
                    self.result, fired = simplify(self.result, step, notices)
                    self.fired.update(fired)
            except Refusal as refusal:
                self.result = None
                if HAS_NO_EQUAL.search(str(refusal)):
                    continue
                raise Fault("it is refused", flags, refusal) from None
            if not any(b"has no kernel" in notice for notice in notices):
                self.warned_of_empty = any(b"refuses an empty batch" in notice for notice in notices)
                self.judge_outcomes(self.load_and_run(self.result, flags), flags)

    def forbid_in_turn(self, rng, count):
        """Forbids an operator, and then also one that took its place, so that the dearer lowerings get their turn."""
        opset = f"--target-opset={min(self.model.opset_import[0].version, NEWEST)}"
        own = forbiddable(self.model)
        waiting = [[f"--forbid-op={name}"] for name in sorted(own)]
        # Unsimplified, since a rule would remove an Identity or a CastLike before it is lowered.
        waiting.append(["--skip-optimization", *(flag for (flag,) in waiting)])
        rng.shuffle(waiting)
        while waiting and count and self.runs:
            flags, count = waiting.pop(0), count - 1
            self.judge([[opset, *flags]])
            if self.result and len(flags) < MOST_FORBIDDEN:
                introduced = forbiddable(onnx.ModelProto.FromString(self.result)) - own - {"Identity"}
                waiting += [[*flags, f"--forbid-op={name}"] for name in sorted(introduced)]

    def keeps_inputs(self, inputs, flags):
        """Some targets drop an input that is not read, or name its dimensions."""
        if flags[-1].startswith("--target="):
            return {*names_of(inputs)} <= {*names_of(self.model.graph.input)}
        return super().keeps_inputs(inputs, flags)

    def problem(self, run, outcome, flags):
        fails = isinstance(outcome, tuple) and outcome[0] == "it does not run"
        if fails and self.warned_of_empty and any(array.size == 0 for array in run.feed.values()):
            return None
        return super().problem(run, outcome, flags)


def judge_conversions(case, rng, thorough):
    """Returns what fired. A `thorough` trial is to reach every lowering of the case's operators."""
    trial = ConversionTrial(case)
    trial.judge(random_conversions(rng, case.model))
    if thorough:
        trial.judge([[f"--target-opset={opset}"] for opset in (OLDEST, 9, 11)])
    trial.forbid_in_turn(rng, 16 if thorough else 2)
    return trial.fired
