"""Follows the recipes of docs/recipes.md on pretrained models, and runs each result where it is meant to run.

usage: python deployments.py FOLDER [RECIPE...]

FOLDER keeps the models between runs. The exit status is 1 if a result is wrong.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import pathlib
import shlex
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from common import HERE, ONNXFOLD, operations, print_heading, print_row, session

sys.path.append(str(HERE.parent / "tests" / "python"))
import runtimes

LANGUAGE_MODEL, ENCODER = "HuggingFaceTB/SmolLM2-135M-Instruct", "Xenova/all-MiniLM-L6-v2"
PROMPTS = ["The capital of France is", "To make tea, first", "def fibonacci(n):"]
SUBJECTS = ["The cat", "A tired engineer", "Our bank", "Nobody in the village", "Her youngest brother", "The committee"]
SENTENCES = [
    f"{who} {what}." for who in SUBJECTS for what in ("sleeps", "lost the password again", "raised rates in March")
]
NEW_TOKENS, TOLERANCE = 24, 1e-3
HALF_STEP = 1 / 64  # between neighbouring float16 logits from 16 to 32
RNG = np.random.default_rng(0)


class Outcome(NamedTuple):
    source: pathlib.Path
    result: pathlib.Path
    finding: str
    holds: bool


def fold(source: pathlib.Path, flags: str) -> pathlib.Path:
    result = source.with_name(f"{source.stem}_folded.onnx")
    subprocess.run([ONNXFOLD, source, result, "-q", *shlex.split(flags)], check=True)
    return result


def agreement(source: pathlib.Path, result: pathlib.Path, expected: list[Any], actual: list[Any]) -> Outcome:
    error = max(np.abs(a - e).max() / np.abs(e).max() for e, a in zip(expected, actual, strict=True))
    return Outcome(source, result, f"differs by {error:.0e} of the largest value", error < TOLERANCE)


def export_language_model(path: pathlib.Path) -> None:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL, dtype=torch.float32).eval()

    class Step(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any, past: list[Any]) -> Any:
            cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
            logits = self.model(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
            return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    config = model.config
    past = [torch.zeros(1, config.num_key_value_heads, 5, config.head_dim) for _ in range(2 * config.num_hidden_layers)]
    inputs = torch.ones(1, 3, dtype=torch.int64), torch.ones(1, 8, dtype=torch.int64), past
    shapes = {1: "new"}, {1: "total"}, [{2: "past"}] * len(past)
    torch.onnx.export(Step().eval(), inputs, path, dynamic_shapes=shapes, opset_version=18)


def generate(path: pathlib.Path, prompt: list[int]) -> Iterator[tuple[int, float]]:
    """Each likeliest token, and its lead over the next."""
    loaded = session(path, optimized=True)
    inputs = loaded.get_inputs()
    kind = np.float16 if "16" in inputs[-1].type else np.float32
    past: list[Any] = [np.zeros([n if isinstance(n, int) else 0 for n in value.shape], kind) for value in inputs[2:]]
    tokens, new = list(prompt), prompt
    for _ in range(NEW_TOKENS):
        arrays = [np.int64([new]), np.ones((1, len(tokens)), np.int64), *past]
        logits, *past = loaded.run(None, {value.name: array for value, array in zip(inputs, arrays, strict=True)})
        new = [int(logits[0, -1].argmax())]
        tokens += new
        yield new[0], float(np.diff(np.sort(logits[0, -1])[-2:])[0])


def language_model(folder: pathlib.Path) -> Iterator[Outcome]:
    import transformers

    source = folder / "smollm2.onnx"
    if not source.exists():
        export_language_model(source)
    result = fold(source, "--target-opset 23 --dtype fp16")
    prompts = transformers.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)(PROMPTS).input_ids
    for prompt in prompts:
        pairs = zip(generate(source, prompt), generate(result, prompt), strict=True)
        fork = next(((i, lead) for i, ((old, lead), (new, _)) in enumerate(pairs) if old != new), None)
        if fork:
            finding = f"the same {fork[0]} tokens, and then one that led by only {fork[1]:.3f} gives way"
            yield Outcome(source, result, finding, fork[1] < HALF_STEP)
        else:
            yield Outcome(source, result, f"the same {NEW_TOKENS} tokens", True)


def for_opencv4(source: pathlib.Path, shape: list[int]) -> Outcome:
    result = fold(source, f"--target opencv4 --target-opset 11 --input-shape {','.join(map(str, shape))}")
    original = session(source, optimized=False)
    feed = {original.get_inputs()[0].name: RNG.standard_normal(shape, np.float32)}
    actual = runtimes.opencv(str(result), feed, [value.name for value in original.get_outputs()])
    return agreement(source, result, original.run(None, feed), actual)


def opencv4(folder: pathlib.Path) -> Iterator[Outcome]:
    import timm
    import torch

    classifier = folder / "resnet50.onnx"
    if not classifier.exists():
        model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
        torch.onnx.export(model, (torch.zeros(2, 3, 224, 224),), classifier, dynamic_shapes=[{0: "batch"}])
    yield for_opencv4(classifier, [1, 3, 224, 224])
    shapes = {"det": [1, 3, 640, 640], "cls": [1, 3, 48, 192], "rec": [1, 3, 48, 320]}
    for file in importlib.metadata.files("rapidocr-onnxruntime") or []:
        if file.suffix == ".onnx":
            (source := folder / file.name).write_bytes(file.read_binary())
            yield for_opencv4(source, shapes[file.stem.split("_")[-2]])


def export_detector(path: pathlib.Path) -> None:
    import torch
    import transformers

    class Detector(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

        def forward(self, pixels: Any) -> Any:
            found = self.model(pixels)
            scores, labels = found.logits[0].softmax(-1)[:, :-1].max(-1)
            sure = scores > 0.5
            return found.pred_boxes[0][sure], labels[sure]

    torch.onnx.export(Detector().eval(), (torch.zeros(1, 3, 320, 320),), path, opset_version=17, dynamo=False)


def detector(folder: pathlib.Path) -> Iterator[Outcome]:
    import onnx

    source, one_image = folder / "detr.onnx", folder / "detr_cut.onnx"
    if not source.exists():
        export_detector(source)
    logits, boxes = "/model/class_labels_classifier/Add_output_0", "/model/Sigmoid_output_0"
    result = fold(source, f"--outputs {logits} {boxes} --rename {logits}=logits {boxes}=boxes --batch 4")
    model = onnx.load(source)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in (logits, boxes))
    onnx.save(model, one_image)
    original, images = session(one_image, optimized=False), RNG.standard_normal((4, 3, 320, 320), np.float32)
    name = original.get_inputs()[0].name
    each = [original.run([logits, boxes], {name: image[None]}) for image in images]
    actual = session(result, optimized=True).run(["logits", "boxes"], {name: images})
    yield agreement(source, result, [np.concatenate(parts) for parts in zip(*each, strict=True)], actual)


def encoder(folder: pathlib.Path) -> Iterator[Outcome]:
    import huggingface_hub
    import transformers
    from onnxruntime.quantization import quantize_dynamic

    source = folder / "minilm.onnx"
    source.write_bytes(pathlib.Path(huggingface_hub.hf_hub_download(ENCODER, "onnx/model.onnx")).read_bytes())
    result = fold(source, "--target tract")
    original = session(source, optimized=False)
    tokens = transformers.AutoTokenizer.from_pretrained(ENCODER)(SENTENCES, padding=True, return_token_type_ids=True)
    feed: dict[str, Any] = {value.name: np.int64(tokens[value.name]) for value in original.get_inputs()}
    expected = original.run(None, feed)
    yield agreement(source, result, expected, runtimes.tract(str(result), feed, []))

    def loss(path: pathlib.Path) -> float:
        quantize_dynamic(path, quantized := path.with_suffix(".int8.onnx"))
        states = expected[0], session(quantized, optimized=True).run(None, feed)[0]
        exact, rough = ((each * feed["attention_mask"][..., None]).sum(1) for each in states)
        return float(
            np.mean(1 - (exact * rough).sum(1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(rough, axis=1))
        )

    before, after = loss(source), loss(result)
    yield Outcome(
        source, result, f"quantized, a cosine distance of {after:.4f}; the original {before:.4f}", after < 1.05 * before
    )


RECIPES = {recipe.__name__: recipe for recipe in (language_model, opencv4, detector, encoder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("recipes", nargs="*", default=[*RECIPES], help=" ".join(RECIPES))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print_heading("model", "operations", "result")
    all_hold = True
    for name in arguments.recipes:
        for outcome in RECIPES[name](arguments.folder):
            counts = f"{operations(outcome.source)} to {operations(outcome.result)}"
            print_row(outcome.source.stem, counts, outcome.finding)
            all_hold &= outcome.holds
    sys.exit(not all_hold)


if __name__ == "__main__":
    main()
