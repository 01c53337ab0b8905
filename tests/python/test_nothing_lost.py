"""A write that fails, a process that is killed while it replaces files, and others at work on the same files."""

import contextlib
import itertools
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from command_support import reals
from file_support import SIDE, external, lay, model
from support import COMMAND, ROOT, run

FEED = {"x": reals(SIDE, SIDE)}


def fill_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))


@pytest.mark.parametrize("output", ["out.onnx", "in.onnx"])
@pytest.mark.parametrize("files", [model, lambda: external("in.onnx.data")])
def test_a_full_disk_changes_nothing(shop, files, output):
    lay(shop.folder, files())
    lay(shop.folder, {"out.onnx": b"old", "out.onnx.data": b"old"})
    before = shop.contents()
    done = shop.run("in.onnx", output, preexec_fn=fill_disk)
    assert done.returncode == 1 and f"cannot write {output}" in done.stderr
    assert shop.contents() == before


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/python/kill_at_rename.c", "-o", library], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("links", [{}, {"NO_LINKS": "1"}])
@pytest.mark.parametrize("source", ["in.onnx", "out.onnx"])
def test_a_kill_between_renames_leaves_the_old_model_or_the_new(shop, shim, source, links):
    """The old model over the new weights would transpose twice, and so be neither."""
    lay(shop.folder, external(of=model("t = Neg(a)")))
    old = external("out.onnx.data")
    old["out.onnx"] = old.pop("in.onnx")
    lay(shop.folder, old)
    wholes = [run(shop.folder / name, FEED)[0] for name in ("out.onnx", source)]
    for rename in itertools.count(1):
        lay(shop.folder, old)
        before = shop.contents().keys()
        done = shop.run(source, "out.onnx", env=os.environ | shim | links | {"KILL_AT_RENAME": str(rename)})
        result = run(shop.folder / "out.onnx", FEED)[0]
        assert any(np.array_equal(result, whole) for whole in wholes), f"at rename {rename}"
        if done.returncode != -signal.SIGKILL:
            break
    assert done.returncode == 0 and rename > 2
    assert np.array_equal(result, wholes[1]) and shop.contents().keys() <= before


def test_a_missing_folder_is_named(shop):
    shop.save(model())
    done = shop.run("in.onnx", "absent/out.onnx")
    assert done.returncode == 1 and "cannot write absent/out.onnx: its folder does not exist" in done.stderr


def test_two_runs_take_turns_at_one_output(shop, shim):
    """The first is stopped between publishing its data and its model, where the second once came between."""
    lay(shop.folder, external(of=model("t = Neg(a)")))
    shop.save(model(), "other.onnx")
    words = [COMMAND, "in.onnx", "out.onnx", "-q"]
    with subprocess.Popen(words, cwd=shop.folder, env=os.environ | shim | {"STOP_AT_RENAME": "2"}) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        words = [COMMAND, "other.onnx", "out.onnx", "-q", "--save-as-external-data"]
        with subprocess.Popen(words, cwd=shop.folder) as second:
            with contextlib.suppress(subprocess.TimeoutExpired):
                second.wait(0.5)
            first.send_signal(signal.SIGCONT)
    assert (first.returncode, second.returncode) == (0, 0)
    assert np.array_equal(run(shop.folder / "out.onnx", FEED)[0], run(model(), FEED)[0])
    assert not list(shop.folder.glob(".*"))


@contextlib.contextmanager
def held_after_reading(shop, output):
    """Once the model is optimized, the command waits for a reader of its depfile, and then for one of its report."""
    for name in ("depfile", "report"):
        os.mkfifo(shop.folder / name)
    words = [COMMAND, "in.onnx", output, "-q", "--depfile", "depfile", "--report", "report"]
    process = subprocess.Popen(words, cwd=shop.folder, stderr=subprocess.PIPE, text=True)
    with process, open(shop.folder / "depfile"):
        try:
            yield process
        finally:
            (shop.folder / "report").read_text()
        process.errors = process.communicate()[1]


@pytest.mark.parametrize("files, changed", [(model, "in.onnx"), (external, "weights")])
def test_an_input_that_is_saved_again_is_not_mixed_in(shop, files, changed):
    lay(shop.folder, files())
    path = shop.folder / changed
    os.utime(path, (0, 0))
    with held_after_reading(shop, "out.onnx") as process:
        path.write_bytes(bytes(path.stat().st_size))
    assert process.returncode == 1 and f"{changed} changed" in process.errors
    assert not (shop.folder / "out.onnx").exists()


def test_a_newer_model_is_not_replaced_in_place(shop):
    lay(shop.folder, {"in.onnx": model(), "new": b"newer"})
    with held_after_reading(shop, "in.onnx") as process:
        os.rename(shop.folder / "new", shop.folder / "in.onnx")
    assert process.returncode == 1 and (shop.folder / "in.onnx").read_bytes() == b"newer"
