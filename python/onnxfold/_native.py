"""The C library that the package carries, through ctypes."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any, TypeVar

from ._errors import ArgumentError, CheckError, Error, FileError, TooLargeError

Result = TypeVar("Result")

WINDOWS = sys.platform == "win32"
LIBRARY = {"win32": "libonnxfold-0.dll", "darwin": "libonnxfold.0.dylib"}.get(sys.platform, "libonnxfold.so.0")
COMMAND = os.path.join(os.path.dirname(__file__), "onnxfold.exe" if WINDOWS else "onnxfold")
LOG_CALLBACK = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
LOG_ERROR, LOG_NOTICE = 0, 1
LISTS = ("graph_input", "graph_constant", "graph_node", "node_output")


class Row(ctypes.Structure):
    _fields_ = (("section", c_char_p), ("name", c_char_p), ("before", c_int64), ("after", c_int64))


PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "context_new": (c_void_p,),
    "context_free": (None, c_void_p),
    "error": (c_char_p, c_void_p),
    "set_option": (c_int, c_void_p, c_char_p, c_char_p),
    "option_at": (POINTER(c_char_p), c_size_t),  # the key is the first member
    "on_log": (None, c_void_p, LOG_CALLBACK, c_void_p),
    "on_cancel": (None, c_void_p, c_void_p, c_void_p),
    "load_file": (c_int, c_void_p, c_char_p, POINTER(c_void_p)),
    "load_bytes": (c_int, c_void_p, c_char_p, c_size_t, POINTER(c_void_p)),
    "optimize": (c_int, c_void_p),
    "save_file": (c_int, c_void_p, c_char_p),
    "save_bytes": (c_int, c_void_p, POINTER(c_void_p), POINTER(c_size_t)),
    "model_free": (None, c_void_p),
    "free": (None, c_void_p),
    "model_rows": (c_int, c_void_p, POINTER(POINTER(Row)), POINTER(c_size_t)),
    "model_graph": (c_int, c_void_p, POINTER(c_void_p)),
    **{f"{name}_count": (c_int, c_void_p) for name in LISTS},
    **dict.fromkeys(LISTS, (c_void_p, c_void_p, c_int)),
    "value_name": (c_char_p, c_void_p),
    "value_kind": (c_int, c_void_p),
    "value_item": (c_void_p, c_void_p),
    "value_type": (c_int, c_void_p),
    "value_rank": (c_int, c_void_p),
    "value_dim": (c_int64, c_void_p, c_int),
    "value_dim_name": (c_char_p, c_void_p, c_int),
}
# By onnxfold_status.
ERRORS: dict[int, type[Exception]] = {2: ArgumentError, 3: FileError, 4: MemoryError, 5: TooLargeError, 6: CheckError}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(os.path.join(os.path.dirname(__file__), LIBRARY))
    for name, (result, *arguments) in PROTOTYPES.items():
        function = getattr(loaded, f"onnxfold_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


@functools.cache
def option_keys() -> frozenset[str]:
    keys: list[str] = []
    while option := library().onnxfold_option_at(len(keys)):
        keys.append(option[0].decode())
    return frozenset(keys)


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise ArgumentError(f"{text!r} holds a NUL")
    return os.fsencode(text)


class Job:
    """One model on its way through the library. `run` does all the work; another thread may `cancel` it."""

    def __init__(self) -> None:
        self.stop = ctypes.create_string_buffer(b"0")
        self.context: int | None = None
        self.model = c_void_p()
        self.details: list[str] = []

    def cancel(self) -> None:
        self.stop.value = b"1"

    def log(self, _: object, level: int, text: bytes) -> None:
        if level == LOG_ERROR:
            self.details.append(text.decode())
        else:
            print(("onnxfold: " if level == LOG_NOTICE else "") + text.decode(), file=sys.stderr)

    def check(self, status: int) -> None:
        if status:
            message = "\n".join([library().onnxfold_error(self.context).decode(), *self.details])
            raise ERRORS.get(status, Error)(message)

    def run(self, source: str | bytes, options: Iterable[tuple[str, str]], finish: Callable[[Job], Result]) -> Result:
        c = library()
        log = LOG_CALLBACK(self.log)
        self.context = c.onnxfold_context_new()
        if not self.context:
            raise MemoryError
        try:
            c.onnxfold_on_log(self.context, log, None)
            # The library asks at every node. With C's atoi reading the flag, that never waits for the GIL.
            atoi = ctypes.CDLL("msvcrt" if WINDOWS else None).atoi
            c.onnxfold_on_cancel(self.context, ctypes.cast(atoi, c_void_p), self.stop)
            for key, value in options:
                self.check(c.onnxfold_set_option(self.context, c_text(key), c_text(value)))
            if isinstance(source, bytes):
                self.check(c.onnxfold_load_bytes(self.context, source, len(source), self.model))
            else:
                self.check(c.onnxfold_load_file(self.context, c_text(source), self.model))
            self.check(c.onnxfold_optimize(self.model))
            return finish(self)
        finally:
            c.onnxfold_model_free(self.model)
            c.onnxfold_context_free(self.context)

    def save(self, output: str, in_memory: bool) -> str | bytes:
        """Returns bytes if `in_memory` and one message can hold them, or else `output`."""
        c = library()
        result, size = c_void_p(), c_size_t()
        if in_memory:
            try:
                with contextlib.suppress(TooLargeError):
                    self.check(c.onnxfold_save_bytes(self.model, result, size))
                    return ctypes.string_at(result, size.value)
            finally:
                c.onnxfold_free(result)
        self.check(c.onnxfold_save_file(self.model, c_text(output)))
        return output


def optimize(source: str | bytes, options: Iterable[tuple[str, str]], finish: Callable[[Job], Result]) -> Result:
    """Takes a path or a model's bytes, and returns what `finish` makes of the optimized model.

    The work is on another thread, because Python runs signal handlers only while this one is not inside C."""
    job = Job()
    with ThreadPoolExecutor(1) as executor:
        try:
            future = executor.submit(job.run, source, options, finish)
            while not wait([future], 0.1).done:  # on Windows, Ctrl-C does not end a wait
                pass
            return future.result()
        finally:
            job.cancel()
