"""What differs on Windows: how paths are spelled, text mode, files that are open, and the C library."""

import json
import os
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper
from support import COMMAND, command, constant_outputs, operations, run, simplify

# Every byte, so also those that text mode would change: CR, LF and Ctrl-Z.
WEIGHT = np.frombuffer(bytes(range(256)) * 511 + b"\r\n" * 128, np.uint8).reshape(256, 512)
GRAPH = "g (uint8[n,256] x) => (uint8[?,256] y) { t = Transpose(w) y = Concat<axis = 0>(x, t) }"
# Until its input ends, it holds a file as most programs do: not to be deleted.
HOLDER = """#include <stdio.h>
int main(void) { puts(fopen("out.onnx", "r") ? "held" : ""); fflush(stdout); return getchar(); }
"""


def model():
    result = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 18]>' + GRAPH)
    result.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    return result


def save(path, location=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model(), path, save_as_external_data=bool(location), location=location)


def assert_simplified(result):
    result = result if isinstance(result, onnx.ModelProto) else onnx.load(result)
    assert operations(result) == ["Concat"]
    np.testing.assert_array_equal(run(result, {"x": np.zeros((0, 256), np.uint8)})[0], WEIGHT.T)


def spelled(path):
    """As Wine sees it."""
    return "Z:" + str(path).replace("/", "\\")


