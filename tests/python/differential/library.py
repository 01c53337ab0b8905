"""The shared library that was built beside the command. Starting a process would cost more than all the judging."""

import ctypes
import pathlib
import re

from support import COMMAND

LOG_NOTICE, LOG_REWRITE = 1, 3
Log = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p)

library = ctypes.CDLL(str(pathlib.Path(COMMAND).resolve().parent / ".libs" / "libonnxfold.so"))
library.onnxfold_context_new.restype = ctypes.c_void_p
library.onnxfold_error.restype = ctypes.c_char_p


class Refusal(Exception):
    pass


def names_in(line):
    """The rule in a line of the log, and the lowering if it names one, as in "Softplus 1"."""
    return [line.partition(":")[0], *re.findall(r"^lower-operators: .* \(([\w.]+ \d+)\)", line)]


def simplify(data, flags, notices=None):
    """The simplified model's bytes, and the rules that fired, in order. The verifier runs after each."""
    lines, output, size = [], ctypes.c_void_p(), ctypes.c_size_t()
    logs = {LOG_REWRITE: lines, LOG_NOTICE: [] if notices is None else notices}
    log = Log(lambda _, level, text: logs.get(level, []).append(text))
    context = ctypes.c_void_p(library.onnxfold_context_new())

    def check(status):
        if status:
            raise Refusal(library.onnxfold_error(context).decode())

    try:
        library.onnxfold_on_log(context, log, None)
        for flag in "--verify-ir", "--verbose", *flags:
            key, _, value = flag[2:].partition("=")
            check(library.onnxfold_set_option(context, key.replace("-", "_").encode(), value.encode() or None))
        results = ctypes.byref(output), ctypes.byref(size)
        check(library.onnxfold_simplify_bytes(context, data, ctypes.c_size_t(len(data)), *results))
        return ctypes.string_at(output, size.value), [name for line in lines for name in names_in(line.decode())]
    finally:
        library.onnxfold_free(output)
        library.onnxfold_context_free(context)


def rule_names():
    library.onnxfold_rule_name.restype = ctypes.c_char_p
    names = []
    while name := library.onnxfold_rule_name(ctypes.c_size_t(len(names))):
        names.append(name.decode())
    return names
