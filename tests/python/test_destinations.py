"""Where a model and its weights go: through links, into which file, and under which names."""

import json
import os
import subprocess
import tempfile

import numpy as np
import onnx
import onnxruntime
import pytest
from command_support import conv_bn, parse, reals
from file_support import SIDE, external, lay, model
from onnx import helper, numpy_helper
from support import COMMAND, assert_agree, operations, run

FEED = {"x": reals(SIDE, SIDE)}


def assert_simplified(path):
    assert operations(onnx.load(path)) == ["Concat"]
    assert_agree(run(model(), FEED), run(path, FEED))


@pytest.mark.parametrize("old", [{"store/model.onnx": b"old"}, {"store/other": b""}])
def test_a_chain_of_links_is_written_through(shop, old):
    links = {"out.onnx": "store/latest", "store/latest": "model.onnx", "report": "store/report"}
    lay(shop.folder, {"in.onnx": model(), "store/report": b"old"} | old | links)
    shop.simplify("--report", "report")
    assert {name: os.readlink(shop.folder / name) for name in links} == links
    assert_simplified(shop.folder / "store/model.onnx")
    assert "nodes" in json.loads((shop.folder / "store/report").read_text())


def test_the_data_is_named_after_the_target_of_a_link(shop):
    lay(shop.folder, external() | {"out.onnx": "v2.onnx"})
    shop.simplify()
    assert [path.name for path in shop.folder.glob("*.data")] == ["v2.onnx.data"]
    assert_simplified(shop.folder / "out.onnx")


def test_a_link_that_would_part_a_model_from_its_data_is_refused(shop):
    lay(shop.folder, external() | {"out.onnx": "store/model.onnx", "store/model.onnx": b""})
    assert "write to store/model.onnx instead" in shop.fail(2)


def test_a_link_to_the_weights_or_to_itself_is_refused(shop):
    lay(shop.folder, external() | {"out.onnx": "weights", "loop": "loop"})
    before = shop.contents()
    assert "needs that file" in shop.run("in.onnx", "out.onnx").stderr
    assert "cannot write loop" in shop.run("in.onnx", "loop").stderr
    assert shop.contents() == before and (shop.folder / "loop").is_symlink()


@pytest.mark.parametrize("output", ["snapshot/in.onnx", "snapshot/same.onnx"])
def test_a_cache_stays_whole(shop, output):
    files = external("in.onnx.data")
    blobs = {"blobs/a": files["in.onnx"], "blobs/b": files["in.onnx.data"]}
    links = {"in.onnx": "../blobs/a", "same.onnx": "../blobs/a", "in.onnx.data": "../blobs/b"}
    lay(shop.folder, blobs)
    lay(shop.folder / "snapshot", links)
    assert shop.run("snapshot/in.onnx", output).returncode == 0
    assert {name: (shop.folder / name).read_bytes() for name in blobs} == blobs
    assert_simplified(shop.folder / output)


def test_a_hard_link_is_another_model(shop):
    lay(shop.folder, external("out.onnx.data"))
    os.link(shop.folder / "in.onnx", shop.folder / "out.onnx")
    before = shop.contents()
    assert "needs that file" in shop.run("in.onnx", "out.onnx").stderr
    assert shop.contents() == before


def test_a_folder_of_hard_links_is_another_folder(shop):
    files = external("in.onnx.data")
    lay(shop.folder, files)
    (shop.folder / "copy").mkdir()
    for name in files:
        os.link(shop.folder / name, shop.folder / "copy" / name)
    assert shop.run("in.onnx", "copy/in.onnx").returncode == 0
    assert {name: (shop.folder / name).read_bytes() for name in files} == files
    assert_simplified(shop.folder / "copy/in.onnx")


def test_an_open_file_without_a_name_is_written(shop):
    shop.save(model())
    with tempfile.TemporaryFile(dir=shop.folder) as file:
        shop.run("in.onnx", f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert operations(onnx.load_from_string(file.read())) == ["Concat"]


def split(parts):
    names = ", ".join(f"p{i}" for i in range(parts))
    text = f"g (float[{parts}] x) => (float[1] y) {{ {names} = Split(x, lengths) y = Sum({names}) }}"
    return parse(text, lengths=np.ones(parts, np.int64)), parts


def sequence(parts):
    text = f"g (float[{parts}] x) => (seq(float[1]) y) {{ y = SplitToSequence(x, lengths) }}"
    return parse(text, lengths=np.ones(parts, np.int32)), parts


def one_hot(side):
    text = f"g (float[2] x) => (float[{side},{side},3] y) <int64 depth = {{3}}> {{ y = OneHot(i, depth, x) }}"
    return parse(text, 10, i=np.ones((side, side), np.int64)), 2


def sparse(count):
    result = parse(f"g (float[{count}] x) => (float[400,{count}] y) {{ y = Add(x, s) }}")
    values, places = (
        numpy_helper.from_array(reals(count), "v"),
        numpy_helper.from_array(np.arange(count)[:, None] * [0, 1]),
    )
    tensor = helper.make_sparse_tensor(values, places, [400, count])
    result.graph.node.insert(0, helper.make_node("Constant", [], ["s"], sparse_value=tensor))
    return result, count


@pytest.mark.parametrize("make, size", [(split, 600), (sequence, 70_000), (one_hot, 32), (sparse, 2000)])
def test_what_the_checker_and_inference_read_stays_inline(shop, make, size):
    before, length = make(size)
    shop.save(before)
    shop.simplify("--save-as-external-data")
    onnx.checker.check_model(shop.folder / "out.onnx", full_check=True)
    assert_agree(run(before, {"x": reals(length)}), run(shop.folder / "out.onnx", {"x": reals(length)}))


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix, format", [("json", "JSON"), ("textproto", "text format"), ("onnxtxt", "text syntax")])
def test_a_text_format_is_named_with_a_remedy(shop, suffix, format):
    shop.save(conv_bn(), f"model.{suffix}")
    os.link(shop.folder / f"model.{suffix}", shop.folder / "misnamed.onnx")
    for source in (f"model.{suffix}", "misnamed.onnx"):
        error = shop.fail(1, source=source)
        assert format in error and "onnx.save" in error


def test_onnx_runtimes_format_is_named(shop):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(shop.folder / "in.ort")
    onnxruntime.InferenceSession(conv_bn().SerializeToString(), options)
    assert "ONNX Runtime's own" in shop.fail(1, source="in.ort")


@pytest.mark.parametrize("output", ["out.json", "out.pbtxt", "out.onnxtxt", "out.ort"])
def test_binary_is_not_written_under_the_name_of_another_format(shop, output):
    shop.save(conv_bn())
    done = shop.run("in.onnx", output)
    assert done.returncode == 2 and "write a .onnx file" in done.stderr
    assert os.listdir(shop.folder) == ["in.onnx"]


def test_make_follows_a_depfile_with_percent_signs(shop):
    lay(shop.folder, external("100%"))
    (shop.folder / "Makefile").write_text(f"%.out: in.onnx\n\t{COMMAND} $< $@ -q --depfile d\n-include d\n")

    def make(*flags):
        return subprocess.run(["make", *flags, "a%20b.out"], cwd=shop.folder, capture_output=True).returncode

    assert (make(), make("-q"), make("-q", "--what-if=100%")) == (0, 0, 1)
    (shop.folder / "100%").unlink()
    shop.save(model())
    assert make() == 0
