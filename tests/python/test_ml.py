"""The operators of ai.onnx.ml."""

import functools
import statistics

import numpy as np
import one_operator
import onnx
import pytest
import samples
from onnx import numpy_helper
from samples import sample
from support import assert_described, constant_outputs, run, simplify

check = functools.partial(one_operator.check, domain="ai.onnx.ml", opset=1)
check_declines = functools.partial(samples.check_declines, domain="ai.onnx.ml", opset=1)
check_disputed = functools.partial(samples.check_disputed, domain="ai.onnx.ml", opset=1)

X = sample([12, 3])
WORDS = np.array(["a", "z", "", "b"], object)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def reals(count, seed=1):
    return (sample([count], seed=seed) / 2).tolist()


def tensor(values, dtype):
    return numpy_helper.from_array(np.array(values, dtype))


def test_features():
    check("ArrayFeatureExtractor", [sample([2, 2, 3]), np.int64([[2], [0]])], dynamic=(0, 1))
    check_disputed("ArrayFeatureExtractor", [WORDS, np.int64([3])], [WORDS[None, 3:]])
    check_declines("ArrayFeatureExtractor", [X, np.int64([3])])
    check("FeatureVectorizer", [X, X[:, :1], X], inputdimensions=[3, 2, 1])
    check("FeatureVectorizer", [np.int64([1, 2])], inputdimensions=[2])
    check("Binarizer", [X], threshold=float(X[0, 0]))
    check("Imputer", [np.where(X > 1, np.nan, X)], imputed_value_floats=reals(3), replaced_value_float=np.nan)
    check("Imputer", [np.int64(X)], imputed_value_int64s=[2**60 + 1])
    for x in [X, np.float64(X[0]), np.int32(X)]:
        check("Scaler", [x], offset=reals(3), scale=reals(3, 2))
    check_declines("Scaler", [X], offset=reals(2), scale=reals(2))
    for norm in ["MAX", "L1", "L2"]:
        check("Normalizer", [np.vstack([X, -abs(X), 0 * X])], norm=norm)
        check("Normalizer", [np.int64([3, -4])], norm=norm)
    check_disputed("Normalizer", [np.int32([60000, 80000])], [np.float32([0.6, 0.8])], norm="L2")


def test_encoders():
    for x in [WORDS, np.int64([[7, 1, 0]])]:
        check("CategoryMapper", [x], cats_strings=["a", "b"], cats_int64s=[1, 7], default_int64=5)
        check("LabelEncoder", [x], classes_strings=["a", "b"], default_string="?")
    special = {"keys_floats": [0, np.nan], "values_int64s": [4, 5]}
    check("LabelEncoder", [np.float32([np.nan, -0.0, 2])], opset=4, **special)
    check("LabelEncoder", [np.float32([0, 2])], opset=2, **special)
    check_disputed("LabelEncoder", [np.float32([np.nan])], [np.int64([5])], opset=2, **special)
    check("LabelEncoder", [WORDS], opset=4, keys_strings=["", "b"], values_floats=[1.5, 2])
    typed = {"values_tensor": tensor([3], np.int16), "default_tensor": tensor([9], np.int16)}
    check("LabelEncoder", [WORDS], opset=4, keys_strings=["z"], **typed)
    check_disputed("LabelEncoder", [np.int64([1])], [np.int64([3])], opset=4, keys_int64s=[1, 1], values_int64s=[2, 3])
    check_declines("LabelEncoder", [WORDS], opset=4, keys_int64s=[1], values_int64s=[2])
    check_declines("LabelEncoder", [WORDS], opset=4, keys_strings=["a", "b"], values_int64s=[2])
    check("OneHotEncoder", [WORDS], cats_strings=["b", "a"])
    check("OneHotEncoder", [X], cats_int64s=[-1, 0, 2])
    check_declines("OneHotEncoder", [WORDS], cats_strings=["b"], zeros=0)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_linear_models(transform):
    model = {"coefficients": reals(9), "intercepts": reals(3), "post_transform": transform}
    check("LinearRegressor", [X], targets=3, **model)
    check("LinearClassifier", [np.float64(X)], outputs=2, classlabels_strings=["a", "b", "c"], **model)
    check("LinearClassifier", [X[0]], outputs=2, classlabels_ints=[5, 3, 9], **model)
    check_declines("LinearRegressor", [X], targets=2, **model)


