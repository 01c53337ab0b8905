import contextlib
import itertools
import math

import numpy as np
import onnx
import pytest
from one_operator import check, model_of
from random_cases import REFUSALS, check_random, inferred_shapes, integers, sometimes
from samples import check_declines, check_disputed, check_reference, check_values, sample
from support import operations, run, simplify

RAMP = np.float32([[[1, 2, 3, 4]]])


def draw_window(rng, rank):
    kernel = integers(rng, rank, 1, 3)
    window = {"kernel_shape": kernel, "strides": sometimes(rng, integers(rng, rank, 1, 3))}
    if rng.random() < 0.3:
        window["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        window["pads"] = sometimes(rng, [rng.randrange(k) for k in kernel * 2])
        window["dilations"] = sometimes(rng, integers(rng, rank, 1, 2))
    return window


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "ConvInteger", "QLinearConv"])
def test_convolutions(op):
    def draw(rng):
        rank, groups, inputs, outputs = integers(rng, 4, 1, 3)
        window = {"opset": rng.choice([10, 11, 22]), "group": groups, **draw_window(rng, rank)}
        image = [rng.randint(1, 2), groups * inputs, *integers(rng, rank, 4, 8)]
        kernel, bias = [groups * outputs, inputs, *window["kernel_shape"]], sample([groups * outputs])
        if op == "ConvTranspose":
            kernel[:2] = groups * inputs, outputs
            window["output_padding"] = sometimes(rng, [rng.randrange(s) for s in window["strides"] or [1] * rank])
            if rng.random() < 0.3:
                window["output_shape"] = [
                    n * s for n, s in zip(image[2:], window["strides"] or [1] * rank, strict=True)
                ]
        if op in ("Conv", "ConvTranspose"):
            return op, [sample(image), sample(kernel), sometimes(rng, bias)], window
        x, w, zero = sample(image, np.uint8), sample(kernel, np.uint8), np.uint8(120)
        if op == "ConvInteger":
            return op, [x, w, sometimes(rng, zero), sometimes(rng, zero)], window
        scales = abs(bias) / 100 + np.float32(0.01)
        return op, [x, np.float32(0.02), zero, w, scales, zero, np.float32(0.3), zero, np.int32(bias * 999)], window

    check_random(draw, 25, share=0.6 if op == "ConvTranspose" else 0.85)


def test_convolution_corners():
    check("Conv", [sample([1, 40, 20, 21]), sample([7, 40, 3, 3])], opset=22, pads=[1, 1, 1, 1])
    check("Conv", [sample([0, 1, 4]), sample([2, 1, 3])], opset=22)
    check_reference("Conv", [sample([1, 2, 4, 3], np.float64), sample([2, 2, 2, 2], np.float64)], opset=22)
    check("Conv", [sample([1, 2, 5], np.float16), sample([2, 2, 2], np.float16)], opset=22)
    one = np.float32([[[1]]])
    check_disputed("Conv", [RAMP, one], [one], opset=22, strides=[4], auto_pad="SAME_UPPER")
    check_disputed("ConvTranspose", [one, one], [np.float32([[[1, 0]]])], opset=22, strides=[2], auto_pad="SAME_UPPER")
    for bad in [{"group": 0}, {"group": 2}, {"strides": [0]}, {"pads": [1]}, {"pads": [-1, 0]}, {"dilations": [2**62]}]:
        check_declines("Conv", [RAMP, RAMP[..., :2]], opset=22, **bad)
        check_declines("ConvTranspose", [RAMP, RAMP[..., :2]], opset=22, **bad)
    check_declines("Conv", [one, RAMP], opset=22)
    check_declines("Conv", [RAMP, one, sample([2])], opset=22)


def test_symbolic_sizes_are_simple():
    x, w = sample([1, 1, 8]), sample([2, 1, 3])
    assert inferred_shapes("Conv", [x, w], opset=22, pads=[1, 1]) == [["d0_0", 2, "d0_2"]]
    assert inferred_shapes("Conv", [x, w], opset=22, auto_pad="SAME_LOWER") == [["d0_0", 2, "d0_2"]]
    halved = inferred_shapes("Conv", [x, w], opset=22, pads=[1, 1], strides=[2])[0][2]
    assert "d0_2" in halved
    assert inferred_shapes("MaxPool", [x], opset=22, kernel_shape=[3], pads=[1, 1])[0][2] == "d0_2"


