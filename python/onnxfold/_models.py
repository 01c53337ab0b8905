"""Models as callers hold them. `onnx` is imported only where a ModelProto is made."""

from __future__ import annotations

import copy
import os
import tempfile
from typing import TYPE_CHECKING, Union

from ._errors import Error, FileError

if TYPE_CHECKING:
    from onnx import ModelProto

    Path = Union[str, os.PathLike[str]]
    Model = Union[ModelProto, bytes, bytearray, memoryview, Path]

LARGEST_MESSAGE = 2**31 - 1
# By extension, as `onnx` chooses them. The C library has the binary format alone.
TEXT_FORMATS = {
    **dict.fromkeys([".json", ".onnxjson"], "json"),
    **dict.fromkeys([".textproto", ".txtpb", ".prototxt", ".pbtxt"], "textproto"),
    **dict.fromkeys([".onnxtxt", ".onnxtext"], "onnxtxt"),
}


def text_format(path: Path) -> str | None:
    return TEXT_FORMATS.get(os.path.splitext(os.fsdecode(path))[1])


def load_text(path: str) -> ModelProto | str:
    """The path itself, if the file is not text after all: the C library then reads it, or says what it is."""
    import onnx

    try:
        return onnx.load(path, format=text_format(path))
    except UnicodeDecodeError:
        return path
    except OSError as error:
        raise FileError(f"cannot read {path}: {error}") from error
    except Exception as error:  # the three parsers' errors have no other base in common
        raise Error(f"{path}: not an ONNX model in the {text_format(path)} format: {error}") from error


def save_text(model: ModelProto, path: Path) -> None:
    """Whole or not at all, and through a symbolic link."""
    import onnx

    target = os.path.realpath(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".onnxfold-", dir=os.path.dirname(target)) as folder:
            staged = os.path.join(folder, "model")
            onnx.save(model, staged, format=text_format(path))
            os.replace(staged, target)
    except OSError as error:
        raise FileError(f"cannot write {os.fsdecode(path)}: {error.strerror}") from error


def source_of(model: Model, folder: str) -> str | bytes:
    """Its path or its bytes. A ModelProto that is too large for one message is saved under `folder`."""
    if isinstance(model, (str, os.PathLike)):
        model = load_text(os.fsdecode(model)) if text_format(model) else os.fsdecode(model)
    if isinstance(model, (str, bytes)):
        return model
    if isinstance(model, (bytearray, memoryview)):
        return bytes(model)
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a ModelProto, its bytes or a path, not {type(model).__name__}")

    import onnx
    from google.protobuf.message import EncodeError

    try:
        serialized = model.SerializeToString()
        if len(serialized) <= LARGEST_MESSAGE:
            return serialized
        del serialized
    except (EncodeError, ValueError):  # as each protobuf runtime refuses 2 GiB
        pass
    path = os.path.join(tempfile.mkdtemp(dir=folder), "model.onnx")
    # Saving takes the weights out of the message.
    onnx.save(copy.deepcopy(model), path, save_as_external_data=True, convert_attribute=True)
    return path


def parse_model(source: str | bytes) -> ModelProto:
    import onnx

    return onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source)
