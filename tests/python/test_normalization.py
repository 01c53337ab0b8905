import numpy as np
import pytest
from one_operator import check
from samples import REALS, check_declines, check_disputed, check_values, sample

X = sample([2, 4, 3, 2])


def parameters(shape, count, dtype=np.float32):
    return [abs(sample(shape, dtype, seed)) for seed in range(count)]


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("axis", [-1, 1])
def test_layer_normalization(dtype, axis):
    x, (scale, bias) = X.astype(dtype), parameters(X.shape[axis:], 2, dtype)
    check("LayerNormalization", [x, scale, bias], opset=17, axis=axis, outputs=1 if dtype is np.float64 else 3)
    check("LayerNormalization", [x, scale], opset=11, axis=axis, epsilon=0.5)
    check("SimplifiedLayerNormalization", [x, scale], opset=11, axis=axis)
    check("RMSNormalization", [x, scale], opset=23, axis=axis, epsilon=0.5)


def test_layer_parameters_broadcast():
    check("LayerNormalization", [X, sample([4, 1, 1]), sample([2])], opset=17, axis=2)
    check("SimplifiedLayerNormalization", [X, sample([2])], opset=11, outputs=2)


def test_batch_normalization():
    for opset in [7, 9, 15]:
        check("BatchNormalization", [X, *parameters([4], 4)], opset=opset, epsilon=0.1)
    check("BatchNormalization", [X[:, :, 0, 0], *parameters([4], 4)], opset=15)
    check("BatchNormalization", [X, *parameters([4, 3, 2], 4)], opset=7, spatial=0)
    check("BatchNormalization", [X, *parameters([4], 4)], opset=15, training_mode=1, momentum=0.7, outputs=3)


def test_groups_and_instances():
    check("InstanceNormalization", [X, *parameters([4], 2)], opset=7, epsilon=0.1)
    check("GroupNormalization", [X, *parameters([4], 2)], opset=21, num_groups=2)
    scale, bias = parameters([2, 1], 2)
    groups = X.reshape(2, 2, -1)
    expected = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5) * scale + bias
    check_values(
        "GroupNormalization", [X, scale[:, 0], bias[:, 0]], [expected.reshape(X.shape)], opset=18, num_groups=2
    )


def test_mean_variance_normalization():
    check("MeanVarianceNormalization", [X], opset=13)
    check("MeanVarianceNormalization", [X], opset=13, axes=[1, -1])
    check("MeanVarianceNormalization", [X], opset=7, across_channels=1)
    check("MeanVarianceNormalization", [X], opset=7, normalize_variance=0)
    check_disputed("MeanVarianceNormalization", [np.ones_like(X)], [np.zeros_like(X)], opset=13)


def test_lp_normalization_and_lrn():
    for p, axis in [(1, 0), (2, -1), (2, 1)]:
        check("LpNormalization", [np.maximum(X, 0) * (1 - 2 * (p % 2))], opset=22, p=p, axis=axis)
    for size in [1, 3, 9]:
        check("LRN", [X], opset=13, size=size, alpha=0.5, beta=0.6, bias=2.0)
    squares = X**2 + np.pad(X[:, 1:] ** 2, [(0, 0), (0, 1), (0, 0), (0, 0)])
    check_values("LRN", [X], [X / (1 + squares / 2)], opset=13, size=2, alpha=1.0, beta=1.0)


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses(op, reduction):
    labels = sample([2, 3, 2], np.int64) % 4
    outputs = 2 if op.startswith("Softmax") else 1
    check(op, [X, labels], opset=13, reduction=reduction, outputs=outputs, dynamic=(0, 1))
    check(op, [X, labels, *parameters([4], 1)], opset=13, reduction=reduction, ignore_index=1)
    check_declines(op, [X, labels + 1], opset=13, reduction=reduction)
    check_declines(op, [X, labels[:1]], opset=13, reduction=reduction)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("LayerNormalization", [X, sample([3])], {}),
        ("LayerNormalization", [X, sample([2])], {"axis": 4}),
        ("BatchNormalization", [X, *parameters([3], 4)], {}),
        ("InstanceNormalization", [sample([4]), *parameters([4], 2)], {}),
        ("GroupNormalization", [X, *parameters([4], 2)], {"num_groups": 3}),
        ("GroupNormalization", [X, *parameters([4], 2)], {"num_groups": 0}),
        ("MeanVarianceNormalization", [sample([2, 2])], {}),
        ("LpNormalization", [X], {"p": 3}),
        ("LRN", [X], {"size": 0}),
    ],
)
def test_declines(op, inputs, attributes):
    check_declines(op, inputs, opset=21, **attributes)
