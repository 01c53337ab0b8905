"""The exceptions."""


class Error(Exception):
    """Any failure that onnxfold reports."""

    __module__ = "onnxfold"  # as tracebacks and pickles name it


class ArgumentError(Error, ValueError):
    """A bad option, a name that the model lacks, or a shape that it cannot take."""

    __module__ = "onnxfold"


class FileError(Error, OSError):
    """A file cannot be read or written."""

    __module__ = "onnxfold"


class CheckError(Error):
    """The result differs from the original, cannot be compared with it, or lacks what was required of it."""

    __module__ = "onnxfold"


class TooLargeError(Error):
    """Past a limit, such as the 2 GiB that one serialized model can hold."""

    __module__ = "onnxfold"
