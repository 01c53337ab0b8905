"""Pretrained models from Hugging Face, simplified by each tool and verified in ONNX Runtime.

usage: python pretrained.py FOLDER [--fetch-only] [--peers NAME,NAME]

FOLDER keeps the models between runs. Exporting two of them needs torch, transformers and timm.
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
RNG = np.random.default_rng(0)


def text_feeds(*names: str) -> list[Feed]:
    def feed(batch: int, length: int) -> Feed:
        ids = RNG.integers(1000, 20000, (batch, length))
        arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return {name: arrays[name] for name in names}

    return [feed(1, 9), feed(3, 20)]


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
            try:
                path.symlink_to(huggingface_hub.hf_hub_download(repository, file))
            except huggingface_hub.errors.HfHubHTTPError as error:
                print(f"{repository}/{file} cannot be had: {error.response.status_code}")

    for file in huggingface_hub.list_repo_files(MINILM):
        if file.endswith(".onnx"):
            name = pathlib.Path(file).stem.replace("model", "minilm")
            fetch(name, MINILM, file, text_feeds("input_ids", "attention_mask", "token_type_ids"))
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


def outputs_of(path: pathlib.Path, feeds: list[Feed]) -> list[Any]:
    loaded = session(path, optimized=False)
    return [array.astype(np.float64) for feed in feeds for array in loaded.run(None, feed)]


def outcome(tool: str, source: pathlib.Path, expected: list[Any]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        target = pathlib.Path(scratch, "out.onnx")
        if not (cost := measure([*TOOLS[tool], str(source), str(target)], 120)):
            return "failed"
        try:
            pairs = zip(expected, outputs_of(target, saved_feeds(source.parent)), strict=True)
            error = max(np.abs(want - got).max() / np.abs(want).max() for want, got in pairs)
        except Exception:
            return "does not run"
        size = target.stat().st_size / source.stat().st_size
        return (
            f"{operations(target)}; size {size:.2f}; {cost.seconds:.2f} s; {cost.mebibytes:.0f} MiB; error {error:.0e}"
        )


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
    tools = ["onnxfold", *filter(None, arguments.peers.split(","))]
    print_heading("model", "operations", *tools)
    for source in sorted(arguments.folder.glob("*/model.onnx")):
        expected = outputs_of(source, saved_feeds(source.parent))
        print_row(source.parent.name, operations(source), *(outcome(tool, source, expected) for tool in tools))
    print(f"\n{environment()}")


if __name__ == "__main__":
    main()