def test_pools_of_images_shorter_than_the_window():
    """There the runtime makes one window and the specification none."""
    for length, kernel, stride, pad, ceil in itertools.product(range(3), (2, 3), (1, 2, 3), (0, 1), (0, 1)):
        window = {"kernel_shape": [kernel], "strides": [stride], "pads": [pad, pad], "ceil_mode": ceil}
        with contextlib.suppress(*REFUSALS):
            inferred_shapes("MaxPool", [sample([0, 1, length])], opset=22, **window)


def shapes_left(signature, first, second):
    """How many of the Shapes of two results stay, when one is subtracted from the other."""
    text = f"""<ir_version: 10, opset_import: ["": 22]> g ({signature}) => (int64[3] y) {{
        {first} {second} sa = Shape(a) sb = Shape(b) y = Sub(sa, sb) }}"""
    return operations(simplify(onnx.parser.parse_model(text))).count("Shape")


def test_equal_pools_of_equal_images_have_equal_sizes():
    images, pool = "float[N,1,H] x, float[N,1,H] z", "a = MaxPool<kernel_shape=[2], strides=[2]>(x)"
    assert shapes_left(images, pool, "b = AveragePool<kernel_shape=[2], strides=[2]>(z)") == 0
    assert shapes_left(images, pool, "b = MaxPool<kernel_shape=[3], strides=[2]>(z)") == 2
    assert shapes_left(images, pool, "b = MaxPool<kernel_shape=[2], strides=[3]>(z)") == 2
    assert shapes_left("float[N,1,H] x, float[N,1,W] z", pool, "b = MaxPool<kernel_shape=[2], strides=[2]>(z)") == 2


def test_a_padded_pool_halves_as_a_convolution_does_unless_the_batch_may_be_empty():
    pool, conv = "a = MaxPool<kernel_shape=[3], strides=[2], pads=[1,1]>(x)", "b = Conv<strides=[2], pads=[1,1]>(x, w)"
    assert shapes_left("float[1,1,H] x, float[1,1,3] w", pool, conv) == 0
    assert shapes_left("float[N,1,H] x, float[1,1,3] w", pool, conv) == 2


def test_equal_scales_of_equal_images_give_equal_sizes():
    images = "float[N,1,H] x, float[N,1,H] z"
    first = 's = Constant<value_floats=[1.0, 1.0, 0.7]>() a = Resize(x, "", s)'
    assert shapes_left(images, first, 'b = Resize(z, "", s)') == 0
    for scale in (0.35, 0.71):
        assert shapes_left(images, first, f't = Constant<value_floats=[1.0, 1.0, {scale}]>() b = Resize(z, "", t)') == 2


