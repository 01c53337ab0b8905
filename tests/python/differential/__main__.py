import argparse
import sys

from .cases import case_of, fixture_models
from .runner import judge_in_every_way, judge_together, tally_of


def counts(tally):
    return f"# {tally.clean} clean, {len(tally.faults)} faults, {tally.unrunnable} that do not run to begin with"


def report(tally, verdict):
    if isinstance(verdict, str):
        print(verdict, flush=True)
    if (tally.clean + len(tally.faults) + tally.unrunnable) % 1000 == 0:
        print(counts(tally), flush=True)


parser = argparse.ArgumentParser(description="Judges random models, and prints each fault as a text fixture.")
parser.add_argument("first_seed", type=int)
parser.add_argument("count", type=int)
parser.add_argument("--torch", action="store_true", help="export random PyTorch programs instead")
parser.add_argument("--together", action="store_true", help="judge only flags that are drawn together")
arguments = parser.parse_args()
if arguments.torch:
    from .torch_programs import case_of
fixture_models()  # once, and not in each child
seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
tally = tally_of(seeds, report, case_of, judge_together if arguments.together else judge_in_every_way)
print("# fired:", ", ".join(f"{rule} {count}" for rule, count in tally.fired.most_common()))
print(counts(tally))
sys.exit(bool(tally.faults))
