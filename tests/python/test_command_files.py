"""The files that the command reads and writes, and its place in a build."""

import json
import os
import shutil
import signal
import subprocess
import time

import onnx
import pytest
from command_support import conv_bn, parse, reals
from support import COMMAND, ROOT, assert_agree, operations, run

FEED = {"x": reals(1, 64)}


def weighty():
    text = "g (float[batch,64] x) => (float[batch,64] y) { r = Sqrt(b) m = MatMul(x, a) s = Sin(m) y = MatMul(s, r) }"
    return parse(text, a=reals(64, 64), b=reals(64, 64) + 1)


def save_with_data(shop, location):
    shop.save(weighty(), save_as_external_data=True, location=location)


def locations(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return sorted(entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location")


@pytest.mark.parametrize("content", [b"", b"not a model\n", conv_bn().SerializeToString()[:100], None])
def test_a_bad_file_gets_one_line_that_names_it_once(shop, content):
    if content is not None:
        (shop.folder / "in.onnx").write_bytes(content)
    error = shop.fail(1, "--report", "report.json")
    assert error.count("\n") == 1 and error.count("in.onnx") == 1


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["."], 1, "not of a folder"),
        (["new/"], 1, "not of a folder"),
        (["new/out.onnx"], 1, "its folder does not exist"),
        ([""], 2, "OUT is empty"),
        (["out.onnx", "--report", "./out.onnx"], 2, "a file of its own"),
        (["-", "--report", "-"], 2, "a file of its own"),
    ],
)
def test_a_bad_destination_is_refused_before_the_model_is_read(shop, arguments, status, message):
    done = shop.run("absent.onnx", *arguments)
    assert done.returncode == status and message in done.stderr


def test_in_place_and_through_pipes(shop):
    shop.save(conv_bn())
    piped = subprocess.run([COMMAND, "-", "-"], input=conv_bn().SerializeToString(), capture_output=True, check=True)
    assert b"nodes" in piped.stderr
    assert operations(onnx.load_from_string(piped.stdout)) == ["Conv", "Relu"]
    assert shop.run("in.onnx", "in.onnx").returncode == 0
    assert shop.contents() == {shop.folder / "in.onnx": piped.stdout}
    assert shop.run("-", "out.onnx", input="junk").stderr.startswith("onnxfold: standard input: ")
    assert shop.run("in.onnx", "-", "--save-as-external-data").returncode == 2


@pytest.mark.parametrize(
    "flags, external",
    [
        ("", 0),
        ("--save-as-external-data", 2),
        ("--external-data-threshold 10KB", 2),
        ("--external-data-threshold 1M", 0),
    ],
)
def test_saving_external_data(shop, flags, external):
    shop.save(weighty())
    shop.simplify(*flags.split())
    assert locations(shop.folder / "out.onnx") == ["out.onnx.data"] * external
    assert_agree(run(weighty(), FEED), run(shop.folder / "out.onnx", FEED))


@pytest.mark.parametrize("output, new_data", [("out.onnx", "out.onnx.data"), ("in.onnx", "in.onnx.1.data")])
def test_reusing_external_data(shop, output, new_data):
    save_with_data(shop, "in.onnx.data")
    weights = (shop.folder / "in.onnx.data").read_bytes()
    (shop.folder / "elsewhere").mkdir()
    assert "in the folder of" in shop.run("in.onnx", "elsewhere/out.onnx", "--reuse-external-data").stderr
    assert shop.run("in.onnx", output, "--reuse-external-data", "--check").returncode == 0
    assert locations(shop.folder / output) == sorted(["in.onnx.data", new_data])
    assert (shop.folder / new_data).stat().st_size == 64 * 64 * 4
    assert (shop.folder / "in.onnx.data").read_bytes() == weights
    assert_agree(run(weighty(), FEED), run(shop.folder / output, FEED))


