"""Builds the library and the command with autotools, and puts both in the Python package.

scripts/cross builds them itself, and names their folder in ONNXFOLD_PREBUILT.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
LIBRARY = "libonnxfold.0.dylib" if sys.platform == "darwin" else "libonnxfold.so.0"
# What configure cannot name, because it is needed to make or to run configure. Each with its Debian package.
TOOLS = {
    "autoreconf": "autoconf",
    "automake": "automake",
    "glibtoolize" if sys.platform == "darwin" else "libtoolize": "libtool",
    "pkg-config": "pkg-config",
    "make": "make",
}


def version() -> str:
    return re.findall(r"AC_INIT\(\[onnxfold\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[0]


def run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise ExecError(f"{command[0]} failed:\n{done.stderr}")


def copy_sources(folder: Path) -> None:
    """Those that MANIFEST.in lists. A build in a copy neither changes the checkout nor depends on its state."""
    for line in (ROOT / "MANIFEST.in").read_text().splitlines():
        verb, *names = line.split()
        for name in names:
            if verb == "graft":
                shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "*.o", "*.lo"))
            elif verb == "include":
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copy(ROOT / name, folder / name)


def build_native(package: Path) -> None:
    if sys.platform == "win32":
        raise ExecError("onnxfold is not compiled on Windows; install the wheel that `scripts/cross windows` makes")
    missing = [tool for tool in TOOLS if not shutil.which(tool)]
    if missing:
        packages = " ".join(TOOLS[tool] for tool in missing)
        raise ExecError(f"building onnxfold needs {', '.join(missing)} (Debian and Ubuntu: {packages})")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_sources(folder)
        run(folder, "autoreconf", "-i")
        flags = ["--prefix=/usr", "--disable-static", "--disable-dependency-tracking"]
        run(folder, "./configure", "-q", *flags, "CFLAGS=" + os.environ.get("CFLAGS", "-O2"))
        make = ["make", "-s", f"-j{os.cpu_count() or 1}"]
        run(folder, *make, "proto/onnx.pb-c.h")
        run(folder, *make, "libonnxfold.la")
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / ".libs" / LIBRARY, package)
        if sys.platform == "linux":
            # The command finds the library beside itself, so the wheel holds the code once.
            linking = ["onnxfold_LDADD=libonnxfold.la libcore.la", "onnxfold_LDFLAGS=-Wl,-rpath,'$$ORIGIN'"]
            run(folder, *make, "onnxfold", *linking)
            shutil.copy(folder / ".libs" / "onnxfold", package)
        else:
            run(folder, *make, "onnxfold")
            shutil.copy(folder / "onnxfold", package)


class NativeDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


class BuildNative(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        package = ROOT / "python" / "onnxfold" if self.editable_mode else Path(self.build_lib) / "onnxfold"
        if prebuilt := os.environ.get("ONNXFOLD_PREBUILT"):
            shutil.copytree(prebuilt, package, dirs_exist_ok=True)
        else:
            build_native(package)


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=version(),
    distclass=NativeDistribution,
    cmdclass={"build_ext": BuildNative, "bdist_wheel": WheelForAnyPython},
)