def test_disputed_scores():
    same = {"coefficients": [1.0, 0, 0, 1], "intercepts": [0.0, 0]}
    quantiles = np.float32([[statistics.NormalDist().inv_cdf(p) for p in (0.01, 0.75)]])
    check_disputed(
        "LinearRegressor", [np.float32([[0.01, 0.75]])], [quantiles], targets=2, post_transform="PROBIT", **same
    )
    zero, half = np.float32([[0]]), np.float32([[0.5]])
    check_disputed("LinearRegressor", [zero], [half], coefficients=[1.0], post_transform="LOGISTIC")
    tie = np.float32([[2, 2]])
    check_disputed("LinearClassifier", [tie], [np.int64([4]), tie], outputs=2, classlabels_ints=[4, 5], **same)


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_support_vector_machines(kernel):
    common = {"kernel_type": kernel, "kernel_params": [0.1, 0.5, 3]}
    regression = {"n_supports": 4, "support_vectors": reals(12), "coefficients": reals(4), "rho": [0.2], **common}
    check("SVMRegressor", [X], **regression)
    check("SVMRegressor", [X], one_class=1, dynamic=(), **regression)
    for counts in [[2, 1], [1, 2, 1, 3]]:
        pairs = len(counts) * (len(counts) - 1) // 2
        machine = common | {
            "outputs": 2,
            "classlabels_ints": [7, 3, 5, 1][: len(counts)],
            "vectors_per_class": counts,
            "support_vectors": reals(3 * sum(counts)),
            "coefficients": reals((len(counts) - 1) * sum(counts), 2),
            "rho": reals(pairs, 3),
        }
        check("SVMClassifier", [X], **machine)
        check("SVMClassifier", [X], prob_a=reals(pairs, 4), prob_b=reals(pairs, 5), **machine)
        check_declines("SVMClassifier", [X], **machine | {"vectors_per_class": [-1, *counts[1:]]})


def test_machines_without_support_vectors():
    common = {"kernel_params": [0.0, 0, 0], "rho": [0.3]}
    check("SVMRegressor", [X], coefficients=reals(3), **common)
    check("SVMClassifier", [X], outputs=2, classlabels_strings=["a", "b", "c"], coefficients=reals(9), **common)


TESTS = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
WHOLE = np.round(X)
GAPPY = np.where(sample([12, 3], seed=5) > 2, np.nan, WHOLE)


def forest(prefix, columns, weigh=float):
    """Six full trees of seven nodes, each leaf with a weight for each of the columns."""
    rng = np.random.default_rng(0)
    nodes = [(tree, node) for tree in range(6) for node in range(7)]
    weights = [(tree, node, column) for tree, node in nodes if node > 2 for column in columns]
    modes = [TESTS[(tree + node) % 6] if node < 3 else "LEAF" for tree, node in nodes]
    return {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_modes": modes,
        "nodes_featureids": rng.integers(0, 3, len(nodes)),
        "nodes_values": np.float32(rng.integers(-1, 2, len(nodes))).tolist(),
        "nodes_truenodeids": [2 * node + 1 if node < 3 else 0 for _, node in nodes],
        "nodes_falsenodeids": [2 * node + 2 if node < 3 else 0 for _, node in nodes],
        "nodes_missing_value_tracks_true": [int(mode == "BRANCH_NEQ" or rng.random() < 0.5) for mode in modes],
        f"{prefix}_treeids": [tree for tree, _, _ in weights],
        f"{prefix}_nodeids": [node for _, node, _ in weights],
        f"{prefix}_ids": [column for _, _, column in weights],
        f"{prefix}_weights": [*map(weigh, reals(len(weights)))],
    }


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_tree_regressor(aggregate):
    options = {"opset": 3, "aggregate_function": aggregate}
    check("TreeEnsembleRegressor", [GAPPY], n_targets=1, base_values=[0.5], **options, **forest("target", [0]))
    check("TreeEnsembleRegressor", [WHOLE], n_targets=3, base_values=[1.0, 0, 2], **options, **forest("target", [0, 2]))
    unreached = forest("target", [0], lambda _: 0.0) | options | {"n_targets": 2, "base_values": [1.0, 2]}
    check_disputed("TreeEnsembleRegressor", [WHOLE[:1]], [np.float32([[1, 2]])], **unreached)


