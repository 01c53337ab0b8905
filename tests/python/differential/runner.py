"""Judges a range of seeds in a child process, which is replaced whenever ONNX Runtime brings it down."""

import collections
import dataclasses
import faulthandler
import multiprocessing
import random
import signal

from conversion_cases import CASES

from .cases import case_of
from .combinations import judge_combination, random_combination
from .conversions import judge_conversions
from .cuts import random_flags, trial_for
from .judge import Fault, Trial, is_pin_or_cut
from .precision import conversion_for, judge_precision
from .shrink import as_fixture, shrink

SECONDS_FOR_A_CASE = 120


@dataclasses.dataclass
class Tally:
    clean: int = 0
    unrunnable: int = 0  # the original fails at every size
    faults: list[str] = dataclasses.field(default_factory=list)
    fired: collections.Counter = dataclasses.field(default_factory=collections.Counter)


def judge_pins_and_cuts(case, flags):
    if any(map(is_pin_or_cut, flags)) and (trial := trial_for(case, flags)).runs:
        trial.judge([flags])


def judge_together(seed, trial):
    trial.fired |= judge_combination(trial.case, random_combination(random.Random(seed), trial))


def judge_in_every_way(seed, trial):
    trial.judge()
    if trial.runs:
        judge_pins_and_cuts(trial.case, random_flags(random.Random(seed), trial))
        judge_precision(trial, conversion_for(seed))
        trial.fired |= judge_conversions(trial.case, random.Random(seed), thorough=-len(CASES) <= seed < 0)
        judge_together(seed, trial)


def judge_seeds(seeds, source, judge, pipe):
    """Sends, for each seed, what it would mean if the process died now; and at last the verdict."""
    faulthandler.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for seed in seeds:
        signal.alarm(SECONDS_FOR_A_CASE)
        case, verdict = source(seed), None
        if case and (trial := Trial(case)).runs:
            pipe.send((False, f"seed {seed}: a crash or a hang, in the library or in ONNX Runtime on a result"))
            try:
                judge(seed, trial)
                verdict = trial.fired if trial.runs else None
            except Fault as fault:
                pipe.send((False, f"seed {seed}: {fault}"))
                verdict = as_fixture(f"seed_{seed}", *shrink(case, fault))
        pipe.send((True, verdict))


def verdicts(seeds, source, judge):
    """For each seed: None if the original does not run, the rules that fired if all is well, or else the fault."""
    context = multiprocessing.get_context("fork")
    while seeds:
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=judge_seeds, args=(seeds, source, judge, theirs), daemon=True)
        child.start()
        theirs.close()
        verdict = None
        while seeds:
            try:
                final, verdict = ours.recv()
            except EOFError:
                break
            if final:
                yield verdict
                seeds, verdict = seeds[1:], None
        child.join()
        if child.exitcode > 0:
            raise RuntimeError(f"the test itself failed at seed {seeds[0]}")
        if seeds:
            yield verdict
            seeds = seeds[1:]


def tally_of(seeds, on_verdict=lambda tally, verdict: None, source=case_of, judge=judge_in_every_way):
    tally = Tally()
    for verdict in verdicts(seeds, source, judge):
        if verdict is None:
            tally.unrunnable += 1
        elif isinstance(verdict, str):
            tally.faults.append(verdict)
        else:
            tally.clean += 1
            tally.fired.update(verdict)
        on_verdict(tally, verdict)
    return tally
