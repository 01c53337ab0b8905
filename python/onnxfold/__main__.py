"""`python -m onnxfold` and the `onnxfold` script. Each becomes the C command, which the package carries."""

import os
import signal
import sys
from typing import NoReturn

from ._native import COMMAND


def main() -> NoReturn:
    # Python ignores these, and a program that it becomes would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["onnxfold", *sys.argv[1:]])


if __name__ == "__main__":
    main()