def test_tree_classifier():
    classify = functools.partial(check, "TreeEnsembleClassifier", opset=3, outputs=2)
    for transform in TRANSFORMS:
        classify([GAPPY], classlabels_int64s=[4, 2, 9], post_transform=transform, **forest("class", [0, 1, 2]))
    classify([np.int64(WHOLE)], classlabels_strings=["a", "b", "c"], base_values=reals(3), **forest("class", [1]))
    for labels in [{"classlabels_int64s": [5, 8]}, {"classlabels_strings": ["no", "yes"]}]:
        classify([WHOLE], **labels, **forest("class", [0], lambda weight: abs(weight) / 9))
        classify([WHOLE], **labels, **forest("class", [0]))
        classify([WHOLE], post_transform="LOGISTIC", base_values=[0.3], **labels, **forest("class", [0]))


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("nodes_featureids", 3),
        ("nodes_truenodeids", 9),
        ("nodes_falsenodeids", 0),
        ("target_ids", 1),
        ("nodes_modes", ""),
    ],
)
def test_broken_trees_decline(name, first):
    trees = forest("target", [0])
    for broken in [[first, *trees[name][1:]], trees[name][1:]]:
        check_declines("TreeEnsembleRegressor", [WHOLE], n_targets=1, **trees | {name: broken})


def test_tree_ensemble():
    trees = {
        "opset": 5,
        "n_targets": 2,
        "tree_roots": [0, 2],
        "nodes_modes": tensor([0, 6, 3], np.uint8),
        "nodes_featureids": [0, 1, 2],
        "nodes_splits": tensor([0, 0, 1], np.float32),
        "membership_values": tensor([-1, 2, np.nan], np.float32),
        "nodes_truenodeids": [1, 0, 3],
        "nodes_trueleafs": [0, 1, 1],
        "nodes_falsenodeids": [2, 1, 4],
        "nodes_falseleafs": [1, 1, 1],
        "leaf_targetids": [0, 1, 0, 0, 1],
        "leaf_weights": tensor(reals(5), np.float32),
    }
    for option in range(4):
        check("TreeEnsemble", [GAPPY], aggregate_function=option, **trees)
    check("TreeEnsemble", [WHOLE], post_transform=3, **trees)
    (scores,) = one_operator.folded("TreeEnsemble", [WHOLE], domain="ai.onnx.ml", **trees)
    check_disputed("TreeEnsemble", [WHOLE], [1 / (1 + np.exp(-scores))], post_transform=2, **trees)
    assert one_operator.folded("TreeEnsemble", [np.float32([[0, 2.5, 0]])], domain="ai.onnx.ml", **trees) is None
    circle = {"nodes_truenodeids": [0, 0, 3], "nodes_falsenodeids": [0, 1, 4], "nodes_falseleafs": [0, 1, 1]}
    check_declines("TreeEnsemble", [WHOLE], **trees | circle)
    check_declines("TreeEnsemble", [WHOLE], **trees | {"tree_roots": [3]})


@pytest.mark.parametrize(
    ("node", "kind", "shape"),
    [
        ("CastMap", onnx.TensorProto.FLOAT, []),
        ('CastMap<cast_to="TO_INT64">', onnx.TensorProto.INT64, []),
        ('CastMap<cast_to="TO_STRING">', onnx.TensorProto.STRING, []),
        ("DictVectorizer<int64_vocabulary=[7, 2, 9]>", None, [1, 3]),
    ],
)
def test_what_is_inferred_of_a_map(node, kind, shape):
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 1]> g (map(int64, float) x)'
    feed = {"x": {2: 1.0, 7: 3.0}}
    model = onnx.parser.parse_model(f"{header} => (int64[?] y) {{ m = ai.onnx.ml.{node}(x) y = Shape(m) }}")
    result = simplify(model)
    if shape:
        assert [list(array) for array in constant_outputs(result)] == [shape] == [list(run(model, feed)[0])]
    else:
        [info] = result.graph.value_info
        assert info.type.tensor_type.elem_type == kind
        model.graph.output.append(onnx.ValueInfoProto(name="m"))
        assert_described(info, run(model, feed)[1], {})
