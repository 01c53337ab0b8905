"""Files and streams of the command for Node, which reaches them through Emscripten."""

import subprocess

import onnx
import pytest
from command_support import MODELS, Workshop, conv_bn, parse, reals
from support import COMMAND, assert_agree, operations, run


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def test_a_model_passes_through_pipes():
    model = (MODELS / "bert_dy18" / "model.onnx").read_bytes()
    done = subprocess.run([COMMAND, "-", "-"], input=model, capture_output=True, check=True)
    onnx.checker.check_model(onnx.ModelProto.FromString(done.stdout))
    assert b"nodes" in done.stderr
    assert b"\x1b" not in done.stderr


def test_a_model_and_its_data_replace_themselves(shop):
    feed = {"x": reals(1, 3, 2, 2)}
    shop.save(conv_bn(), "é.onnx", save_as_external_data=True, location="é.onnx.data", size_threshold=0)
    assert shop.run("é.onnx", "é.onnx").returncode == 0
    result = onnx.load(shop.folder / "é.onnx")
    assert operations(result) == ["Conv", "Relu"]
    assert_agree(run(conv_bn(), feed), run(result, feed))


def test_a_weight_past_four_gibibytes_is_refused_and_not_read_from_elsewhere(shop):
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }", w=reals(4))
    weight = model.graph.initializer[0]
    with open(shop.folder / "data", "wb") as file:
        file.seek(1 << 32)
        file.write(weight.raw_data)
    onnx.external_data_helper.set_external_data(weight, "data", offset=1 << 32, length=16)
    weight.ClearField("raw_data")
    shop.save(model)
    done = shop.run("in.onnx", "out.onnx")
    assert done.returncode == 1
    assert "too large" in done.stderr
