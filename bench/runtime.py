"""ONNX Runtime's load and inference time after onnxfold, over the time before. One thread, its default optimisations.

usage: python runtime.py FOLDER [FLAG...]

FOLDER/NAME/ holds model.onnx and inputs_*.npz. Both models run in turns, and the least CPU time of each counts.
"""

from __future__ import annotations

import functools
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from common import ONNXFOLD, operations, print_heading, print_row, saved_feeds, session


def ratio(before: Callable[[], object], after: Callable[[], object], seconds: float) -> float:
    least = [float("inf")] * 2
    deadline, turns = time.perf_counter() + seconds, 0
    while turns < 15 or time.perf_counter() < deadline:
        for i, action in enumerate((before, after)):
            start = time.process_time()
            action()
            least[i] = min(least[i], time.process_time() - start)
        turns += 1
    return least[1] / least[0]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    loads, runs = [], []
    print_heading("model", "operations", "load", "inference")
    for source in sorted(pathlib.Path(sys.argv[1]).glob("*/model.onnx")):
        with tempfile.TemporaryDirectory() as scratch:
            paths = [source, pathlib.Path(scratch, "out.onnx")]
            subprocess.run([ONNXFOLD, *paths, "-q", *sys.argv[2:]], check=True)
            feed = max(saved_feeds(source.parent), key=lambda feed: sum(array.size for array in feed.values()))
            load = [functools.partial(session, path, optimized=True) for path in paths]
            run = [functools.partial(action().run, None, feed) for action in load]
            loads.append(ratio(load[0], load[1], 0.3))
            runs.append(ratio(run[0], run[1], 0.7))
            counts = " to ".join(str(operations(path)) for path in paths)
        print_row(source.parent.name, counts, f"{loads[-1]:.2f}", f"{runs[-1]:.2f}")
    print_row("geometric mean", "", *(f"{statistics.geometric_mean(ratios):.2f}" for ratios in (loads, runs)))


if __name__ == "__main__":
    main()
