"""A constant-folding optimizer for ONNX graphs. `simplify` is called as onnxsim's is, and `slim` as onnxslim's."""

from . import _native
from ._errors import ArgumentError, CheckError, Error, FileError, TooLargeError
from ._inspect import Value, inspect
from ._simplify import simplify, slim
from ._verify import verify

__all__ = [
    "ArgumentError",
    "CheckError",
    "Error",
    "FileError",
    "TooLargeError",
    "Value",
    "inspect",
    "simplify",
    "slim",
    "verify",
]
__version__: str = _native.library().onnxfold_version().decode()
