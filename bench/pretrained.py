"""Pretrained models from Hugging Face, simplified by each tool and verified in ONNX Runtime.

usage: python pretrained.py FOLDER [--fetch-only | --no-fetch] [--peers NAME,NAME]

FOLDER keeps the models between runs. Exporting three of them needs torch, transformers and timm.

An error is the largest difference from the original's outputs, over their largest value. "Rounding alone" is the error
of the original once ONNX Runtime optimizes it, and so shows how much the model makes of a change in the last bit.
"""

from __future__ import annotations

import argparse
import pathlib
import tempfile
from typing import Any

import numpy as np
from common import TOOLS, Feed, environment, measure, operations, print_heading, print_row, saved_feeds, session

MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
SECONDS_FOR_A_TOOL = 600
COMMANDS = {"onnxfold --exact": [*TOOLS["onnxfold"], "--exact"], **TOOLS}
RNG = np.random.default_rng(0)


def text_feeds(*names: str) -> list[Feed]:
    def feed(batch: int, length: int) -> Feed:
        ids = RNG.integers(1000, 20000, (batch, length))
        arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return {name: arrays[name] for name in names}

    return [feed(1, 9), feed(3, 20), feed(1, 256)]


def prepare(folder: pathlib.Path, feeds: list[Feed]) -> pathlib.Path | None:
    """Where the model is to go, or None if it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    for i, feed in enumerate(feeds):
        np.savez(folder / f"inputs_{i}.npz", **feed)
    return None if (folder / "model.onnx").exists() else folder / "model.onnx"


def download(root: pathlib.Path) -> None:
    import huggingface_hub

    def fetch(name: str, repository: str, file: str, feeds: list[Feed]) -> None:
        if path := prepare(root / name, feeds):
            path.symlink_to(huggingface_hub.hf_hub_download(repository, file))

    sentences = text_feeds("input_ids", "attention_mask", "token_type_ids")
    styled = [
        {
            "input_ids": RNG.integers(43, 70, (1, n)),
            "style": RNG.standard_normal((1, 256), np.float32) / 10,
            "speed": np.float32([1]),
        }
        for n in (7, 16)
    ]
    for variant in "", "_quantized":
        fetch(f"minilm{variant}", MINILM, f"onnx/model{variant}.onnx", sentences)
        fetch(f"kokoro{variant}", KOKORO, f"onnx/model{variant}.onnx", styled)
    # The first and last scale are the noise's, so at 0 the voice is deterministic.
    silent = np.float32([0, 1, 0])
    phonemes = [
        {"input": RNG.integers(3, 60, (1, n)), "input_lengths": np.int64([n]), "scales": silent} for n in (7, 24)
    ]
    fetch("piper_ljspeech", *VOICE, phonemes)


def export(root: pathlib.Path) -> None:
    import timm
    import torch
    import transformers

    def save(name: str, make: Any, feeds: list[Feed], shapes: dict[str, Any], **fixed: Any) -> None:
        if path := prepare(root / name, feeds):
            inputs = {key: torch.from_numpy(array) for key, array in feeds[1].items()}
            shapes = {**shapes, **dict.fromkeys(fixed)}
            torch.onnx.export(
                make().eval(), (), path, kwargs=inputs | fixed, dynamic_shapes=shapes, external_data=False
            )

    text = {0: "batch", 1: "seq"}
    save(
        "distilgpt2",
        lambda: transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2"),
        text_feeds("input_ids", "attention_mask"),
        {"input_ids": text, "attention_mask": text},
        use_cache=False,
    )
    images = [{"x": RNG.standard_normal((n, 3, 224, 224), np.float32)} for n in (1, 2)]
    save("resnet18", lambda: timm.create_model("resnet18.a1_in1k", pretrained=True), images, {"x": {0: "batch"}})
    save(
        "vit",
        lambda: transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224"),
        [{"pixel_values": feed["x"]} for feed in images],
        {"pixel_values": {0: "batch"}},
    )


def outputs_of(path: pathlib.Path, feeds: list[Feed], optimized: bool = False) -> list[Any]:
    loaded = session(path, optimized)
    return [array.astype(np.float64) for feed in feeds for array in loaded.run(None, feed)]


def error_of(outputs: list[Any], expected: list[Any]) -> str:
    pairs = list(zip(expected, outputs, strict=True))
    if any(want.shape != got.shape for want, got in pairs):
        return "another shape"
    error = max(np.abs(want - got).max() / np.abs(want).max() for want, got in pairs)
    return f"error {error:.0e}" if error else "error 0"


def outcome(tool: str, source: pathlib.Path, expected: list[Any]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        target = pathlib.Path(scratch, "out.onnx")
        if not (cost := measure([*COMMANDS[tool], str(source), str(target)], SECONDS_FOR_A_TOOL)):
            return "failed"
        try:
            outputs = outputs_of(target, saved_feeds(source.parent))
        except Exception:
            return "does not run"
        size = target.stat().st_size / source.stat().st_size
        spent = f"{cost.seconds:.2f} s; {cost.mebibytes:.0f} MiB"
        return f"{operations(target)}; size {size:.2f}; {spent}; {error_of(outputs, expected)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--fetch-only", action="store_true")
    parser.add_argument("--no-fetch", action="store_true")
    parser.add_argument("--peers", default=",".join(list(TOOLS)[1:]))
    arguments = parser.parse_args()
    if not arguments.no_fetch:
        download(arguments.folder)
        export(arguments.folder)
    if arguments.fetch_only:
        return
    tools = ["onnxfold", "onnxfold --exact", *filter(None, arguments.peers.split(","))]
    print_heading("model", "operations", "rounding alone", *tools)
    for source in sorted(arguments.folder.glob("*/model.onnx")):
        expected = outputs_of(source, saved_feeds(source.parent))
        rounding = error_of(outputs_of(source, saved_feeds(source.parent), optimized=True), expected)
        print_row(
            source.parent.name, operations(source), rounding, *(outcome(tool, source, expected) for tool in tools)
        )
    print(f"\n{environment()}")


if __name__ == "__main__":
    main()
