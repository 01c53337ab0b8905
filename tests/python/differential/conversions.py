"""Judges a case in other opsets: up, down and back, and without one of its operators."""

import re

from support import operations

from .judge import Fault, Trial
from .library import Refusal, simplify

OLDEST, NEWEST = 7, 27
# The opset that has every fused operator, and what those are made of.
FUSING, FUSED_FROM = 24, {"Softmax", "Attention", "Split", "Sigmoid", "Softplus"}
HAS_NO_EQUAL = re.compile("cannot be converted|can be converted|cannot be inlined|--forbid-op failed")


def is_conversion(flag):
    return flag.startswith(("--target-opset=", "--forbid-op="))


def random_conversions(rng, model):
    own = model.opset_import[0].version
    down, up = rng.randint(OLDEST, max(own, OLDEST)), rng.randint(min(own, NEWEST), NEWEST)
    trips = [[down], [up], [rng.choice([down, up]), own]]
    trips = rng.sample(trips, 2) + [[FUSING]] * bool(FUSED_FROM & {*operations(model)})
    forbidding = [f"--target-opset={own}", f"--forbid-op={rng.choice(operations(model) or ['Identity'])}"]
    return [*([f"--target-opset={opset}" for opset in trip] for trip in trips), forbidding]


class ConversionTrial(Trial):
    """A second --target-opset converts the result of the first. A conversion may be refused, with a reason."""

    def judge_runs(self, levels):
        for flags in levels:
            data, notices = self.bytes, []
            try:
                for step in [[flag] for flag in flags] if flags[-1].startswith("--target-opset") else [flags]:
                    data, fired = simplify(data, step, notices)
                    self.fired.update(fired)
            except Refusal as refusal:
                if HAS_NO_EQUAL.search(str(refusal)):
                    continue
                raise Fault("it is refused", flags, refusal) from None
            if not any(b"has no kernel" in notice for notice in notices):
                self.warned_of_empty = any(b"refuses an empty batch" in notice for notice in notices)
                self.judge_outcomes(self.load_and_run(data, flags), flags)

    def problem(self, run, outcome, flags):
        fails = isinstance(outcome, tuple) and outcome[0] == "it does not run"
        if fails and self.warned_of_empty and any(array.size == 0 for array in run.feed.values()):
            return None
        return super().problem(run, outcome, flags)
