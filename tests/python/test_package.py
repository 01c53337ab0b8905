"""The Python package: over the library that was just built, and once as a wheel in a new environment."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import venv
import zipfile

import numpy as np
import onnx
import onnx.parser
import pytest
from support import ROOT, command, operations, run

HEADER = '<ir_version: 8, opset_import: ["" : 18]>'
GRAPH = """
g (float[batch,3] x, bool flag) => (float[batch,3] y, int64[2] size) <float[3] w = {1, 2, 3}> {
    squares = Mul(w, w)
    copy = Identity(x)
    sum = Add(copy, squares)
    y = Where(flag, sum, x)
    size = Shape(x)
}
"""


def model_of(graph=GRAPH):
    return onnx.parser.parse_model(HEADER + graph)


def first_dim(model):
    dim = model.graph.input[0].type.tensor_type.shape.dim[0]
    return dim.dim_param or dim.dim_value


@pytest.fixture
def path(tmp_path):
    onnx.save(model_of(), tmp_path / "in.onnx")
    return tmp_path / "in.onnx"


def test_simplify_is_called_as_onnxsims_is(onnxfold, path):
    model = model_of()
    result, ok = onnxfold.simplify(model)
    assert ok is True and model == model_of()
    assert operations(result) == ["Add", "Where", "Shape"]
    y, _ = run(result, {"x": np.ones((1, 3), np.float32), "flag": np.array(True)})
    np.testing.assert_array_equal(y, [[2, 5, 10]])
    assert onnxfold.simplify(path)[0] == onnxfold.simplify(str(path), 0, True, False, None, None, [])[0] == result
    assert "Mul" in operations(onnxfold.simplify(model, skip_constant_folding=True)[0])
    assert "Identity" in operations(onnxfold.simplify(model, perform_optimization=False)[0])
    assert onnxfold.__version__ in command("--version").stdout


def test_shapes_are_pinned_unless_they_are_for_the_check(onnxfold):
    shapes = {"x": (2, 3)}
    assert first_dim(onnxfold.simplify(model_of(), overwrite_input_shapes=shapes)[0]) == 2
    assert first_dim(onnxfold.simplify(model_of(), input_shapes=shapes)[0]) == 2
    assert first_dim(onnxfold.slim(model_of(), input_shapes=["x:2,3"])) == 2
    assert first_dim(onnxfold.slim(model_of(), dims={"batch": np.int64(2)})) == 2
    assert first_dim(onnxfold.simplify(model_of(), 1, dynamic_input_shape=True, input_shapes=shapes)[0]) == "batch"
    sole = model_of("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    assert first_dim(onnxfold.simplify(sole, overwrite_input_shapes={None: [5]})[0]) == 5
    assert (
        first_dim(onnxfold.slim(model_of("g (float[n,2] x) => (float[n,2] y) { y = Relu(x) }"), input_shapes=(5, 2)))
        == 5
    )


def test_inputs_are_set_from_numbers_and_arrays(onnxfold):
    x = np.arange(6, dtype=np.float32).reshape(3, 2).T
    result = onnxfold.slim(model_of(), set_inputs={"flag": True, "x": x})
    np.testing.assert_array_equal(run(result)[0], x + [1, 4, 9])
    assert operations(onnxfold.slim(model_of(), set_inputs={"flag": np.False_}, outputs=["y"])) == ["Identity"]
    assert onnxfold.simplify(model_of(), 1, input_data={"x": x})[1]


def test_slim_is_called_as_onnxslims_is(onnxfold, path):
    with pytest.warns(UserWarning, match="no_constant_folding") as caught:
        result = onnxfold.slim(path, no_constant_folding=False, inputs=False, skip_fusion_patterns=["FusionGemm"])
    assert caught[0].filename == __file__
    assert onnxfold.slim(path, path) is None
    assert onnx.load(path) == result


def test_a_returned_model_holds_its_weights(onnxfold, tmp_path):
    model = model_of("g (float[4096] x) => (float[4096] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(4096, dtype=np.float32), "w"))
    onnxfold.slim(model, tmp_path / "m.onnx", save_as_external_data=True)
    result = onnxfold.slim(tmp_path / "m.onnx", save_as_external_data=True)
    (tmp_path / "m.onnx.data").unlink()
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(result.graph.initializer[0]), np.arange(4096))


def test_only_public_names_show(onnxfold):
    assert [name for name in dir(onnxfold) if not name.startswith("_")] == onnxfold.__all__
    for name in onnxfold.__all__:
        if name.endswith("Error"):
            assert b"onnxfold." not in pickle.dumps(getattr(onnxfold, name)("why"))


def test_arguments_as_scripts_give_them(onnxfold, path, tmp_path):
    expected = onnxfold.slim(path)
    assert onnxfold.slim(bytearray(path.read_bytes()), verbose=0, model_check=1) == expected
    assert onnxfold.simplify(path, import_custom_schemas=False, output_path=tmp_path / "out.onnx") == (expected, True)
    assert onnx.load(tmp_path / "out.onnx") == expected
    echo = model_of("g (string[1] x) => (string[1] y) { y = Identity(x) }")
    assert run(onnxfold.slim(echo, set_inputs={"x": " So: a=1, b=2, "}))[0].tolist() == [" So: a=1, b=2, "]


def test_failures_raise(onnxfold, path):
    with pytest.raises(OSError, match="absent.onnx"):
        onnxfold.simplify("absent.onnx")
    with pytest.raises(onnxfold.Error):
        onnxfold.simplify(b"not a model")
    with pytest.raises(TypeError, match="ModelProto"):
        onnxfold.simplify(3)
    with pytest.raises(ValueError, match="--exact"):
        onnxfold.simplify(path, exatc=True)
    with pytest.raises(ValueError, match="not offered"):
        onnxfold.simplify(path, custom_lib="ops.so")
    with pytest.raises(ValueError, match="NUL"):
        onnxfold.slim(path, f"{path}\0.other")
    with pytest.raises(onnxfold.CheckError, match="batch"):
        onnxfold.slim(path, require_static=True)


def test_verify_passes_a_true_result_and_names_a_false_one(onnxfold, path):
    assert onnxfold.verify(path, onnxfold.slim(path)) is True
    assert onnxfold.verify(path, model_of(GRAPH.replace("batch", "7")))
    with pytest.raises(onnxfold.CheckError, match="output y.*elements differ"):
        onnxfold.verify(path, model_of(GRAPH.replace("{1, 2, 3}", "{1, 2, 3.01}")), input_data={"flag": True})
    with pytest.raises(onnxfold.CheckError, match=r"int64\[2\] became int64\[1\]"):
        onnxfold.verify(path, model_of(GRAPH.replace("Shape(", "Shape<end = 1>(").replace("int64[2]", "int64[1]")))
    with pytest.raises(onnxfold.CheckError, match="cannot load the result"):
        onnxfold.verify(path, b"not a model")
    with pytest.raises(TypeError, match="not tuple"):
        onnxfold.verify(path, onnxfold.simplify(path))
    with pytest.raises(onnxfold.FileError, match="absent.onnx"):
        onnxfold.verify("absent.onnx", path)
    with pytest.raises(ValueError, match="bach"):
        onnxfold.verify(path, path, dims={"bach": 1})


def test_ctrl_c_stops_a_run(site, tmp_path):
    # The run reports far more than a pipe holds, so it cannot finish before the signal has been sent.
    nodes = "".join(f"v{i + 1} = Identity(v{i})\n" for i in range(50000))
    onnx.save(model_of(f"g (float[1] v0) => (float[1] v50000) {{ {nodes} }}"), tmp_path / "in.onnx")
    script = (
        "import signal, onnxfold; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "onnxfold.slim('in.onnx', 'out.onnx', verbose=True)"
    )
    environment = {**os.environ, "PYTHONPATH": str(site)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        job.send_signal(signal.SIGINT)
        assert job.stderr.read().endswith(b"KeyboardInterrupt\n")
    assert os.listdir(tmp_path) == ["in.onnx"]


@pytest.fixture
def source(tmp_path):
    """A copy of what a source distribution holds, since a build leaves files beside it."""
    kept = {"LICENSE", "MANIFEST.in", "pyproject.toml", "python", "setup.py"}
    for line in (ROOT / "MANIFEST.in").read_text().splitlines():
        kept.update(line.split()[1:] if line.startswith(("include", "graft")) else [])
    for name in kept:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, tmp_path / "source" / name)
    return tmp_path / "source"


def pip(*arguments, **variables):
    line = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, arguments)]
    return subprocess.run(line, env={**os.environ, **variables}, capture_output=True, text=True)


def test_a_missing_build_tool_is_named(source, tmp_path):
    done = pip("wheel", "-w", tmp_path, source, PATH=str(tmp_path))
    assert done.returncode != 0
    assert "needs autoreconf" in done.stderr + done.stdout


def test_a_wheel_works_alone_in_a_new_environment(source, path, tmp_path):
    done = pip("wheel", "-w", tmp_path, source, CFLAGS="-O0")
    assert done.returncode == 0, done.stdout + done.stderr
    [wheel] = tmp_path.glob("onnxfold-*-py3-none-*.whl")
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    assert "onnxfold/py.typed" in sizes
    [metadata] = [zipfile.ZipFile(wheel).read(name).decode() for name in sizes if name.endswith("/METADATA")]
    assert 'Requires-Dist: onnxruntime; extra == "verify"' in metadata
    assert sizes["onnxfold/onnxfold"] < sizes["onnxfold/libonnxfold.so.0"] / 4

    venv.create(tmp_path / "new")
    programs = tmp_path / "new" / "bin"
    done = pip("--python", programs / "python", "install", "--no-index", wheel)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(source)
    for line in (
        [programs / "python", "-c", "import sys, onnxfold; onnxfold.slim(*sys.argv[1:])"],
        [programs / "python", "-m", "onnxfold"],
        [programs / "onnxfold"],
    ):
        subprocess.run([*line, path, "out.onnx"], cwd=tmp_path, check=True)
        assert operations(onnx.load(tmp_path / "out.onnx")) == ["Add", "Where", "Shape"]
        (tmp_path / "out.onnx").unlink()
    assert subprocess.run([programs / "onnxfold", "--no-such-flag"]).returncode == 2


def test_the_peers_keywords_that_change_nothing(onnxfold):
    plain = onnxfold.slim(model_of())
    providers = ["CPUExecutionProvider", ("CUDAExecutionProvider", {})]
    assert onnxfold.simplify(model_of(), providers=providers, gemm_fusion_backend="ort_cpu")[0] == plain
    assert onnxfold.slim(model_of(), inspect=True) == plain


def test_a_list_of_models_is_described(onnxfold, path, capsys):
    assert onnxfold.slim([path, onnxfold.slim(path)], inspect=True) is None
    assert ["Mul", "1", "0"] in [line.split() for line in capsys.readouterr().out.splitlines()]
    with pytest.raises(onnxfold.Error, match="absent"):
        onnxfold.slim(["absent.onnx"])


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", ["json", "textproto", "onnxtxt"])
def test_text_formats_are_read_and_written(onnxfold, tmp_path, suffix):
    source, output = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    onnx.save(model_of(), source)
    assert onnxfold.slim(source, output) is None
    assert operations(onnx.load(output)) == ["Add", "Where", "Shape"]
    assert onnxfold.verify(source, output)
    assert sorted(os.listdir(tmp_path)) == [source.name, output.name]
    source.write_text("nonsense")
    with pytest.raises(onnxfold.Error, match="not an ONNX model"):
        onnxfold.slim(source)


def test_a_model_without_its_external_data_keeps_its_references(onnxfold, tmp_path):
    whole = model_of("""g (float[1,40] x) => (float[1,40] y, int64[2] size, float[40,40] z) {
        i = Identity(w) t = Transpose(i) y = MatMul(x, t) size = Shape(t) z = Add(x, inline) }""")
    weights = np.arange(1600, dtype=np.float32).reshape(40, 40)
    whole.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(whole, tmp_path / "in.onnx", save_as_external_data=True, location="in.onnx.data")
    bare = onnx.load(tmp_path / "in.onnx", load_external_data=False)
    bare.graph.initializer.append(onnx.numpy_helper.from_array(-weights, "inline"))
    result, _ = onnxfold.simplify(bare)
    assert not {"Identity", "Shape"} & {*operations(result)}
    onnx.save(result, tmp_path / "out.onnx")
    y, size, _ = run(tmp_path / "out.onnx", {"x": np.eye(1, 40, dtype=np.float32)})
    assert y.tolist() == [weights[:, 0].tolist()] and size.tolist() == [40, 40]
    with pytest.raises(onnxfold.ArgumentError, match="without its external data"):
        onnxfold.slim(bare, tmp_path / "in.onnx", save_as_external_data=True)
    assert (tmp_path / "in.onnx.data").read_bytes() == weights.tobytes()


def test_inspect_gives_types_and_symbolic_shapes(onnxfold):
    model = model_of("""g (float[a,3] x, float[b,3] z) => (y) <int64 zero = {0}> {
        copy = Identity(x)
        both = Concat<axis=0>(copy, z)
        found = NonZero(both)
        list = SequenceConstruct(x, x)
        y = SequenceAt(list, zero)
    }""")
    values = onnxfold.inspect(model)
    assert values["copy"] == (onnx.TensorProto.FLOAT, ("a", 3), "tensor")
    assert values["both"].shape == ("a + b", 3)
    assert values["found"] == (onnx.TensorProto.INT64, (2, None), "tensor")
    assert values["zero"].shape == ()
    assert values["list"].kind == "sequence"
    assert onnxfold.inspect(model, dims={"a": 2})["both"].shape == ("b + 2", 3)


def test_the_report_is_that_of_the_command(onnxfold, path):
    assert command(path, path.with_name("a.onnx"), "--report", path.with_name("r.json")).returncode == 0
    expected = {**json.loads(path.with_name("r.json").read_text()), "milliseconds": 0}
    assert expected["nodes"] == {"before": 5, "after": 3}
    reports = [
        onnxfold.slim(path, path.with_name("b.onnx"), report=True),
        onnxfold.slim(path, report=True)[1],
        onnxfold.simplify(model_of(), report=True)[1],
    ]
    assert [{**report, "milliseconds": 0} for report in reports] == [expected] * 3
