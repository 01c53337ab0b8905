"""Shapes of ONNX Runtime's own operators: true of what it computes, and known where they should be."""

import numpy as np
import pytest
from one_operator import check_inference
from random_cases import inferred_shapes
from samples import sample

X, ROW, WEIGHTS, CACHE = sample([2, 3, 16]), sample([16]), sample([16, 48]), sample([2, 2, 5, 8])
BYTES, SCALE, ZERO = sample([2, 3, 16], np.uint8), np.float32(0.1), np.uint8(3)
BYTE_WEIGHTS, IDS, TABLE = sample([16, 48], np.uint8), np.int32([[0, 1, 2], [2, 1, 0]]), sample([4, 16])
SAME, TOKENS = ["d0_0", "d0_1", "d0_2"], ["d0_0", "d0_1"]

CASES = [
    ("Gelu", [X], {}, [SAME]),
    ("QuickGelu", [X], {}, [SAME]),
    ("BiasGelu", [X, ROW], {}, [SAME]),
    ("FastGelu", [X, ROW], {}, [SAME]),
    ("RotaryEmbedding", [X, np.int64(IDS), sample([4, 4]), sample([4, 4])], {}, [SAME]),
    ("SkipLayerNormalization", [X, X[:1], ROW], {}, [SAME]),
    ("SkipSimplifiedLayerNormalization", [X, X, ROW], {}, [SAME]),
    ("QuantizeLinear", [X, SCALE, np.int8(0)], {}, [SAME]),
    ("DequantizeLinear", [BYTES, SCALE, ZERO], {}, [SAME]),
    ("QLinearSigmoid", [BYTES, SCALE, ZERO, SCALE, ZERO], {}, [SAME]),
    ("QLinearLeakyRelu", [BYTES, SCALE, ZERO, SCALE, ZERO], {}, [SAME]),
    ("QLinearSoftmax", [BYTES, SCALE, ZERO, SCALE, ZERO], {"opset_": 13}, [SAME]),
    ("QLinearAdd", [BYTES, SCALE, ZERO, BYTES[0, 0], SCALE, ZERO, SCALE, ZERO], {}, [[*TOKENS, 16]]),
    ("QLinearMul", [BYTES[0, :1], SCALE, ZERO, BYTES, SCALE, ZERO, SCALE, ZERO], {}, [[2, 3, 16]]),
    ("QLinearConcat", [SCALE, ZERO, BYTES, SCALE, ZERO, BYTES[:1], SCALE, ZERO], {"axis": 0}, [[3, 3, 16]]),
    ("QLinearGlobalAveragePool", [BYTES, SCALE, ZERO, SCALE, ZERO], {}, [[*TOKENS, 1]]),
    ("QLinearGlobalAveragePool", [BYTES, SCALE, ZERO, SCALE, ZERO], {"channels_last": 1}, [["d0_0", 1, "d0_2"]]),
    ("MoE", [X, sample([6, 2]), sample([2, 16, 16]), None, sample([2, 16, 16])], {}, [SAME]),
    (
        "QMoE",
        [
            X,
            sample([6, 2]),
            sample([2, 32, 8], np.uint8),
            sample([2, 32]),
            None,
            sample([2, 16, 8], np.uint8),
            sample([2, 16]),
        ],
        {"activation_type": "swiglu", "swiglu_fusion": 1},
        [SAME],
    ),
    ("DynamicQuantizeMatMul", [X, BYTE_WEIGHTS, SCALE], {}, [[*TOKENS, 48]]),
    ("MatMulIntegerToFloat", [BYTES, BYTE_WEIGHTS, SCALE, SCALE], {}, [[*TOKENS, 48]]),
    ("FusedMatMul", [X, WEIGHTS.T], {"transB": 1}, [[*TOKENS, 48]]),
    ("FusedMatMul", [X, sample([3, 16, 5])], {"transBatchA": 1}, [[3, "d0_0", 5]]),
    ("FusedMatMul", [X, sample([2, 3, 5])], {"transA": 1, "transBatchA": 1, "transBatchB": 1}, [[3, "d0_2", 5]]),
    ("FusedGemm", [TABLE.T, WEIGHTS], {"transA": 1, "activation": "Relu"}, [["d0_1", 48]]),
    ("QGemm", [BYTES[0], SCALE, ZERO, BYTE_WEIGHTS, SCALE, ZERO], {}, [["d0_0", 48]]),
    ("QGemm", [BYTES[0], SCALE, ZERO, BYTE_WEIGHTS, SCALE, ZERO, None, SCALE, ZERO], {}, [["d0_0", 48]]),
    ("FusedConv", [X, sample([4, 3, 3])], {"activation": "Relu", "pads": [1, 1]}, [["d0_0", 4, "d0_2"]]),
    (
        "MatMulNBits",
        [X, sample([5, 1, 8], np.uint8), sample([5, 1])],
        {"K": 16, "N": 5, "block_size": 16},
        [[*TOKENS, 5]],
    ),
    (
        "MatMulBnb4",
        [X, sample([40], np.uint8), sample([5])],
        {"K": 16, "N": 5, "block_size": 16, "quant_type": 1},
        [[*TOKENS, 5]],
    ),
    ("GatherBlockQuantized", [BYTE_WEIGHTS, IDS, sample([16, 6])], {"block_size": 16}, [[2, 3, "2*d0_1"]]),
    (
        "EmbedLayerNormalization",
        [IDS, None, TABLE, TABLE, None, ROW, ROW],
        {},
        [[*TOKENS, 16], ["d0_0"], [*TOKENS, 16]],
    ),
    (
        "QEmbedLayerNormalization",
        [
            IDS,
            None,
            BYTES[0],
            BYTES[0],
            None,
            BYTES[0, 0],
            BYTES[0, 0],
            None,
            *[SCALE, SCALE, None, SCALE, SCALE],
            *[ZERO, ZERO, None, ZERO, ZERO],
        ],
        {},
        [[*TOKENS, 16], ["d0_0"]],
    ),
    ("Attention", [X, WEIGHTS, WEIGHTS[0]], {"num_heads": 2, "qkv_hidden_sizes": [20, 20, 8]}, [[*TOKENS, 8]]),
    (
        "Attention",
        [X, WEIGHTS, WEIGHTS[0], None, np.stack([CACHE, CACHE])],
        {"num_heads": 2},
        [[*TOKENS, 16], [2, "d0_0", 2, "d0_1 + 5", 8]],
    ),
    ("QAttention", [BYTES, BYTE_WEIGHTS, WEIGHTS[0], SCALE, SCALE], {"num_heads": 2}, [[*TOKENS, 16]]),
    ("MultiHeadAttention", [X, X, X[..., :6]], {"num_heads": 2}, [[*TOKENS, 6]]),
    ("MultiHeadAttention", [X, CACHE, CACHE], {"num_heads": 2}, [[*TOKENS, 16]]),
    (
        "MultiHeadAttention",
        [X, X, X, None, None, None, CACHE, CACHE],
        {"num_heads": 2},
        [[*TOKENS, 16], *[["d0_0", 2, 8, 8]] * 2],
    ),
    (
        "GroupQueryAttention",
        [X[:1], X[:1], X[:1], CACHE[:1], CACHE[:1], np.int32([7]), np.int32(8)],
        {"num_heads": 2, "kv_num_heads": 2},
        [SAME, *[["d0_0", 2, None, 8]] * 2],
    ),
    (
        "GroupQueryAttention",
        [sample([1, 3, 48]), None, None, CACHE[:1], CACHE[:1], np.int32([7]), np.int32(8)],
        {"num_heads": 2, "kv_num_heads": 2},
        [[*TOKENS, "2*floor(d0_2/6)"], *[["d0_0", 2, None, 8]] * 2],
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "shapes"), CASES, ids=[case[0] for case in CASES])
def test_shapes(op, inputs, attributes, shapes):
    assert inferred_shapes(op, inputs, opset=1, domain="com.microsoft", outputs=len(shapes), **attributes) == shapes


# These have no kernel for the CPU, so the expected shapes are those of their schemas.
SCHEMAS = [
    ("BiasAdd", [X, ROW, X], {}, X),
    ("BiasSoftmax", [X, X], {"is_inner_broadcast": 0}, X),
    ("BiasSplitGelu", [X, ROW], {}, X[..., :8]),
    ("GemmFastGelu", [X, WEIGHTS], {}, X @ WEIGHTS),
    ("GroupNorm", [CACHE, ROW[:8], ROW[:8]], {"activation": 0, "groups": 2}, CACHE),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "output"), SCHEMAS, ids=[case[0] for case in SCHEMAS])
def test_shapes_by_schema(op, inputs, attributes, output):
    [info] = check_inference(op, inputs, [output], opset=1, domain="com.microsoft", **attributes)
    assert all(dimension.WhichOneof("value") for dimension in info.type.tensor_type.shape.dim)
    assert len(info.type.tensor_type.shape.dim) == output.ndim
