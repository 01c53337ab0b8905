"""Exported models, end to end, with ONNX Runtime as the judge."""

import numpy as np
import onnx
import pytest
from support import (
    ROOT,
    assert_agree,
    assert_described,
    assert_right_in_default_session,
    constant_outputs,
    operations,
    session,
    simplify,
)

MODELS = sorted(path.parent for path in (ROOT / "tests/models").glob("*/model.onnx"))
each_model = pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)


def feeds(folder):
    archives = [np.load(path) for path in sorted(folder.glob("inputs_*.npz"))]
    assert archives
    return [{k: v.astype(object) if v.dtype.kind == "U" else v for k, v in archive.items()} for archive in archives]


@each_model
def test_results_and_interface_stay(folder):
    before = onnx.load(folder / "model.onnx")
    original = session(before)
    expected = [original.run(None, feed) for feed in feeds(folder)]
    tolerance = 2e-2 if "fp16" in folder.name else 2e-4
    counts = [] if before.functions else [len(operations(before))]
    for flags in ["--exact"], [], ["--aggressive"]:
        after = simplify(before, *flags)
        onnx.checker.check_model(after, full_check=True)
        assert list(after.graph.input) == list(before.graph.input)
        assert [v.name for v in after.graph.output] == [v.name for v in before.graph.output]
        assert (after.ir_version, after.opset_import) == (before.ir_version, before.opset_import)
        assert_right_in_default_session(before, after, feeds(folder)[:1], tolerance)
        simplified = session(after)
        for feed, outputs in zip(feeds(folder), expected, strict=True):
            assert_agree(outputs, simplified.run(None, feed), tolerance)
        assert simplify(after, *flags) == after, "a second run changed it"
        counts.append(len(operations(after)))
    assert counts == sorted(counts, reverse=True)


@each_model
def test_inferred_shapes_are_the_real_ones(folder):
    """The shapes are inferred on the simplified graph, and measured on each value that the original has too."""
    before = onnx.load(folder / "model.onnx")
    after = simplify(before, "--exact", "--record-shapes=all")
    if before.functions:
        before = onnx.ModelProto.FromString(after.SerializeToString())
    computed = {name for node in before.graph.node for name in node.output}
    infos = [info for info in after.graph.value_info if info.name in computed and info.type.HasField("tensor_type")]
    assert len(infos) > len(after.graph.node) // 2
    del before.graph.value_info[:]
    before.graph.output.extend(onnx.ValueInfoProto(name=info.name) for info in infos)
    exposed = session(before)
    for feed in feeds(folder):
        dimensions = (zip(v.type.tensor_type.shape.dim, feed[v.name].shape, strict=True) for v in before.graph.input)
        sizes = {dimension.dim_param: size for pairs in dimensions for dimension, size in pairs}
        for info, array in zip(infos, exposed.run([info.name for info in infos], feed), strict=True):
            assert_described(info, array, sizes)


@each_model
def test_with_constant_inputs_the_whole_model_folds(folder):
    model, feed = onnx.load(folder / "model.onnx"), feeds(folder)[0]
    # A file cannot store a map, so what a ZipMap reads is compared instead.
    for node in [node for node in model.graph.node if node.op_type == "ZipMap"]:
        next(v for v in model.graph.output if v.name == node.output[0]).CopyFrom(
            onnx.ValueInfoProto(name=node.input[0])
        )
    expected = session(model).run(None, feed)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in feed.items())
    del model.graph.input[:]
    actual = constant_outputs(simplify(model, "--fold-all"))
    assert actual is not None
    if "int8" in folder.name or "qdq" in folder.name:
        # On CPUs without VNNI the runtime saturates some sums of products, and each step so lost moves all that follow.
        for want, got in zip(expected, actual, strict=True):
            assert np.abs(want - got).mean() <= 0.01 * np.abs(want).max()
    else:
        assert_agree(expected, actual, 2e-2 if "fp16" in folder.name else 2e-4)
