"""The C library that the package carries, through ctypes."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from ._errors import ArgumentError, CheckError, Error, FileError, TooLargeError

COMMAND = os.path.join(os.path.dirname(__file__), "onnxfold")
LOG_CALLBACK = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
LOG_ERROR, LOG_NOTICE = 0, 1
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
}
# By onnxfold_status.
ERRORS: dict[int, type[Exception]] = {2: ArgumentError, 3: FileError, 4: MemoryError, 5: TooLargeError, 6: CheckError}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libonnxfold.so.0"))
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

    def run(self, source: str | bytes, output: str, options: Iterable[tuple[str, str]], in_memory: bool) -> str | bytes:
        c = library()
        model, result, size = c_void_p(), c_void_p(), c_size_t()
        log = LOG_CALLBACK(self.log)
        self.context = c.onnxfold_context_new()
        if not self.context:
            raise MemoryError
        try:
            c.onnxfold_on_log(self.context, log, None)
            # The library asks at every node. With C's atoi reading the flag, that never waits for the GIL.
            c.onnxfold_on_cancel(self.context, ctypes.cast(ctypes.CDLL(None).atoi, c_void_p), self.stop)
            for key, value in options:
                self.check(c.onnxfold_set_option(self.context, c_text(key), c_text(value)))
            if isinstance(source, bytes):
                self.check(c.onnxfold_load_bytes(self.context, source, len(source), model))
            else:
                self.check(c.onnxfold_load_file(self.context, c_text(source), model))
            self.check(c.onnxfold_optimize(model))
            if in_memory:
                with contextlib.suppress(TooLargeError):
                    self.check(c.onnxfold_save_bytes(model, result, size))
                    return ctypes.string_at(result, size.value)
            self.check(c.onnxfold_save_file(model, c_text(output)))
            return output
        finally:
            c.onnxfold_free(result)
            c.onnxfold_model_free(model)
            c.onnxfold_context_free(self.context)


def optimize(source: str | bytes, output: str, options: Iterable[tuple[str, str]], in_memory: bool) -> str | bytes:
    """Takes a path or a model's bytes. Returns bytes if `in_memory` and one message can hold them, or else `output`.

    The work is on another thread, because Python runs signal handlers only while this one is not inside C."""
    job = Job()
    with ThreadPoolExecutor(1) as executor:
        try:
            return executor.submit(job.run, source, output, options, in_memory).result()
        finally:
            job.cancel()
