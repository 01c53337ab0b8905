"""Judges a case under flags drawn together: pins, a cut, an opset, a precision and a target."""

import re

import onnx

from .conversions import HAS_NO_EQUAL, NEWEST, OLDEST, TARGETS, ConversionTrial
from .cuts import random_flags, trial_for
from .judge import Fault
from .library import Refusal, simplify
from .precision import judge_validity

PRECISIONS = (["--dtype=fp16"], ["--dtype=fp16", "--keep-io-types"], ["--dtype=fp32"])
DOES_NOT_FIT = re.compile(f"{HAS_NO_EQUAL.pattern}|needs an opset|the target has no")


def is_combination(flags):
    return len(flags) > 1 and flags[0].startswith("--target=")


def random_combination(rng, trial):
    flags = [f"--target={rng.choice([*TARGETS, 'default', 'default'])}", *random_flags(rng, trial), "--threads=1"]
    flags += [f"--target-opset={rng.randint(OLDEST, NEWEST)}"] * (rng.random() < 0.7)
    return flags + rng.choice([*PRECISIONS, [], [], []])


class CombinedTrial(ConversionTrial):
    def judge_runs(self, levels):
        for flags in levels:
            notices = []
            try:
                data, fired = simplify(self.whole or self.bytes, flags, notices)
            except Refusal as refusal:
                if DOES_NOT_FIT.search(str(refusal)):
                    continue
                raise Fault("it is refused", flags, refusal) from None
            self.fired.update(fired)
            self.warned_of_empty = any(b"refuses an empty batch" in notice for notice in notices)
            if any(b"has no kernel" in notice for notice in notices):
                continue
            if any(flag.startswith("--dtype") for flag in flags):
                self.judge_converted(onnx.ModelProto.FromString(data), flags)
            else:
                self.judge_outcomes(self.load_and_run(data, flags), [flag for flag in flags if flag != "--exact"])

    def judge_converted(self, model, flags):
        if not (self.warned_of_empty and any(array.size == 0 for run in self.runs for array in run.feed.values())):
            judge_validity(self, model, flags)

    def keeps_inputs(self, inputs, flags):
        return super().keeps_inputs(inputs, flags[:1])


def judge_combination(case, flags):
    """Returns what fired."""
    trial = trial_for(case, flags, CombinedTrial)
    if trial.runs:
        trial.judge([flags])
    return trial.fired