def test_deform_conv():
    def draw(rng):
        groups, sharing = integers(rng, 2, 1, 2)
        kernel, pads, strides = integers(rng, 2, 1, 3), integers(rng, 4, 0, 1), integers(rng, 2, 1, 2)
        places = [(5 + pads[i] + pads[i + 2] - kernel[i]) // strides[i] + 1 for i in range(2)]
        taps = sharing * math.prod(kernel)
        inputs = [sample([2, 4, 5, 5]), sample([2, 4 // groups, *kernel]), sample([2, 2 * taps, *places])]
        window = {"opset": 22, "group": groups, "offset_group": sharing, "pads": pads, "strides": strides}
        return "DeformConv", [*inputs, sometimes(rng, sample([2])), sometimes(rng, sample([2, taps, *places]))], window

    check_random(draw, 8)
    check_declines("DeformConv", [sample([1, 1, 3, 3]), sample([1, 1, 2, 2]), sample([1, 8, 3, 3])], opset=22)
    check_declines("DeformConv", [*[sample([1, 1, 1, 1])] * 2, np.full([1, 2, 1, 1], np.nan, np.float32)], opset=22)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(op):
    def draw(rng):
        rank, opset = rng.randint(1, 3), rng.choice([12, 19, 22])
        window = {"opset": opset, "ceil_mode": rng.randint(0, 1), **draw_window(rng, rank)}
        if opset == 12 and op != "MaxPool":
            window["dilations"] = None
            window["ceil_mode"] = window["ceil_mode"] if op == "AveragePool" else None
        window |= {
            "MaxPool": {"outputs": rng.randint(1, 2), "storage_order": rng.randint(0, 1)},
            "AveragePool": {"count_include_pad": rng.randint(0, 1)},
            "LpPool": {"p": rng.randint(1, 3)},
        }[op]
        dtype = rng.choice([np.float32, np.float32, np.float64, np.int8]) if op == "MaxPool" else np.float32
        return op, [sample([2, 2, *integers(rng, rank, 1, 8)], dtype)], window

    check_random(draw, 40, share=0.6)
    check(f"Global{op}", [sample([2, 3, 4, 5])], opset=21)
    check(op, [sample([1, 1, 30, 31])], opset=11, kernel_shape=[2, 3])
    check_declines(op, [RAMP], opset=22, kernel_shape=[0])
    check_declines(op, [RAMP], opset=22, kernel_shape=[2, 2])
    check_declines(op, [RAMP], opset=22, kernel_shape=[2**30], pads=[2**30, 2**30])


def test_disputed_pools():
    def disputed(expected, **window):
        check_disputed("MaxPool", [RAMP], [np.float32([[expected]])], opset=22, **window)

    check("MaxPool", [RAMP], opset=22, kernel_shape=[1], strides=[2], ceil_mode=1)
    disputed([], kernel_shape=[5], strides=[2])
    disputed([3], kernel_shape=[3], strides=[2], ceil_mode=1, auto_pad="VALID")
    disputed([2, 3, 4, 3], kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER")
    check_declines("MaxPool", [np.float32([[[1, np.nan, 2]]])], opset=22, kernel_shape=[3])
    check_declines("AveragePool", [RAMP], opset=22, kernel_shape=[3], strides=[2], ceil_mode=1, count_include_pad=1)
    check_declines("GlobalAveragePool", [sample([1, 1, 0])], opset=22)


def test_max_unpool():
    window = {"opset": 22, "kernel_shape": [2, 3], "strides": [2, 2]}
    pooled = run(model_of("MaxPool", [sample([2, 2, 4, 5])], outputs=2, **window))
    check("MaxUnpool", pooled, **window)
    check("MaxUnpool", [*pooled, np.int64([2, 2, 4, 5])], **window)
    check_declines("MaxUnpool", [pooled[0], pooled[1] + 50], **window)
    check_declines("MaxUnpool", [pooled[0], pooled[1][:1]], **window)


def test_col2im():
    def draw(rng):
        rank = rng.randint(1, 3)
        image, block, strides = integers(rng, rank, 3, 5), integers(rng, rank, 1, 2), integers(rng, rank, 1, 2)
        pads, dilations = integers(rng, 2 * rank, 0, 1), integers(rng, rank, 1, 2)
        room = np.int64(image) + pads[:rank] + pads[rank:] - (np.int64(block) - 1) * dilations - 1
        columns = sample([2, 2 * math.prod(block), math.prod(room // strides + 1)])
        window = {"opset": 18, "pads": pads, "strides": strides, "dilations": dilations}
        return "Col2Im", [columns, np.int64(image), np.int64(block)], window

    check_random(draw, 10, share=0.4)
    dilated = [np.float32([[[1], [2]]]), np.int64([3]), np.int64([2])]
    check_disputed("Col2Im", dilated, [np.float32([[[1, 0, 2]]])], opset=18, dilations=[2])
    columns = np.uint8([[[1, 200], [100, 4]]])
    check_values("Col2Im", [columns, np.int64([3]), np.int64([2])], [np.uint8([[[1, 44, 4]]])], opset=18)
    check_declines("Col2Im", [columns, np.int64([4]), np.int64([2])], opset=18)
