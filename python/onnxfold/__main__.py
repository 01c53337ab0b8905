"""`python -m onnxfold` and the `onnxfold` script. Each becomes the C command, which the package carries."""

import os
import signal
import subprocess
import sys
from typing import NoReturn

from ._native import COMMAND


def main() -> NoReturn:
    if sys.platform == "win32":
        # There exec does not wait, so the command is a child. Ctrl-C reaches both, and is the child's to handle.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([COMMAND, *sys.argv[1:]]))
    # Python ignores these, and a program that it becomes would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["onnxfold", *sys.argv[1:]])


if __name__ == "__main__":
    main()
