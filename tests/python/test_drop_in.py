"""Flags as users of other tools type them, and models as other tools leave them."""

import numpy as np
import onnx
import pytest
from command_support import conv_bn, parse, reals
from onnx import numpy_helper
from support import assert_agree, operations, run


def annotated():
    text = "g (float[2] x) => (float[2] y) { t = Neg(x) u = Mul(t, w) v = Exp(u) y = Sqrt(v) }"
    model = parse(text, **{name: reals(2) for name in ("w", "sx", "sw", "st", "shared")})
    for name, scale in {"x": "sx", "w": "sw", "t": "st", "u": "shared", "v": "shared"}.items():
        annotation = model.graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)
    return model


@pytest.mark.parametrize(
    "flags, nodes, annotations, weights",
    [
        ("--outputs t", "Neg", "x t", "st sx"),
        ("--outputs u", "Neg Mul", "x w t u", "shared st sw sx w"),
        ("--inputs v", "Sqrt", "v", "shared"),
        ("--outputs t --keep u", "Neg Mul", "x w t u", "shared st sw sx w"),
        ("--outputs t --keep sw", "Neg", "x t", "st sw sx"),
    ],
)
def test_a_cut_takes_annotations_with_it(shop, flags, nodes, annotations, weights):
    shop.save(annotated())
    after = shop.simplify(*flags.split(), "--check")
    assert operations(after) == nodes.split()
    assert [entry.tensor_name for entry in after.graph.quantization_annotation] == annotations.split()
    assert sorted(tensor.name for tensor in after.graph.initializer) == weights.split()


@pytest.mark.parametrize("flag", ["--inputs", "--outputs"])
def test_a_cut_at_an_unknown_rank_says_so(shop, flag):
    shop.save(parse("g (float[N,M] x) => (float[2] y) { s = Squeeze(x) y = Neg(s) }"))
    shop.simplify(flag, "s")
    assert "s has no known rank" in shop.done.stderr
    onnx.checker.check_model(shop.simplify("--input-shape", "x:1,2", flag, "s"))
    assert not shop.done.stderr


@pytest.mark.parametrize("flags", ["--dim batch=1", "--input-shape 1,3,8,8"])
def test_pinning_keeps_denotations(shop, flags):
    model, meanings = conv_bn(), ["DATA_BATCH", "DATA_CHANNEL", "DATA_FEATURE", "DATA_FEATURE"]
    model.graph.input[0].type.denotation = "IMAGE"
    for dim, meaning in zip(model.graph.input[0].type.tensor_type.shape.dim, meanings, strict=True):
        dim.denotation = meaning
    shop.save(model)
    after = shop.simplify(*flags.split()).graph.input[0].type
    assert after.denotation == "IMAGE" and [dim.denotation for dim in after.tensor_type.shape.dim] == meanings


def set_integer(shop, type, given):
    shop.save(parse(f"g ({type}[1] n, {type}[1] x) => ({type}[2] y) {{ y = Concat<axis=0>(n, x) }}"))
    if not isinstance(given, str):
        np.save(shop.folder / "n.npy", given.reshape(1))
    return "--set-input", f"n={given if isinstance(given, str) else 'n.npy'}"


@pytest.mark.parametrize(
    "type, given, expected",
    [
        ("int64", np.uint64(2**53 + 1), 2**53 + 1),
        ("uint64", np.int64(2**63 - 1), 2**63 - 1),
        ("uint64", np.float64(2**63 + 2048), 2**63 + 2048),
        ("uint64", str(2**64 - 1), 2**64 - 1),
        ("int64", str(-(2**63)), -(2**63)),
        ("int64", "1e18", 10**18),
        ("uint8", "-0", 0),
    ],
)
def test_a_large_integer_is_set_exactly(shop, type, given, expected):
    after = shop.simplify(*set_integer(shop, type, given))
    assert numpy_helper.to_array(after.graph.initializer[0]).tolist() == [expected]


@pytest.mark.parametrize(
    "type, given",
    [
        ("int64", np.uint64(2**63)),
        ("uint64", np.int64(-1)),
        ("int64", np.float64(2**63)),
        ("uint64", str(2**64)),
        ("uint64", "-1"),
        ("int64", str(-(2**63) - 1)),
        ("int64", f"{2**53 + 1}.0"),
    ],
)
def test_an_integer_that_does_not_fit_is_refused(shop, type, given):
    assert "cannot hold" in shop.fail(2, *set_integer(shop, type, given))


@pytest.mark.parametrize("flag", ["-v", "-vvv"])
def test_polygraphys_v_is_verbose(shop, flag):
    shop.save(conv_bn())
    assert "fuse-batch-norm" in shop.run("in.onnx", "--fold-constants", "-o", "out.onnx", flag).stdout
    assert operations(onnx.load(shop.folder / "out.onnx")) == ["Conv", "Relu"]


@pytest.mark.parametrize("flags, prints", [("--quiet true", False), ("-q --quiet=false --inspect false", True)])
def test_the_commands_own_switches_take_true_and_false(shop, flags, prints):
    shop.save(conv_bn())
    assert operations(shop.simplify(*flags.split())) == ["Conv", "Relu"]
    assert bool(shop.done.stdout) == prints


def test_providers_change_nothing(shop):
    shop.save(conv_bn())
    after, feed = (
        shop.simplify("--providers", "CUDAExecutionProvider", "CPUExecutionProvider"),
        {"x": reals(1, 3, 2, 2)},
    )
    assert_agree(run(conv_bn(), feed), run(after, feed))
