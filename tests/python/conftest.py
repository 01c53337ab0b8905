import importlib
import pathlib
import shutil
import subprocess

import pytest
from command_support import Workshop
from support import COMMAND, ROOT

BUILD = pathlib.Path(COMMAND).parent


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` has put the build."""
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["make", "-s", "-C", BUILD, "install", f"prefix={folder}"], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder with the Python package, over the build's library."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python" / "onnxfold", folder / "onnxfold")
    shutil.copy(BUILD / ".libs" / "libonnxfold.so.0", folder / "onnxfold")
    shutil.copy(COMMAND, folder / "onnxfold" / "onnxfold")
    return folder


@pytest.fixture(scope="module")
def onnxfold(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield importlib.import_module("onnxfold")
