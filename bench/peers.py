"""Runs one of the other simplifiers, so that it can be timed as a process.

usage: python peers.py NAME IN OUT
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable


def data_file(source: str, target: str) -> str | None:
    """The name for the output's external data, where the input has some beside it."""
    beside = os.path.exists(os.path.join(os.path.dirname(source), "weights.bin"))
    return f"{os.path.basename(target)}.data" if beside else None


def run_onnxslim(source: str, target: str) -> None:
    import onnxslim

    onnxslim.slim(source, target, save_as_external_data=bool(data_file(source, target)))


def run_onnxsim(source: str, target: str) -> None:
    import onnx
    import onnxsim

    data = data_file(source, target)
    onnx.save(onnxsim.simplify(source)[0], target, save_as_external_data=bool(data), location=data)


def run_onnxscript(source: str, target: str) -> None:
    import onnx_ir
    import onnxscript.optimizer

    model = onnx_ir.load(source)
    onnxscript.optimizer.optimize(model)
    onnx_ir.save(model, target, external_data=data_file(source, target))


def run_onnxruntime(source: str, target: str) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = target
    if data := data_file(source, target):
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", data)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


PEERS: dict[str, Callable[[str, str], None]] = {
    "onnxsim": run_onnxsim,
    "onnxslim": run_onnxslim,
    "onnxscript": run_onnxscript,
    "onnxruntime": run_onnxruntime,
}

if __name__ == "__main__":
    PEERS[sys.argv[1]](sys.argv[2], sys.argv[3])
