"""What the benchmarks share."""

from __future__ import annotations

import importlib.metadata
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from peers import PEERS

HERE = pathlib.Path(__file__).resolve().parent
ONNXFOLD = os.environ.get("ONNXFOLD", str(HERE.parent / "build" / "onnxfold"))
TOOLS = {"onnxfold": [ONNXFOLD], **{name: [sys.executable, str(HERE / "peers.py"), name] for name in PEERS}}
MEMORY = 16 << 30  # a peer that needs more fails alone, and leaves the machine standing

Feed = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command: list[str], limit: int) -> Cost | None:
    """One whole process, or None if it failed or ran out of time. Needs GNU time."""
    with tempfile.NamedTemporaryFile() as peak:
        wrapper = ["/usr/bin/time", "-f%M", f"-o{peak.name}", "timeout", str(limit), "prlimit", f"--data={MEMORY}"]
        start = time.perf_counter()
        done = subprocess.run([*wrapper, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        return None if done.returncode else Cost(seconds, int(peak.read()) / 1024)


def walk(nodes: Iterable[Any]) -> Iterator[Any]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in [attribute.g, *attribute.graphs]:
                yield from walk(graph.node)


def operations(path: str | pathlib.Path) -> int:
    """Nodes that do work: those of subgraphs too, a function's body once for each call, and no Constant."""
    model = onnx.load(str(path), load_external_data=False)
    bodies = {(function.domain, function.name, function.overload): function.node for function in model.functions}

    def count(nodes: Iterable[Any]) -> int:
        calls = ((node, bodies.get((node.domain, node.op_type, node.overload))) for node in walk(nodes))
        return sum(node.op_type != "Constant" if body is None else count(body) for node, body in calls)

    return count(model.graph.node)


def session(path: str | pathlib.Path, optimized: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def saved_feeds(folder: pathlib.Path) -> list[Feed]:
    archives = [np.load(path) for path in sorted(folder.glob("inputs_*.npz"))]
    return [{k: v.astype(object) if v.dtype.kind == "U" else v for k, v in archive.items()} for archive in archives]


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def environment() -> str:
    found = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in [*PEERS, "numpy"])
    return f"{len(os.sched_getaffinity(0))} cores of {found[1] if found else 'an unknown CPU'}; {versions}"
