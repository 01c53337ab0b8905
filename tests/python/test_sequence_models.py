import numpy as np
import pytest
from one_operator import check, folded
from random_cases import check_random, inferred_shapes, integers, sometimes
from samples import check_declines, check_disputed, check_reference, sample

# With how many of alpha and beta each takes.
ACTIVATIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0, "LeakyRelu": 1, "Elu": 1}
ACTIVATIONS |= {"ThresholdedRelu": 1, "Affine": 2, "HardSigmoid": 2, "ScaledTanh": 2}


@pytest.mark.parametrize(("op", "gates", "curves"), [("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)])
def test_recurrences(op, gates, curves):
    def draw(rng):
        steps, batch, width, size = integers(rng, 4, 1, 3)
        direction = rng.choice(["forward", "reverse", "bidirectional"])
        ways, rows = 1 + (direction == "bidirectional"), gates * size
        options = {"opset": rng.choice([7, 14]), "outputs": 2 + (op == "LSTM"), "hidden_size": size}
        options |= {"direction": direction, "clip": rng.choice([None, None, 1.5])}
        if rng.random() < 0.5:
            names = options["activations"] = rng.choices([*ACTIVATIONS], k=curves * ways)
            options["activation_alpha"] = [rng.uniform(0.1, 1) for n in names if ACTIVATIONS[n] >= 1] or None
            options["activation_beta"] = [rng.uniform(0.1, 1) for n in names if ACTIVATIONS[n] == 2] or None
        optional = [sample([ways, 2 * rows]) / 4, np.int32(integers(rng, batch, 1, steps)), sample([ways, batch, size])]
        if op == "LSTM":
            optional += [sample([ways, batch, size], seed=1) / 4, sample([ways, 3 * size]) / 4]
        if op != "RNN":
            options["input_forget" if op == "LSTM" else "linear_before_reset"] = rng.randint(0, 1)
        weights = [sample([ways, rows, width]) / 4, sample([ways, rows, size], seed=1) / 4]
        return op, [sample([steps, batch, width]), *weights, *(sometimes(rng, x) for x in optional)], options

    check_random(draw, 25, share=0.7)
    inputs = [sample([2, 3, 2]), sample([1, gates * 2, 2]), sample([1, gates * 2, 2])]
    assert inferred_shapes(op, inputs, opset=14, outputs=2, hidden_size=2) == [["d0_0", 1, "d0_1", 2], [1, "d0_1", 2]]
    check_reference(op, inputs, opset=14, outputs=2, hidden_size=2, layout=1)
    check_declines(op, inputs, opset=14, hidden_size=3)
    check_declines(op, [*inputs, None, np.int32([1, 3, 1])], opset=14, hidden_size=2)
    check_declines(op, inputs, opset=14, hidden_size=2, activations=["Gelu"] * curves)


def test_attention():
    def draw(rng):
        batch, kv_heads, group, queries, keys, past = integers(rng, 6, 1, 3)
        heads, past = kv_heads * group, rng.choice([0, past])
        options = {"opset": rng.choice([23, 24, 25]), "is_causal": rng.randint(0, 1), "scale": sometimes(rng, 0.3)}
        q, k, v = (
            sample([batch, heads, queries, 4]),
            sample([batch, kv_heads, keys, 4], seed=1),
            sample([batch, kv_heads, keys, 2]),
        )
        if rng.random() < 0.5:
            q, k, v = (x.swapaxes(1, 2).reshape(batch, x.shape[2], -1) for x in (q, k, v))
            options |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
        if options["opset"] == 25:
            options |= {"left_window_size": rng.randint(-1, 2), "right_window_size": rng.randint(-1, 0)}
        shape = [rng.choice([1, batch]), rng.choice([1, heads]), queries, past + keys][rng.randint(0, 2) :]
        blocked = np.float32(np.where(sample(shape) > 0, 0, rng.choice([-1e9, np.finfo("f").min, -np.inf])))
        inputs = [q, k, v, rng.choice([None, sample(shape), sample(shape) > -1, blocked])]
        if past:
            inputs += [sample([batch, kv_heads, past, 4], seed=2), sample([batch, kv_heads, past, 2], seed=2)]
        elif options["opset"] > 23:
            inputs += [None, None, sometimes(rng, np.int64(integers(rng, batch, 1, keys)))]
        return "Attention", inputs, {"outputs": 3 if past else 1, **options}

    check_random(draw, 40, share=0.6)
    x = sample([1, 2, 3, 4])
    shapes = inferred_shapes("Attention", [x, x, x, None, x, x], dynamic=(4, 5), opset=23, outputs=3)
    assert shapes == [[1, 2, 3, 4], [1, 2, "d4_2 + 3", 4], [1, 2, "d4_2 + 3", 4]]
    check_disputed("Attention", [x, x, x, np.ones([3, 1], bool)], [x[:, :, [0, 0, 0]]], opset=24)
    assert folded("Attention", [x[:, :, :1], x, x, None, x, x], opset=23, outputs=3, is_causal=1) is None
    check_declines("Attention", [x, x, x, sample([2, 3])], opset=23)
    lowest = np.full([3, 3], np.finfo("f").min)
    check_disputed("Attention", [x, x, x, lowest], [x.mean(2, keepdims=True).repeat(3, 2)], opset=23)
    check_declines("Attention", [x, x, x, None, x], opset=23)
    check_declines("Attention", [x, x, x, None, None, None, np.int64([4])], opset=24)


def test_rotary_embedding():
    def draw(rng):
        pairs = rng.randint(1, 3)
        options = {"opset": 23, "interleaved": rng.randint(0, 1), "rotary_embedding_dim": 2 * pairs % 6, "num_heads": 2}
        positions = sometimes(rng, np.int64(integers(rng, 6, 0, 4)).reshape(2, 3))
        angles = sample([2, 3, pairs] if positions is None else [5, pairs])
        x = sample(rng.choice([[2, 2, 3, 6], [2, 3, 12]]))
        return "RotaryEmbedding", [x, np.cos(angles), np.sin(angles), positions], options

    check_random(draw, 10)
    check_declines("RotaryEmbedding", [sample([1, 1, 1, 2]), sample([2, 1]), sample([2, 1]), np.int64([[2]])], opset=23)


def test_linear_attention():
    q, k, v, state, gate = (
        sample([2, 3, 8]),
        sample([2, 3, 4]),
        sample([2, 3, 6]),
        sample([2, 2, 2, 3]),
        sample([2, 3, 2]),
    )
    heads = {"opset": 29, "q_num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    check_reference("LinearAttention", [q, k / 4, v, state, -abs(k), gate], **heads)
    check_reference("LinearAttention", [q[:, :0], k[:, :0], v[:, :0], state], update_rule="linear", **heads)
    check_declines("LinearAttention", [q, k, v, state], **heads)
    check_declines("LinearAttention", [q, k, v, state, v, gate], **heads)


def test_causal_conv():
    x, w, state = sample([2, 3, 2]), sample([3, 1, 3]), sample([2, 3, 4])
    for inputs in [[x, w, sample([3])], [x, w, None, state], [x[..., :0], w, None, state]]:
        check_reference("CausalConvWithState", inputs, opset=29, outputs=2, dilation=2, activation="silu")
    check_declines("CausalConvWithState", [x, w, None, state], opset=29, outputs=2)
    check_declines("CausalConvWithState", [x, w], opset=29, outputs=2, dilation=2**62)


def test_an_empty_batch_of_sequences():
    check("RNN", [sample([2, 0, 1]), sample([1, 1, 1]), sample([1, 1, 1])], opset=14, outputs=2, hidden_size=1)
