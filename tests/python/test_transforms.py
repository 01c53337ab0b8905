import numpy as np
import pytest
from one_operator import check, check_inference, folded
from samples import BFLOAT16, INTEGERS, SPECIALS, check_declines, check_reference, check_values, sample

UNARY = """Abs Neg Sign Relu Ceil Floor Round IsNaN IsInf Reciprocal Sqrt Exp Log Erf Sin Cos Tan Asin Acos Atan Sinh
    Cosh Tanh Asinh Acosh Atanh Sigmoid Softplus Softsign Mish HardSwish HardSigmoid Elu Selu Celu LeakyRelu
    ThresholdedRelu Shrink Gelu"""


@pytest.mark.parametrize("op", UNARY.split())
def test_unary(op):
    check(op, [np.concatenate([SPECIALS, sample([20])]).reshape(2, 15)], opset=21)
    check_reference(op, [np.linspace(-0.9, 3.3, 7)], opset=28)
    if op != "Celu":
        check(op, [sample([11], np.float16)], opset=21, dynamic=())


@pytest.mark.parametrize(
    ("op", "opset", "attributes"),
    [
        ("IsInf", 10, {"detect_negative": 0}),
        ("IsInf", 20, {"detect_positive": 0}),
        ("HardSigmoid", 7, {"alpha": 0.4, "beta": 0.1}),
        ("Elu", 7, {"alpha": 0.3}),
        ("Selu", 7, {"alpha": 2.0, "gamma": 3.0}),
        ("Celu", 12, {"alpha": 2.5}),
        ("LeakyRelu", 16, {"alpha": -0.5}),
        ("ThresholdedRelu", 7, {"alpha": 0.5}),
        ("Swish", 24, {"alpha": 1.7}),
        ("Shrink", 9, {"lambd": 1.0, "bias": 0.25}),
        ("Gelu", 20, {"approximate": "tanh"}),
        ("Scale", 7, {"scale": 3.0}),
        ("Affine", 7, {"alpha": 2.0, "beta": -1.0}),
        ("ScaledTanh", 7, {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", 7, {"alpha": 2.0, "beta": 0.5}),
        ("ImageScaler", 7, {"scale": 0.5, "bias": [1.0, -2.0]}),
    ],
)
def test_attributes(op, opset, attributes):
    check(op, [np.concatenate([SPECIALS, sample([14])]).reshape(2, 2, 2, 3)], opset=opset, **attributes)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype):
    x = np.append(sample([9], dtype), dtype([0, np.iinfo(dtype).min, np.iinfo(dtype).max]))
    for op in ["Abs", "Sign", "BitwiseNot", *(["Neg", "Relu"] if np.iinfo(dtype).min else [])]:
        check_reference(op, [x], opset=21)
    check("Shrink", [dtype([0, 1, 2, 100])], opset=9, bias=1.5, lambd=1.5, dynamic=())


def test_huge_and_tiny_doubles():
    x = np.float64([1e-300, 1e160, 1.7e308])
    for op, function in {"Asinh": np.arcsinh, "Log1p": np.log1p, "Softplus": lambda x: np.logaddexp(x, 0)}.items():
        np.testing.assert_allclose(folded(op, [x], opset=29)[0], function(x), rtol=1e-15)
    np.testing.assert_allclose(folded("Acosh", [x[1:]], opset=29)[0], np.arccosh(x[1:]), rtol=1e-15)
    np.testing.assert_allclose(folded("Expm1", [x[:1]], opset=29)[0], x[:1], rtol=1e-15)


def test_hyperbolic_doubles_overflow_later_than_exp():
    x = np.float64([708.9, 709.9, -710.4])
    for op, function in {"Sinh": np.sinh, "Cosh": np.cosh}.items():
        np.testing.assert_allclose(folded(op, [x], opset=22)[0], function(x), rtol=1e-15)
        assert folded(op, [np.float64([710.5])], opset=22)[0] == np.inf


@pytest.mark.parametrize("dtype", [np.float32, BFLOAT16])
def test_gated_activations(dtype):
    inputs = [sample([3, 4], dtype), sample([3, 4], dtype, seed=1)]
    check_reference("SwiGLU", inputs, opset=29, alpha=1.5)
    check_reference("GeGLU", inputs, opset=29)
    check_reference("GeGLU", inputs, opset=29, approximate="tanh")
    check_declines("SwiGLU", [inputs[0], inputs[1][:1]], opset=29)


def test_not_scalars_and_empty_tensors():
    check("Not", [sample([5], bool)], opset=7)
    check("Exp", [np.float32(1)], opset=13)
    check("Exp", [sample([2, 0])], opset=13)


def test_bad_arguments_decline():
    check_declines("Gelu", [SPECIALS], opset=20, approximate="fast")
    check_declines("ScaledTanh", [SPECIALS], opset=7, alpha=1.0)
    check_declines("ImageScaler", [sample([1, 3, 1, 1])], opset=7, bias=[1.0])
    check_declines("Shrink", [np.int64([2**40 + 1])], opset=9)


def test_dropout_folds_only_where_it_drops_nothing():
    x = sample([2, 3])
    check("Dropout", [x], opset=7)
    check("Dropout", [x, np.float32(0.5), np.False_], opset=13, outputs=2)
    check("Dropout", [x, np.float32(0), np.True_], opset=22, outputs=2)
    check_values("Dropout", [x], [x], opset=6, is_test=1)
    check_declines("Dropout", [x], opset=6)
    check_declines("Dropout", [x, None, np.True_], opset=13)
    assert folded("Dropout", [x], opset=10, outputs=2) is None


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "drawn"),
    [
        ("RandomNormal", [], {"shape": [2, 3]}, np.zeros((2, 3), np.float32)),
        ("RandomUniform", [], {"shape": [4], "dtype": 11, "seed": 1.0}, np.zeros(4)),
        ("RandomNormalLike", [np.zeros(2)], {}, np.zeros(2)),
        ("RandomUniformLike", [np.int32([1])], {"dtype": 1}, np.zeros(1, np.float32)),
        ("Bernoulli", [np.float32([0.5])], {"dtype": 9}, np.zeros(1, bool)),
        ("Multinomial", [sample([2, 5])], {"sample_size": 3}, np.zeros((2, 3), np.int32)),
    ],
)
def test_random_operators_are_inferred_and_never_folded(op, inputs, attributes, drawn):
    check_declines(op, inputs, opset=22, **attributes)
    [info] = check_inference(op, inputs, [drawn], (), opset=22, **attributes)
    assert info.type.tensor_type.elem_type and len(info.type.tensor_type.shape.dim) == drawn.ndim


def test_celu_does_not_divide_by_an_alpha_of_zero():
    check_declines("Celu", [np.float32([-1, 0, 1])], opset=12, alpha=0.0)
