import ml_dtypes
import numpy as np
import pytest
from one_operator import check, check_inference, model_of
from onnx import TensorProto, helper
from samples import INTEGERS, REALS, SPECIALS, check_declines, check_disputed, check_reference, check_values, sample
from support import constant_outputs, run, simplify

FLOAT8 = [TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E4M3FNUZ, TensorProto.FLOAT8E5M2, TensorProto.FLOAT8E5M2FNUZ]
NARROW_REALS = [TensorProto.BFLOAT16, TensorProto.FLOAT4E2M1, TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2]
NARROW_INTEGERS = [TensorProto.INT4, TensorProto.UINT4, TensorProto.INT2, TensorProto.UINT2]
WIDE_RANGE = np.concatenate([SPECIALS[1:], sample([60]) * np.float32(4) ** np.arange(-15, 15, 0.5, np.float32)])


def number(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@pytest.mark.parametrize("dtype", [*INTEGERS, *REALS, bool])
def test_common_types(dtype):
    x = sample([7], dtype)
    x = abs(x) if dtype in REALS else x
    for to in [np.int8, np.uint16, np.int64, np.float32, np.float16, np.float64, bool, object]:
        check("Cast", [x], opset=21, to=number(to), dynamic=())


@pytest.mark.parametrize("to", FLOAT8 + NARROW_REALS)
def test_narrow_reals(to):
    for saturate in [0, 1]:
        check_reference("Cast", [WIDE_RANGE], opset=28, to=to, saturate=saturate)
    with np.errstate(all="ignore"):
        narrow = WIDE_RANGE.astype(helper.tensor_dtype_to_np_dtype(to))
    check_reference("Cast", [narrow], opset=28, to=TensorProto.DOUBLE)


@pytest.mark.parametrize("to", NARROW_INTEGERS)
def test_narrow_integers(to):
    dtype = helper.tensor_dtype_to_np_dtype(to)
    x = np.arange(-9, 18)
    check_reference("Cast", [x], opset=25, to=to)
    check_values("Cast", [x.astype(np.float32)], [x.astype(dtype)], opset=25, to=to)
    check_reference("Cast", [x.astype(dtype)], opset=25, to=TensorProto.FLOAT16)
    check_disputed("Cast", [np.float32([1.75])], [np.array([1], dtype)], opset=25, to=to)


@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
@pytest.mark.parametrize("saturate", [0, 1])
def test_bare_exponents(mode, saturate):
    x = np.append(abs(WIDE_RANGE), np.float32([np.nan, 2e38, 5e-39, 1e-38, 1.5]))
    model = model_of("Cast", [x], opset=24, to=TensorProto.FLOAT8E8M0, round_mode=mode, saturate=saturate)
    model.graph.node[0].output[0] = "narrow"
    model.graph.node.append(helper.make_node("Cast", ["narrow"], ["y0"], to=TensorProto.FLOAT))
    np.testing.assert_array_equal(constant_outputs(simplify(model, "--fold-all")), run(model))


def test_infinity_saturates_only_from_opset_24():
    expected = np.array([np.nan, 240], ml_dtypes.float8_e4m3fnuz)
    check_disputed("Cast", [np.float32([np.inf, 1e9])], [expected], opset=21, to=TensorProto.FLOAT8E4M3FNUZ)


def test_strings():
    check("Cast", [np.append(SPECIALS, np.float32([1 / 3, 1e20]))], opset=13, to=TensorProto.STRING)
    check("Cast", [np.array(["3.14", "1E3", "-inf", "+INF", "NaN", "-0"], object)], opset=13, to=TensorProto.FLOAT)
    check("Cast", [np.array(["-9223372036854775808", "+7"], object)], opset=13, to=TensorProto.INT64)
    check("Cast", [np.array(["18446744073709551615"], object)], opset=13, to=TensorProto.UINT64)


def test_opset_1_names_the_type():
    check_values("Cast", [np.float32([-2.5])], [np.int32([-2])], opset=1, to="INT32")


@pytest.mark.parametrize(
    ("x", "to"),
    [
        (np.float32([np.nan]), TensorProto.INT32),
        (np.float32([2**31]), TensorProto.INT32),
        (np.float64([2**63]), TensorProto.INT64),
        (np.float32([-1]), TensorProto.UINT8),
        (np.full(70000, 300, np.float32), TensorProto.UINT8),
        (np.float32([-1]), TensorProto.FLOAT8E8M0),
        (np.float32([1]), TensorProto.COMPLEX64),
        (np.float32([1]), 99),
        *((np.array([text], object), TensorProto.INT8) for text in ["", "2.5", "300", "1\0"]),
        *((np.array([text], object), TensorProto.FLOAT) for text in ["one", "1,5", "1e999"]),
    ],
)
def test_undefined_casts_decline(x, to):
    check_declines("Cast", [x], opset=24, to=to)


def test_cast_like_needs_only_the_type():
    check("CastLike", [SPECIALS, sample([2], np.float16)], opset=21)
    model = model_of("CastLike", [np.float32([1.5, -2]), np.int64([0])], opset=21, dynamic=(1,))
    np.testing.assert_array_equal(constant_outputs(simplify(model)), [np.int64([1, -2])])
    [info] = check_inference("CastLike", [SPECIALS, np.zeros(1)], [np.float64(SPECIALS)], (0, 1), opset=21)
    assert info.type.tensor_type.elem_type == TensorProto.DOUBLE


def test_bit_cast():
    for x, to in [(SPECIALS, np.int32), (sample([3], np.int64), np.uint64), (np.uint8([0, 1]), bool)]:
        check_values("BitCast", [x], [x.view(to)], opset=26, to=number(to))
    check_declines("BitCast", [SPECIALS], opset=26, to=TensorProto.INT64)
    check_declines("BitCast", [np.uint8([2])], opset=26, to=TensorProto.BOOL)
