"""Counts the models that each tool converts to an opset, so that ONNX Runtime gives the results that it gave before.

Each FOLDER holds NAME/model.onnx and inputs_*.npz. A model that has the opset already is left out of that row.
"""

from __future__ import annotations

import argparse
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import onnx
from common import ONNXFOLD, print_heading, print_row, saved_feeds, session

OPSETS = [11, 13, 17, 21, 23]
COMMANDS = {"onnxfold": [ONNXFOLD], "onnxsim": [sys.executable, "-m", "onnxsim"]}
TOLERANCE = 1e-2  # of an output's largest value, so that half-precision and quantized models count too


def opset_of(path: pathlib.Path) -> int:
    return int(next(entry.version for entry in onnx.load(path).opset_import if entry.domain in ("", "ai.onnx")))


def agree(expected: Any, actual: Any) -> bool:
    want, got = np.asarray(expected), np.asarray(actual)
    if want.dtype.kind != "f" or want.shape != got.shape:
        return bool(np.array_equal(want, got))
    return bool(np.allclose(want, got, 0, TOLERANCE * np.abs(np.nan_to_num(want)).max(initial=0), equal_nan=True))


def converts(command: list[str], source: pathlib.Path, opset: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        result = pathlib.Path(folder, "out.onnx")
        done = subprocess.run([*command, source, result, "--target-opset", str(opset)], capture_output=True)
        if done.returncode or opset_of(result) != opset:
            return False
        feed = saved_feeds(source.parent)[0]
        expected = session(source, optimized=False).run(None, feed)
        try:
            actual = session(result, optimized=False).run(None, feed)
        except Exception:
            return False
        return all(agree(*pair) for pair in zip(expected, actual, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=pathlib.Path)
    paths = sorted(path for folder in parser.parse_args().folders for path in folder.glob("*/model.onnx"))
    print_heading("to opset", "models", *COMMANDS)
    for opset in OPSETS:
        others = [path for path in paths if opset_of(path) != opset]
        counts = (sum(converts(command, path, opset) for path in others) for command in COMMANDS.values())
        print_row(opset, len(others), *counts)


if __name__ == "__main__":
    main()
