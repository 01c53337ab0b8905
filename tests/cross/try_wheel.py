"""Uses an installed wheel with nothing but Python's own library. scripts/cross and cibuildwheel run it."""

import os
import pathlib
import subprocess
import sys
import tempfile

import onnxfold

MODEL = pathlib.Path(__file__).resolve().parents[1] / "models" / "scripted_loop_ts17" / "model.onnx"


def try_library(folder):
    result = pathlib.Path(folder, "モデル é.onnx")
    constants = onnxfold.slim(MODEL, result, report=True)["operators"]["Constant"]
    assert constants["before"] > 0 and constants["after"] == 0
    try:
        onnxfold.slim(pathlib.Path(folder, "ない.onnx"), result)
    except onnxfold.FileError as error:
        assert "ない.onnx" in str(error)
    else:
        raise AssertionError("a missing file was read")
    return result.read_bytes()


def try_command(expected):
    command = [sys.executable, "-m", "onnxfold"]
    piped = subprocess.run([*command, "-", "-", "-q"], input=MODEL.read_bytes(), stdout=subprocess.PIPE, check=True)
    assert piped.stdout == expected
    assert subprocess.run([*command, "--no-such-flag"], capture_output=True).returncode == 2


with tempfile.TemporaryDirectory() as name:
    simplified = try_library(name)
# Under QEMU a program cannot start another.
if not os.environ.get("ONNXFOLD_EMULATED"):
    try_command(simplified)
print(f"The wheel works in Python {sys.version.split()[0]} on {sys.platform}.")