def succeed(*arguments, **options):
    done = command(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def names_in(folder):
    return sorted(os.listdir(folder))


@pytest.mark.parametrize(
    "folder", ["plain", "Modèle 模型 🙂", "/".join(["long" * 20] * 5)], ids=["ascii", "other", "long"]
)
def test_paths(folder, tmp_path):
    folder = tmp_path / folder
    save(folder / "вход.onnx", "重み.bin")
    report, depfile = folder / "ü.json", folder / "ü.d"
    flags = ["--report", spelled(report), "--depfile", spelled(depfile)]
    succeed(spelled(folder / "вход.onnx"), spelled(folder / "выход.onnx"), *flags)
    assert_simplified(folder / "выход.onnx")
    assert names_in(folder) == sorted(["вход.onnx", "重み.bin", "выход.onnx", "выход.onnx.data", "ü.json", "ü.d"])
    assert json.loads(report.read_bytes())["operators"]["Transpose"] == {"before": 1, "after": 0}
    escaped = "Z:" + str(folder).replace(" ", "\\ ")
    assert depfile.read_text().startswith(f"{escaped}/выход.onnx: \\\n {escaped}/вход.onnx \\\n {escaped}/重み.bin\n")


def test_a_message_names_the_file(tmp_path):
    done = command("ない.onnx", "out.onnx", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "onnxfold: cannot open ない.onnx: No such file or directory\n")


def test_samples_and_targets_in_another_folder(tmp_path):
    save(tmp_path / "é" / "in.onnx")
    np.savez_compressed(tmp_path / "é" / "標本.npz", x=np.zeros((2, 256), np.uint8))
    (tmp_path / "é" / "base.json").write_text('{"version": 1, "opset": 13}')
    (tmp_path / "é" / "target").write_text('{"version": 1, "base": "base.json"}')
    succeed("é\\in.onnx", "out.onnx", "--check", "--sample=é\\標本.npz", "--target=é\\target", cwd=tmp_path)
    assert_simplified(tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx").opset_import[0].version == 13


def test_pipes_are_binary():
    done = subprocess.run([COMMAND, "-", "-"], input=model().SerializeToString(), capture_output=True, check=True)
    assert_simplified(onnx.ModelProto.FromString(done.stdout))


def test_nul_takes_a_model_and_a_report(tmp_path):
    save(tmp_path / "in.onnx")
    succeed("in.onnx", "NUL", "--report=NUL", cwd=tmp_path)
    assert names_in(tmp_path) == ["in.onnx"]


@pytest.mark.parametrize("output", ["in.onnx", "IN.ONNX"])
@pytest.mark.parametrize("location", [None, "in.onnx.data"])
def test_the_input_is_replaced_though_it_is_open(location, output, tmp_path):
    save(tmp_path / "in.onnx", location)
    before = names_in(tmp_path)
    succeed("in.onnx", output, cwd=tmp_path)
    assert [name.lower() for name in names_in(tmp_path)] == before
    assert_simplified(tmp_path / names_in(tmp_path)[0])


def test_an_old_result_and_report_are_replaced(tmp_path):
    save(tmp_path / "in.onnx", "weights")
    for name in "out.onnx", "out.onnx.data", "report":
        (tmp_path / name).write_text("old")
    before = names_in(tmp_path)
    succeed("in.onnx", "out.onnx", "--report=report", cwd=tmp_path)
    assert_simplified(tmp_path / "out.onnx")
    assert json.loads((tmp_path / "report").read_text())["version"] == 1
    assert names_in(tmp_path) == before


def test_a_file_that_another_program_holds_is_left_whole(tmp_path):
    save(tmp_path / "in.onnx")
    (tmp_path / "out.onnx").write_text("old")
    (tmp_path / "hold.c").write_text(HOLDER)
    subprocess.run(["x86_64-w64-mingw32-gcc", "hold.c", "-o", "hold.exe"], cwd=tmp_path, check=True)
    before = names_in(tmp_path)
    with subprocess.Popen(["wine", "hold.exe"], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert b"held" in holder.stdout.readline()
        done = command("in.onnx", "out.onnx", cwd=tmp_path)
    assert done.returncode == 1 and "cannot write out.onnx: Sharing violation" in done.stderr
    assert (tmp_path / "out.onnx").read_text() == "old"
    assert names_in(tmp_path) == before


def test_another_spelling_of_the_weights_is_not_overwritten(tmp_path):
    save(tmp_path / "in.onnx", "weights")
    for arguments in ["WEIGHTS"], ["out.onnx", "--report=.\\Weights"]:
        done = command("in.onnx", *arguments, cwd=tmp_path)
        assert done.returncode == 2 and "needs that file" in done.stderr
    assert (tmp_path / "weights").read_bytes() == WEIGHT.tobytes()


def test_a_report_cannot_take_the_place_of_the_result(tmp_path):
    save(tmp_path / "in.onnx")
    done = command("in.onnx", "out.onnx", "--report=OUT.onnx", cwd=tmp_path)
    assert done.returncode == 2 and "needs a file of its own" in done.stderr


@pytest.mark.parametrize(
    ("location", "complaint"),
    [
        ("..\\weights", "outside the model's folder"),
        ("Z:{}\\weights", "absolute path"),
        ("{}\\weights", "absolute path"),
        ("Z:weights", "absolute path"),
    ],
)
def test_external_data_stays_in_the_folder(location, complaint, tmp_path):
    save(tmp_path / "in.onnx", "weights")
    moved = onnx.load(tmp_path / "in.onnx", load_external_data=False)
    moved.graph.initializer[0].external_data[0].value = location.format(spelled(tmp_path)[2:])
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "in.onnx").write_bytes(moved.SerializeToString())
    done = command("inner\\in.onnx", "out.onnx", cwd=tmp_path)
    assert done.returncode == 1 and complaint in done.stderr


def folded(op, *inputs, **attributes):
    weights = [numpy_helper.from_array(np.array(array), f"x{i}") for i, array in enumerate(inputs)]
    names = ["y", "count"] if op == "StringSplit" else ["y"]
    node = onnx.helper.make_node(op, [weight.name for weight in weights], names, **attributes)
    graph = onnx.helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name=name) for name in names], weights)
    opset = onnx.helper.make_opsetid("", 20)
    return constant_outputs(simplify(onnx.helper.make_model(graph, opset_imports=[opset]), "--fold-all"))[0]


@pytest.mark.parametrize("op", ["Sin", "Cos", "Tan"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_angles(op, dtype):
    angles = np.array([np.pi, 1e10, 1e15, 1e22, 3e38], dtype)
    exact = getattr(np, op.lower())(angles.astype(np.float64))
    np.testing.assert_allclose(folded(op, angles), exact, rtol=4 * np.finfo(dtype).eps)


def test_a_delimiter_is_found_wherever_it_is():
    texts = ["".join(letters) for letters in np.random.default_rng(0).choice(["a", "b", "é"], (200, 9))] + ["a", "aab"]
    for text, pieces in zip(texts, folded("StringSplit", np.array(texts, object), delimiter="aab"), strict=True):
        assert list(pieces) == (text.split("aab") + [""] * len(pieces))[: len(pieces)]
