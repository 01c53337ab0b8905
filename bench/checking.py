"""The processor time of --check, beside ONNX Runtime's for loading and running the same two models once each.

usage: python checking.py FOLDER

FOLDER keeps the models between runs. Exporting them needs torch, transformers and timm.
"""

from __future__ import annotations

import argparse
import os
import pathlib
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from common import ONNXFOLD, print_heading, print_row, session

RUNS = 3


def whisper_encoder() -> Any:
    import transformers

    return transformers.WhisperModel.from_pretrained("openai/whisper-base").encoder


def resnet50() -> Any:
    import timm

    return timm.create_model("resnet50.a1_in1k", pretrained=True)


MODELS = {"whisper_encoder": (whisper_encoder, (1, 80, 3000)), "resnet50": (resnet50, (1, 3, 224, 224))}


def export(module: Any, array: Any, path: pathlib.Path) -> None:
    import torch

    torch.onnx.export(module.eval(), (torch.from_numpy(array),), path, input_names=["x"], external_data=False)


def processor_time(work: Callable[[], object]) -> float:
    """The least of a few runs, with that of child processes."""

    def once() -> float:
        before = sum(os.times()[:4])
        work()
        return sum(os.times()[:4]) - before

    return min(once() for _ in range(RUNS))


def compare(source: pathlib.Path, array: Any, result: pathlib.Path) -> tuple[float, float]:
    ours = processor_time(lambda: subprocess.run([ONNXFOLD, source, result, "--check", "-q"], check=True))
    theirs = processor_time(
        lambda: [session(path, optimized=True).run(None, {"x": array}) for path in (source, result)]
    )
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    print_heading("model", "onnxfold --check", "ONNX Runtime", "ratio")
    for name, (make, shape) in MODELS.items():
        source, array = folder / f"{name}.onnx", np.random.default_rng(0).standard_normal(shape, np.float32)
        if not source.exists():
            export(make(), array, source)
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = compare(source, array, pathlib.Path(scratch, "result.onnx"))
        print_row(name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
