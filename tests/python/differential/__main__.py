import argparse
import sys

from .cases import case_of, fixture_models
from .runner import tally_of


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
arguments = parser.parse_args()
if arguments.torch:
    from .torch_programs import case_of
fixture_models()  # once, and not in each child
tally = tally_of(range(arguments.first_seed, arguments.first_seed + arguments.count), report, case_of)
print("# fired:", ", ".join(f"{rule} {count}" for rule, count in tally.fired.most_common()))
print(counts(tally))
sys.exit(bool(tally.faults))
