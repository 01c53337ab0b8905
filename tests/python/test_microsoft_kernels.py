"""Kernels of ONNX Runtime's own operators, against what it computes."""

import ml_dtypes
import numpy as np
import pytest
from command_support import parse
from one_operator import folded, model_of
from support import assert_agree, run

RANDOM = np.random.default_rng(0)


def reals(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def codes(*shape, type=np.uint8, high=64):
    """Small ones, whose products no processor's short cut saturates."""
    return RANDOM.integers(0, high, shape).astype(type)


def describe(attributes):
    return {"opset": 1, "domain": "com.microsoft", **attributes}


def cases(*rows):
    return pytest.mark.parametrize("op, inputs, attributes", rows, ids=[row[0] for row in rows])


X, KV, ROW, WEIGHTS, BIAS = reals(2, 3, 32), reals(2, 3, 16), reals(32), reals(32, 96), reals(96)
IDS, TABLE, MASK = np.int32([[0, 1, 2], [3, 1, 0]]), reals(4, 32), np.int32([[1, 1, 1], [1, 1, 0]])
PAST, SMALL_PAST, ANGLES = reals(2, 2, 2, 5, 16), reals(2, 2, 1, 5, 16), reals(2, 12, 8)
HEADS, GROUPS = {"num_heads": 2}, {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}
PROMPT, LATER = [None, None, np.int32([2, 2]), np.int32(3)], [*SMALL_PAST, np.int32([5, 3]), np.int32(6)]
IMAGE = [reals(1, 2, 5, 5), reals(3, 2, 3, 3), reals(3)]


@cases(
    ("Gelu", [X], {}),
    ("BiasGelu", [X, ROW], {}),
    ("FastGelu", [4 * X, ROW], {}),
    ("FastGelu", [X], {}),
    ("QuickGelu", [X], {}),
    ("QuickGelu", [X], {"alpha": 1.0}),
    ("FusedMatMul", [X, WEIGHTS.T], {"transB": 1, "alpha": 0.5}),
    ("FusedMatMul", [X, reals(2, 3, 5)], {"transA": 1, "transBatchA": 1, "transBatchB": 1}),
    ("FusedGemm", [X[0], WEIGHTS.T, BIAS], {"transB": 1, "beta": 2.0, "activation": "Relu"}),
    ("FusedGemm", [X[0], WEIGHTS], {"activation": "LeakyRelu", "activation_alpha": 0.3}),
    ("FusedConv", [*IMAGE, reals(1, 3, 3, 3)], {"activation": "Relu"}),
    ("FusedConv", IMAGE, {"activation": "Clip", "activation_params": [0.0, 1.0], "strides": [2, 2]}),
    ("FusedConv", IMAGE, {"activation": "HardSigmoid", "activation_params": [0.1, 0.4]}),
    ("SkipLayerNormalization", [X, X[:1], ROW, -ROW, ROW * ROW], {"epsilon": 0.1}),
    ("SkipLayerNormalization", [X.astype(np.float16), X[::-1].astype(np.float16), ROW.astype(np.float16)], {}),
    ("SkipSimplifiedLayerNormalization", [X, X[::-1], ROW, -ROW], {"epsilon": 0.1}),
    ("EmbedLayerNormalization", [IDS, MASK, TABLE, -TABLE, TABLE[2:], ROW, -ROW, MASK], {"outputs": 3}),
    ("EmbedLayerNormalization", [IDS, None, TABLE, TABLE**2, None, ROW, ROW, None, IDS[::-1]], {"outputs": 2}),
    ("RotaryEmbedding", [X, np.int64(IDS), *ANGLES], {}),
    ("RotaryEmbedding", [PAST[0], np.int64([4]), *ANGLES], {"interleaved": 1}),
    ("RotaryEmbedding", [X, np.int64(IDS), *ANGLES[..., :4]], {"rotary_embedding_dim": 8, **HEADS}),
    ("Attention", [X, WEIGHTS, BIAS], {"scale": 0.1, **HEADS}),
    ("Attention", [X, WEIGHTS, BIAS, np.int32([3, 2])], HEADS),
    ("Attention", [X, WEIGHTS, BIAS, np.int32([3, 2, 1, 0])], HEADS),
    ("Attention", [X, WEIGHTS, BIAS, MASK, None, reals(1, 2, 3, 3)], {"mask_filter_value": -1.0, **HEADS}),
    ("Attention", [X, WEIGHTS, BIAS, np.int32([np.tri(3), np.eye(3)])], {"qkv_hidden_sizes": [24, 24, 48], **HEADS}),
    ("Attention", [X, WEIGHTS, BIAS, None, PAST], {"unidirectional": 1, "outputs": 2, **HEADS}),
    ("MultiHeadAttention", [X, X[::-1], KV, BIAS[:80], MASK, reals(2, 1, 3, 3)], HEADS),
    ("MultiHeadAttention", [X, *PAST], HEADS),
    ("MultiHeadAttention", [X, -X, X, None, None, None, *PAST], {"unidirectional": 1, "outputs": 3, **HEADS}),
    ("GroupQueryAttention", [X, KV, -KV, *PROMPT], GROUPS),
    ("GroupQueryAttention", [X, KV, -KV, *PROMPT, None, None, None, reals(2, 1, 3, 3)], {"scale": 0.5, **GROUPS}),
    ("GroupQueryAttention", [reals(2, 3, 64), None, None, *PROMPT, *ANGLES], {"do_rotary": 1, **GROUPS}),
    ("GroupQueryAttention", [X[:, :1], KV[:, :1], KV[:, 1:2], *LATER, *ANGLES], {"do_rotary": 1, **GROUPS}),
    ("GroupQueryAttention", [X[:, :1], KV[:, :1], KV[:, 1:2], *LATER], {"local_window_size": 2, **GROUPS}),
    ("GroupQueryAttention", [X[:1], KV[:1], KV[1:], *SMALL_PAST[:, :1], np.int32([7]), np.int32(8)], GROUPS),
)
def test_fused_operators_fold(op, inputs, attributes):
    assert_agree(run(model_of(op, inputs, **describe(attributes))), folded(op, inputs, **describe(attributes)))


SCALE, WIDE, ZERO = np.float32(0.02), np.float32(0.013), np.uint8(30)
BYTES, BYTE_WEIGHTS, SCALES = codes(2, 3, 32), codes(32, 96), reals(96) / 50
ONE, OUT = [BYTES, SCALE, ZERO], [WIDE, np.uint8(100)]
GEMM = [BYTES[0], SCALE, ZERO, BYTE_WEIGHTS.T, SCALE / 20, ZERO, codes(96, type=np.int32)]
TABLES = [codes(4, 32), codes(4, 32), codes(2, 32), codes(32), codes(32)]


def packed(bits, *rest):
    weights = [codes(5, 3, 2 * bits, high=256), reals(5, 3)]
    return "MatMulNBits", [reals(2, 3, 40), *weights, *rest], {"K": 40, "N": 5, "bits": bits, "block_size": 16}


def nibbles(type):
    return codes(4, 32, type=type, high=8)


@cases(
    packed(4),
    packed(4, codes(5, 2, high=256), None, reals(5)),
    packed(4, reals(5, 3)),
    packed(8, codes(5, 3)),
    packed(2),
    ("GatherBlockQuantized", [codes(4, 16, high=256), IDS, reals(4, 2)], {"block_size": 16}),
    ("GatherBlockQuantized", [codes(4, 32), IDS, reals(4, 2), codes(4, 2)], {"block_size": 16, "bits": 8}),
    ("GatherBlockQuantized", [nibbles(ml_dtypes.int4), IDS, reals(4, 2)], {"block_size": 16}),
    ("GatherBlockQuantized", [nibbles(ml_dtypes.uint4), IDS, reals(4, 2)], {"block_size": 16}),
    ("DynamicQuantizeMatMul", [X, np.int8(BYTE_WEIGHTS), SCALES, None, BIAS], {}),
    ("MatMulIntegerToFloat", [BYTES, BYTE_WEIGHTS, SCALE, SCALES, ZERO, codes(96), BIAS], {}),
    ("QAttention", [BYTES, BYTE_WEIGHTS, BIAS, SCALE, WIDE, MASK, ZERO, ZERO], HEADS),
    ("QEmbedLayerNormalization", [IDS, MASK, *TABLES, MASK, *abs(reals(5)), *codes(5)], {"outputs": 2}),
    ("QGemm", GEMM, {"transB": 1, "alpha": 2.0}),
    ("QGemm", [*GEMM, *OUT], {"transB": 1}),
    ("QuantizeLinear", [X, SCALE, np.int16(3)], {}),
    ("DequantizeLinear", [BYTES, reals(3), codes(3)], {"axis": 1}),
    ("QLinearAdd", [*ONE, BYTES[0, 0], WIDE, ZERO, *OUT], {}),
    ("QLinearMul", [*ONE, BYTES[::-1], WIDE, ZERO, *OUT], {}),
    ("QLinearSigmoid", [*ONE, WIDE, None], {}),
    ("QLinearLeakyRelu", [*ONE, *OUT], {"alpha": 0.3}),
    ("QLinearSoftmax", [*ONE, np.float32(1 / 256), np.uint8(0)], {"opset_": 13, "axis": 1}),
    ("QLinearSoftmax", [*ONE, np.float32(1 / 256), np.uint8(0)], {"opset_": 11, "axis": 1}),
    ("QLinearConcat", [*OUT, *ONE, BYTES[:1], WIDE, ZERO], {"axis": 0}),
    ("QLinearGlobalAveragePool", [*ONE, *OUT], {}),
    ("QLinearGlobalAveragePool", [*ONE, *OUT], {"channels_last": 1}),
)
def test_quantized_operators_fold_only_when_asked(op, inputs, attributes):
    expected = run(model_of(op, inputs, **describe(attributes)))
    for want, got in zip(expected, folded(op, inputs, ["--fold-all"], **describe(attributes)), strict=True):
        if want.dtype == np.uint8:  # the runtime rounds in another order
            np.testing.assert_allclose(np.int32(got), np.int32(want), atol=1, strict=True)
        else:
            assert_agree(want, got)
    assert folded(op, inputs, **describe(attributes)) is None


@cases(
    ("BiasGelu", [X, BIAS], {}),
    ("Attention", [X, WEIGHTS, BIAS, np.int32([1, 2, 3])], HEADS),
    ("Attention", [X, WEIGHTS, BIAS], {"qkv_hidden_sizes": [2**62, 2**62, 32], **HEADS}),
    ("Attention", [X, WEIGHTS, BIAS], {"do_rotary": 1, **HEADS}),
    ("GroupQueryAttention", [X, KV, KV, *SMALL_PAST, np.int32([0, 99]), np.int32(8)], GROUPS),
    ("GroupQueryAttention", [X, KV[:, :2], KV, *PROMPT], GROUPS),
    ("GroupQueryAttention", [X, KV, KV, None, None, np.int32([7, 7]), np.int32(8)], GROUPS),
    ("MatMulNBits", [X, codes(5, 1, 8), reals(5, 2)], {"K": 32, "N": 5, "block_size": 16}),
    ("MatMulNBits", [X, codes(5, 2, 8), reals(5, 2)], {"K": 32, "N": 5, "block_size": 0}),
    ("EmbedLayerNormalization", [IDS + 4, None, TABLE, TABLE, None, ROW, ROW], {}),
)
def test_what_has_no_safe_answer_stays(op, inputs, attributes):
    assert folded(op, inputs, ["--fold-all"], **describe(attributes)) is None


def test_a_model_of_the_runtimes_operators_is_checked(shop):
    text = """g (float[N,S,32] x, int32[N,S] mask) => (float[N,S,32] y) { i = Identity(x)
        a = com.microsoft.Attention<num_heads = 2>(i, w, b, mask) g = com.microsoft.BiasGelu(a, r)
        n, , , sum = com.microsoft.SkipLayerNormalization(g, x, r, r)
        m = com.microsoft.MatMulNBits<K = 32, N = 32, block_size = 32>(n, q, r) y = Add(m, sum) }"""
    model = parse(text, w=WEIGHTS, b=BIAS, r=ROW, q=codes(32, 1, 16))
    model.opset_import.add(domain="com.microsoft", version=1)
    shop.save(model)
    shop.simplify("--check", "3")
    assert "the check passed" in shop.done.stderr
