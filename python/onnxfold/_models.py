"""Models as callers hold them. `onnx` is imported only where a ModelProto is made."""

from __future__ import annotations

import copy
import os
import tempfile
from typing import TYPE_CHECKING, Union

if TYPE_CHECKING:
    from onnx import ModelProto

    Path = Union[str, os.PathLike[str]]
    Model = Union[ModelProto, bytes, bytearray, memoryview, Path]

LARGEST_MESSAGE = 2**31 - 1


def source_of(model: Model, folder: str) -> str | bytes:
    """Its path or its bytes. A ModelProto that is too large for one message is saved under `folder`."""
    if isinstance(model, (str, bytes)):
        return model
    if isinstance(model, (bytearray, memoryview)):
        return bytes(model)
    if isinstance(model, os.PathLike):
        return os.fsdecode(model)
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
