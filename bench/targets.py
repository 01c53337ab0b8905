"""Counts the models that each runtime takes: as they are, after onnxsim, and after `onnxfold --target`.

`scripts/test --runtimes` installs the runtimes. Each FOLDER holds NAME/model.onnx and inputs_0.npz.
"""

from __future__ import annotations

import argparse
import collections
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np
import onnx
from common import HERE, TOOLS, Feed, print_heading, print_row, saved_feeds, session

sys.path.append(str(HERE.parent / "tests" / "python"))
import runtimes

RUNTIMES = ["openvino", "opencv5", "opencv4", "tract"]
COLUMNS = ["original", "onnxsim", "onnxfold --target"]


def is_comparable(model: onnx.ModelProto, feed: Feed) -> bool:
    """Quantized results vary by CPU, and only ONNX Runtime can be given texts."""
    quantized = any("Quantize" in node.op_type for node in model.graph.node)
    return not quantized and all(np.asarray(array).dtype != object for array in feed.values())


def result_of(command: list[str], source: pathlib.Path, *flags: str) -> onnx.ModelProto | None:
    target = source.with_name("out.onnx")
    done = subprocess.run([*command, source, target, *flags], capture_output=True)
    return None if done.returncode else onnx.load(target)


def taken(model: onnx.ModelProto, feed: Feed) -> Iterator[tuple[str, str]]:
    """The runtime and the column of each version of the model that gives the right results."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, source := pathlib.Path(folder, "in.onnx"))
        expected = session(source, optimized=False).run(None, feed)
        theirs = result_of(TOOLS["onnxsim"], source)
        for runtime in RUNTIMES:
            ours = result_of(TOOLS["onnxfold"], source, "--target", runtime)
            for column, version in zip(COLUMNS, (model, theirs, ours), strict=True):
                if version and not runtimes.complaint(runtime, version, feed, expected):
                    yield runtime, column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=pathlib.Path)
    paths = sorted(path for folder in parser.parse_args().folders for path in folder.glob("*/model.onnx"))
    open_shapes: collections.Counter[tuple[str, str]] = collections.Counter()
    pinned = open_shapes.copy()
    count = 0
    for path in paths:
        model, feed = onnx.load(path), saved_feeds(path.parent)[0]
        if is_comparable(model, feed):
            count += 1
            print(path.parent.name, file=sys.stderr)
            open_shapes.update(taken(model, feed))
            runtimes.pin(model, feed)
            pinned.update(taken(model, feed))
    print_heading(f"of {count} models", *COLUMNS)
    for label, counts in ("pinned", pinned), ("open", open_shapes):
        for runtime in RUNTIMES:
            print_row(f"`{runtime}`, {label}", *(counts[runtime, column] for column in COLUMNS))


if __name__ == "__main__":
    main()
