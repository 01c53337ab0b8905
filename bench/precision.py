"""Pretrained models converted to float16 by each tool, and run on real text with every half value rounded.

usage: python precision.py FOLDER [MODEL ...]

FOLDER keeps the exports between runs. An error is the largest difference from the original's outputs, over their
largest value. The sample is one text, and the errors are measured on others.
"""

from __future__ import annotations

import argparse
import pathlib
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from common import HERE, ONNXFOLD, Feed, print_heading, print_row, session

Widened = runpy.run_path(str(HERE.parent / "python/onnxfold/_half.py"))["Widened"]

MODELS = {
    "t5-small": ("google-t5/t5-small", "AutoModelForSeq2SeqLM"),
    "flan-t5-small": ("google/flan-t5-small", "AutoModelForSeq2SeqLM"),
    "gpt2": ("openai-community/gpt2", "AutoModelForCausalLM"),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel"),
}
SAMPLE = ["The harbour was closed for three days, and the ferries waited outside until the wind had dropped."]
TEXTS = [
    ["translate English to German: The house is small, but the garden behind it is large.", "Good morning."],
    ["A compiler reads a program in one language and writes it in another, keeping its meaning but not its form."],
    ["In 1969, about 600 million people watched the landing.", "What is the capital of Portugal?", "Yes"],
]


def feed_of(tokenizer: Any, texts: list[str]) -> Feed:
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    encoded = tokenizer(texts, padding=True, return_tensors="np")
    return {name: encoded[name].astype(np.int64) for name in ("input_ids", "attention_mask")}


def export(repository: str, kind: str, feed: Feed, path: pathlib.Path) -> None:
    import torch
    import transformers

    network = getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager").eval()

    class Wrapper(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, ids: Any, mask: Any) -> Any:
            more = {"decoder_input_ids": ids} if network.config.is_encoder_decoder else {}
            return self.network(input_ids=ids, attention_mask=mask, use_cache=False, **more)[0]

    example = tuple(map(torch.from_numpy, feed.values()))
    axes = {name: {0: "batch", 1: "length"} for name in feed}
    torch.onnx.export(
        Wrapper().eval(), example, path, input_names=[*feed], dynamic_axes=axes, opset_version=17, dynamo=False
    )


def ours(*flags: str) -> Callable[[str, str], object]:
    return lambda source, target: subprocess.run(
        [ONNXFOLD, source, target, "--quiet", "--dtype=fp16", *flags], check=True
    )


def onnxconverter(source: str, target: str) -> None:
    from onnxconverter_common.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(source)), target)


def onnxruntime(source: str, target: str) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = convert_float_to_float16(onnx.load(source))
    OnnxModel(model).topological_sort()
    onnx.save(model, target)


def outcome(convert: Callable[[str, str], object], source: pathlib.Path, runs: list[tuple[Feed, Any]]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        target = pathlib.Path(scratch, "half.onnx")
        try:
            convert(str(source), str(target))
            share = target.stat().st_size / source.stat().st_size
            session(target, optimized=True)
            onnx.save(Widened(onnx.load(target)).model, target)
        except subprocess.CalledProcessError:
            return "failed"
        except Exception:  # each tool, and the runtime, has its own
            return "does not load"
        rounded = session(target, optimized=False)
        error: float = np.max(
            [np.abs(rounded.run(None, feed)[0] - want).max() / np.abs(want).max() for feed, want in runs]
        )
    return f"{error:.1%} at {share:.0%} of the size" if np.isfinite(error) else "not finite"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("models", nargs="*", default=[*MODELS])
    arguments = parser.parse_args()
    import transformers

    arguments.folder.mkdir(parents=True, exist_ok=True)
    print_heading("model", "onnxfold", "with a sample", "onnxconverter-common", "ONNX Runtime")
    for name in arguments.models:
        source, sample = arguments.folder / f"{name}.onnx", arguments.folder / f"{name}.npz"
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS[name][0])
        feeds = [feed_of(tokenizer, texts) for texts in TEXTS]
        np.savez(sample, **feed_of(tokenizer, SAMPLE))
        if not source.exists():
            export(*MODELS[name], feeds[0], source)
        original = session(source, optimized=False)
        runs = [(feed, original.run(None, feed)[0]) for feed in feeds]
        converters = [ours(), ours("--sample", str(sample)), onnxconverter, onnxruntime]
        print_row(name, *(outcome(convert, source, runs) for convert in converters))


if __name__ == "__main__":
    main()