def save_sparse_giant(shop, size):
    model = parse("g (int64 i) => (float y) { j = Identity(i) y = Gather(w, j) }")
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[size // 4], data_location=1)
    weight.external_data.add(key="location", value="weights")
    (shop.folder / "in.onnx").write_bytes(model.SerializeToString())
    with open(shop.folder / "weights", "wb") as weights:
        weights.truncate(size)


def test_unchanged_weights_of_5_gib_are_not_copied(shop):
    save_sparse_giant(shop, 5 << 30)
    assert shop.run("in.onnx", "out.onnx", "--reuse-external-data").returncode == 0
    assert sorted(os.listdir(shop.folder)) == ["in.onnx", "out.onnx", "weights"]
    assert locations(shop.folder / "out.onnx") == ["weights"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_nothing_behind(shop, number):
    save_sparse_giant(shop, 5 << 30)
    words = [COMMAND, "in.onnx", "out.onnx", "--report", "report.json"]
    with subprocess.Popen(words, cwd=shop.folder, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        while process.poll() is None and len(os.listdir(shop.folder)) < 5:
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert sorted(os.listdir(shop.folder)) == ["in.onnx", "weights"]


def test_report(shop):
    shop.save(parse("g (float[2] x) => (float[2] y, float[2] z) { i = Identity(x) y = Exp(i) z = Exp(x) }"))
    after = shop.simplify("--report", "report.json")
    report = json.loads((shop.folder / "report.json").read_text())
    assert (report["version"], report["nodes"]) == (1, {"before": 3, "after": len(after.graph.node)})
    assert list(report["bytes"].values()) == [(shop.folder / name).stat().st_size for name in ("in.onnx", "out.onnx")]
    assert report["operators"] == {"Exp": {"before": 2, "after": 1}, "Identity": {"before": 1, "after": 1}}
    assert report["rules"] == {"remove-identity": 1, "merge-nodes": 1}
    unsaved = json.loads(shop.run("in.onnx", "--report", "-").stdout)
    assert (unsaved["bytes"]["after"], unsaved["operators"]) == (None, report["operators"])
    assert "cannot write missing/report.json" in shop.fail(1, "--report", "missing/report.json", "--depfile", "d")


def test_depfile(shop):
    save_with_data(shop, "my $weights #1")
    shop.simplify("--depfile", "out.d")
    escaped = r"my\ $$weights\ \#1"
    assert (shop.folder / "out.d").read_text() == f"out.onnx: \\\n in.onnx \\\n {escaped}\n{escaped}:\n"
    save_with_data(shop, "a;b")
    assert "cannot write out.d" in shop.fail(1, "--depfile", "out.d")


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_examples_rebuild_only_on_a_change(shop, tool):
    project = shutil.copytree(ROOT / "examples" / tool, shop.folder / "project")
    save_with_data(shop, "my weights")
    settings = [f"ONNXFOLD={COMMAND}", f"MODEL={shop.folder / 'in.onnx'}", "DIMS=batch=1"]
    if tool == "cmake":
        subprocess.run(["cmake", "-B", "deploy", *(f"-D{setting}" for setting in settings)], cwd=project, check=True)
    words = ["make", *settings] if tool == "make" else ["cmake", "--build", "deploy"]
    result = project / "deploy" / "model.onnx"

    def build():
        subprocess.run(words, cwd=project, check=True)
        return result.stat().st_mtime_ns

    built = build()
    assert_agree(run(weighty(), FEED), run(result, FEED))
    assert build() == built
    os.utime(shop.folder / "my weights", ns=(built + 1, built + 1))
    assert build() != built


def test_the_make_example_runs_as_it_stands(shop):
    shutil.copytree(ROOT / "examples", shop.folder / "examples")
    subprocess.run(["make", f"ONNXFOLD={COMMAND}"], cwd=shop.folder / "examples/make", check=True)
    assert "Shape" not in operations(onnx.load(shop.folder / "examples/make/deploy/model.onnx"))
