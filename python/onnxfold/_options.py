"""Turns keyword arguments into the C library's options."""

from __future__ import annotations

import os
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._native import option_keys

# Keywords that differ from the library's key.
KEYS = {
    "dims": "dim",
    "set_inputs": "set_input",
    "overwrite_input_shapes": "input_shape",
    "test_input_shapes": "test_input_shape",
    "skipped_optimizers": "skip_optimization",
    "input_data": "input_data_path",
    "tensor_size_threshold": "no_large_tensor",
    "target_opset_version": "target_opset",
    "extra_optimizers": "enable_optimization",
    "check_n": "check",
    "samples": "sample",
}
ASSIGNMENTS = {"dim", "set_input", "rename"}


def shape_text(dims: Iterable[object]) -> str:
    return "[" + ",".join("-1" if dim is None else str(dim) for dim in dims) + "]"


def plain_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def save_array(value: object, folder: str) -> str:
    import numpy

    path = os.path.join(folder, f"{len(os.listdir(folder))}.npy")
    numpy.save(path, numpy.asarray(value, order="C"), allow_pickle=False)
    return path


def save_sample(sample: Any, folder: str) -> str:
    if not isinstance(sample, Mapping):
        return plain_text(sample)
    import numpy

    # numpy.savez takes the names as keywords, and so cannot save an input called "file".
    path = os.path.join(folder, f"sample {len(os.listdir(folder))}.npz")
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in sample.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, numpy.asarray(value), allow_pickle=False)
    return path


def entry_text(key: str, value: Any, folder: str) -> str:
    """What follows the name in one entry of a mapping."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return plain_text(value)
    if key in ("input_data_path", "set_input", "model_check_inputs") and hasattr(value, "__array__"):
        return plain_text(value.item()) if key == "set_input" and value.ndim == 0 else save_array(value, folder)
    if key in ASSIGNMENTS or not isinstance(value, Iterable):
        if not isinstance(value, (list, tuple)):
            return plain_text(value)
        nested = any(isinstance(item, (list, tuple)) for item in value)
        return save_array(value, folder) if nested else ",".join(map(plain_text, value))
    return save_array(value, folder) if key == "input_data_path" else shape_text(value)


def items_of(key: str, value: Any, folder: str) -> Iterator[str]:
    if key == "sample":
        is_one = isinstance(value, (Mapping, str, bytes, os.PathLike))
        yield from (save_sample(sample, folder) for sample in ([value] if is_one else value))
    elif key == "dtype":
        yield getattr(value, "__name__", str(value)).rpartition(".")[2]  # numpy.float16 and torch.float16 too
    elif isinstance(value, Mapping):
        for name, entry in value.items():
            text = entry_text(key, entry, folder)
            yield f"{name}{'=' if key in ASSIGNMENTS else ':'}{text}" if name else text
    elif isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        items = list(value)
        is_one_shape = "shape" in key and any(not isinstance(item, (str, bytes)) for item in items)
        yield from [shape_text(items)] if is_one_shape else map(plain_text, items)
    else:
        yield plain_text(value)


def library_options(keywords: Mapping[str, Any], folder: str, lenient: bool) -> list[tuple[str, str]]:
    """Arrays are saved in `folder`. None and False leave an option as it is."""
    options = []
    for keyword, value in keywords.items():
        key = KEYS.get(keyword, keyword)
        if lenient and key not in option_keys():
            warnings.warn(f"onnxfold ignores the unknown keyword {keyword}", stacklevel=4)
        elif value is not None and value is not False:
            options += [(key, item) for item in items_of(key, value, folder)]
    return options
