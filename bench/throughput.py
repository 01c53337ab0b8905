"""Simple kernels and the matrix product, beside numpy and a copy of memory. The least of several runs counts.

usage: python throughput.py LIBRARY

LIBRARY is libonnxfold.so. Every time includes allocating the result.
"""

from __future__ import annotations

import ctypes
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from common import environment, print_heading, print_row

SIZE, SIDE, RUNS = 1 << 24, 2048, 5


def least(action: Callable[[], object], runs: int = RUNS) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def evaluation_time(library: ctypes.CDLL, operator: str, inputs: list[Any], outputs: int = 1) -> float:
    context, times = ctypes.c_void_p(library.onnxfold_context_new()), []
    for _ in range(RUNS):
        call = ctypes.c_void_p()
        library.onnxfold_call_new(context, None, operator.encode(), ctypes.c_int64(0), ctypes.byref(call))
        for array in inputs:
            kind, dims = onnx.helper.np_dtype_to_tensor_dtype(array.dtype), (ctypes.c_int64 * array.ndim)(*array.shape)
            library.onnxfold_call_add_input(call, kind, array.ndim, dims, ctypes.c_void_p(array.ctypes.data))
        start = time.perf_counter()
        if library.onnxfold_evaluate(call, outputs):
            sys.exit(f"{operator} failed")
        times.append(time.perf_counter() - start)
        library.onnxfold_call_free(call)
    library.onnxfold_context_free(context)
    return min(times)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = ctypes.CDLL(sys.argv[1])
    library.onnxfold_context_new.restype = ctypes.c_void_p
    rng = np.random.default_rng(0)
    x, y, z, w = (rng.random(SIZE, np.float32) + 0.5 for _ in range(4))
    ids, square = rng.integers(0, 100_000, SIZE), x.reshape(4096, 4096)
    cases: list[tuple[str, str, list[Any], int, Callable[[], object]]] = [
        ("identity", "Identity", [x], 1, x.view),
        ("mergeadd of four", "Sum", [x, y, z, w], 1, lambda: x + y + z + w),
        ("transform: Exp", "Exp", [x], 1, lambda: np.exp(x)),
        ("transform: Tanh", "Tanh", [x], 1, lambda: np.tanh(x)),
        ("transform: Sqrt", "Sqrt", [x], 1, lambda: np.sqrt(x)),
        ("unique_with_counts", "unique_with_counts", [ids], 3, lambda: np.unique(ids, False, True, True)),
        ("Transpose", "Transpose", [square], 1, lambda: np.ascontiguousarray(square.T)),
    ]
    print_heading("16M elements", "onnxfold, ms", "numpy, ms")
    print_row("a copy of memory", "", f"{1e3 * least(x.copy):.0f}")
    for name, operator, inputs, outputs, by_numpy in cases:
        ours = evaluation_time(library, operator, inputs, outputs)
        print_row(name, f"{1e3 * ours:.0f}", f"{1e3 * least(by_numpy, 2):.0f}")
    a = x[: SIDE * SIDE].reshape(SIDE, SIDE)
    times = evaluation_time(library, "MatMul", [a, a]), least(lambda: a @ a)
    print_row(f"MatMul, {SIDE} square, in GFLOP/s", *(f"{2 * SIDE**3 / seconds / 1e9:.0f}" for seconds in times))
    print(f"\n{environment()}")


if __name__ == "__main__":
    main()
