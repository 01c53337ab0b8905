import numpy as np
import pytest
from one_operator import check, check_inference, folded, model_of
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from samples import check_declines, check_disputed, check_reference, sample

ALL = ["--fold-all"]
X = sample([3, 6, 2]) * 40
# The shape of the scale, and the attributes that go with it.
GRANULARITIES = [
    ([], {}),
    ([1], {"axis": 7}),
    ([6], {}),
    ([2], {"axis": -1}),
    ([3, 2, 2], {"block_size": 3}),
    ([3, 2, 2], {"block_size": 4}),
    ([1, 6, 2], {"block_size": 5, "axis": 0}),
]
NARROW = "INT4 UINT4 INT2 UINT2 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ FLOAT4E2M1 FLOAT6E2M3 FLOAT6E3M2"
BLOCKS = {
    32: {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18, "mxfp4": 17},
    64: {"nvfp4": 36, "q2_0": 18},
    128: {"q1_0": 18},
    256: {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292}
    | {"iq4_xs": 136, "tq1_0": 54, "tq2_0": 66},
}


@pytest.mark.parametrize(("shape", "attributes"), GRANULARITIES)
def test_granularities(shape, attributes):
    scale = abs(sample(shape)) + np.float32(0.1)
    for dtype in [np.uint8, np.int16]:
        zero = sample(shape, dtype)
        check("QuantizeLinear", [X, scale, zero], opset=21, flags=ALL, dynamic=(), **attributes)
        check("DequantizeLinear", [sample(X.shape, dtype), scale, zero], opset=21, flags=ALL, dynamic=(), **attributes)
    check("QuantizeLinear", [X, scale], opset=21, flags=ALL, **attributes)
    check("DequantizeLinear", [sample(X.shape, np.int8), scale], opset=21, flags=ALL, **attributes)


def test_ties_infinities_and_other_precisions():
    x = np.float32([0.5, 1.5, -2.5, np.inf, -1e20])
    check("QuantizeLinear", [x, np.float32(1), np.int8(3)], opset=10, flags=ALL)
    check("DequantizeLinear", [sample([5], np.int32), np.float32(0.3)], opset=10, flags=ALL)
    check("DequantizeLinear", [sample([5], np.int8), np.float16(0.3)], opset=19, flags=ALL)
    check_reference("DequantizeLinear", [sample([5], np.int8), np.float16(0.3)], ALL, opset=23, output_dtype=1)
    halves = [np.float16([1001, 7.1]), np.float16(0.3), np.int16(0)]
    check("QuantizeLinear", halves, opset=21, flags=ALL)
    halves[0][0] = 1002
    check_disputed("QuantizeLinear", halves, [(halves[0] / halves[1]).round().astype(np.int16)], opset=23)


@pytest.mark.parametrize("name", NARROW.split())
def test_narrow_types(name):
    to = getattr(TensorProto, name)
    x = np.float32(4) ** np.arange(-6, 12, 0.5, np.float32).reshape(X.shape) * X
    for saturate in [0, 1]:
        check_reference("QuantizeLinear", [x, np.float32(64)], ALL, opset=28, output_dtype=to, saturate=saturate)
    codes = (X / 20).astype(np.int8).astype(helper.tensor_dtype_to_np_dtype(to))
    check_reference("DequantizeLinear", [codes, sample([6])], ALL, opset=28)


def test_dynamic_quantization():
    for x in [X, abs(X), -abs(X), X * 0, X[:0]]:
        check("DynamicQuantizeLinear", [x], opset=11, outputs=3, flags=ALL)


@pytest.mark.parametrize(
    "attributes", [{"bits": 3}, {"bits": 8}, {"radix": 3, "group_size": 5}, {"radix": 7, "group_size": 22}]
)
@pytest.mark.parametrize(("axis", "word"), [(-1, TensorProto.UINT8), (1, TensorProto.UINT32)])
def test_packing(attributes, axis, word):
    codes = (sample([2, 23, 7], np.uint32) % attributes.get("radix", 2 ** attributes.get("bits", 0))).astype(np.uint8)
    description = {"opset": 29, "axis": axis, **attributes}
    check_reference("Pack", [codes], ALL, output_type=word, **description)
    [words] = folded("Pack", [codes], ALL, output_type=word, **description)
    check_inference("Pack", [codes], [words], output_type=word, **description)
    np.testing.assert_array_equal(folded("Unpack", [words, np.int64(codes.shape[axis])], ALL, **description), [codes])


@pytest.mark.parametrize(
    ("name", "elements", "size"), [(n, e, s) for e, sizes in BLOCKS.items() for n, s in sizes.items()]
)
def test_block_formats(name, elements, size):
    x = sample([6 * size], np.uint8)
    description = {"opset": 29, "format": f"gguf:{name}", "shape": [3, 2 * elements]}
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model_of("DequantizePacked", [x], **description)).run(None, {})
    np.testing.assert_array_equal(folded("DequantizePacked", [x], ALL, **description), expected)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("QuantizeLinear", [np.float32([np.nan]), np.float32(1)], {}),
        ("QuantizeLinear", [X, sample([5])], {}),
        ("QuantizeLinear", [X, sample([6]), np.uint8(0)], {}),
        ("QuantizeLinear", [X, sample([3, 2, 2])], {"block_size": 2}),
        ("QuantizeLinear", [X, np.float32(1)], {"output_dtype": TensorProto.STRING}),
        ("DequantizeLinear", [np.int8([1, 2]), sample([2])], {}),
        ("DynamicQuantizeLinear", [np.float32([np.inf])], {"outputs": 3}),
        ("Pack", [np.uint8([8])], {"bits": 3}),
        ("Pack", [np.uint8([1])], {"radix": 2, "group_size": 2**60}),
        ("Unpack", [np.uint8([1]), np.int64(9)], {"bits": 1}),
        ("Unpack", [np.uint8([1]), np.int64(2**62)], {"bits": 8}),
        ("Unpack", [np.uint8([243]), np.int64(5)], {"radix": 3, "group_size": 5}),
        ("DequantizePacked", [np.zeros(17, np.uint8)], {"format": "gguf:q4_0", "shape": [32]}),
        ("DequantizePacked", [np.zeros(66, np.uint8)], {"format": "gguf:iq2_xxs", "shape": [256]}),
    ],
)
def test_declines(op, inputs, attributes):
    check_declines(op, inputs, opset=29, **attributes)
