"""Steps that compute: single operators, and the patterns that the rules look for."""

import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from .builder import BOOL, DOUBLE, FLOAT, HALF, INT32, INT64, NUMBERS, REALS, TYPES, broadcast, each, is_fixed, replaced
from .layout import END, RANKED, move, transpose, view

FUSABLE = (FLOAT, HALF)


def unary(g, x=None):
    x = x or g.pick()
    kinds = ["Not"] if x.type == BOOL else ["Neg", "Abs", "Sign"]
    kinds += ["Relu", "Tanh", "Sigmoid", "Floor", "Ceil", "Round"] if x.type in FUSABLE else []
    kind = g.one_of("Identity", *kinds, *kinds)
    for _ in range(g.one_of(1, 1, 2)):
        x = g.map(kind, x)
    return x


def uniform(g, kind, shape, number):
    """One number in a shape, stored or computed."""
    array = np.array([number]).astype(helper.tensor_dtype_to_np_dtype(kind))
    if is_fixed(*shape) and g.chance(0.7):
        return g.constant(kind, np.full(shape, array[0]))
    if g.chance():
        return g.op("Expand", [g.constant(kind, array[0]), g.dims(shape)], shape)
    return g.op("ConstantOfShape", [g.dims(shape)], shape, kind, value=numpy_helper.from_array(array))


def operand(g, x):
    shape = x.shape if g.chance(0.4) else g.narrower(x.shape)
    way = g.one_of("value", "value", "weight", "uniform", "uniform", "expanded", "unary", "raised")
    if way == "uniform":
        return uniform(g, x.type, shape, g.one_of(0, 0, 1, 1, -0.0, 2))
    if way == "expanded":
        return g.op("Expand", [g.value(x.type, []), g.dims(shape)], shape)
    if way == "raised":
        return g.unsqueeze(g.value(x.type, shape[1:]), 0)
    if way == "unary":
        return g.map("Not" if x.type == BOOL else "Neg", g.value(x.type, shape))
    return g.weight(x.type, shape) if way == "weight" else g.value(x.type, shape)


def binary(g, x=None):
    x = x or g.pick()
    if x.type == BOOL:
        return g.map(g.one_of("And", "Or", "Xor"), x, operand(g, x))
    for _ in range(g.one_of(1, 1, 2, 3)):
        kind = g.one_of("Add", "Add", "Sub", "Mul", "Mul", "Div", "Pow", "Max", "Sum")
        if kind == "Div":
            x = g.map(kind, x, uniform(g, x.type, g.narrower(x.shape), g.one_of(1, 2, -3)))
        elif kind == "Pow" and x.type == FLOAT:
            x = g.map(kind, x, uniform(g, x.type, g.narrower(x.shape), g.one_of(1, 2)))
        elif kind in ("Max", "Sum") and x.type in FUSABLE:
            inputs = [x, *(operand(g, x) for _ in range(g.rng.randint(0, 3)))]
            g.rng.shuffle(inputs)
            x = g.map(g.one_of("Max", "Min") if kind == "Max" else kind, *inputs)
        else:
            x = g.map(kind if kind in ("Add", "Sub") else "Mul", x, operand(g, x))
    return x


def choose(g):
    x = g.pick(NUMBERS[:1] + NUMBERS[3:])
    test = g.map(g.one_of("Less", "Equal", "Greater"), x, operand(g, x), result=BOOL)
    g.map("Where", g.one_of(test, operand(g, test)), x, g.one_of(x, operand(g, x), operand(g, x)))


def casts(g):
    x = g.pick()
    for _ in range(g.one_of(1, 2, 2, 3)):
        wraps = [TensorProto.INT8, TensorProto.UINT8, TensorProto.INT16] if x.type not in REALS else []
        kind = g.one_of(*TYPES, *wraps)
        like = g.opset >= 15 and kind in TYPES and g.chance(0.2)
        x = g.op("CastLike", [x, g.value(kind, g.shape())], x.shape, kind) if like else g.cast(x, kind)


def clip(g, x, low, high):
    if g.opset < 11:
        return g.op("Clip", [x], x.shape, **{k: float(n) for k, n in (("min", low), ("max", high)) if n is not None})
    return g.op("Clip", [x, *(None if n is None else g.constant(x.type, n) for n in (low, high))], x.shape)


def clips(g):
    x = g.pick(NUMBERS if g.opset >= 14 else (FLOAT,))
    for _ in range(g.one_of(2, 2, 3)):
        relu = g.chance(0.3) and x.type != INT64
        x = g.map("Relu", x) if relu else clip(g, x, g.one_of(None, -2, -1, 0, 1), g.one_of(None, -1, 0, 1, 2, 6))


def reduction(g):
    x = g.pick((FLOAT, DOUBLE, INT32, INT64), RANKED)
    axes, keep = g.rng.sample(range(x.rank), g.rng.randint(1, min(x.rank, 2))), g.one_of(0, 1)
    if g.chance(0.2) and x.type != INT64:
        shape = replaced(x.shape, axes[0], *[1] * keep)
        y = g.op(g.one_of("ArgMax", "ArgMin"), [x], shape, INT64, axis=g.signed(axes[0], x.rank), keepdims=keep)
    else:
        y = g.reduce(g.one_of("ReduceSum", "ReduceMax", "ReduceMin", "ReduceSumSquare"), x, axes, keep)
    if g.chance(0.7):
        view(g, y)


def product(g, *factors):
    factors = list(factors)
    g.rng.shuffle(factors)
    factors.sort(key=lambda factor: isinstance(factor, float) and g.chance(0.7))
    result = factors.pop(0)
    for factor in factors:
        divides = isinstance(factor, float) and g.chance(0.3)
        result = g.map("Div", result, 1 / factor) if divides else g.map(g.near("Mul", "Add"), result, factor)
    return result


def activation(g):
    x = g.pick(REALS[: 2 + g.chance(0.1)])
    way = g.one_of("erf", "tanh", "swish", "gate", "log", "reciprocal")

    def again():
        return g.value(x.type, x.shape) if g.chance(g.slips) else x

    if way == "erf":
        product(g, again(), 0.5, g.map("Add", g.map("Erf", product(g, x, math.sqrt(0.5))), 1))
    elif way == "tanh":
        cube = product(g, g.map("Pow", x, g.constant(x.type, 3)), 0.044715)
        inner = product(g, g.map("Add", again(), cube), math.sqrt(2 / math.pi))
        product(g, again(), 0.5, g.map("Add", g.map("Tanh", inner), 1))
    elif way == "swish":
        gate = clip(g, g.map("Add", x, 3), g.near(0, None, 1), g.near(6, None, 5))
        product(g, gate, 1 / 6, *g.one_of([], [x], [g.value(x.type, g.narrower(x.shape))]))
    elif way == "gate":
        g.map("Mul", again(), g.map("HardSigmoid", x, alpha=g.near(1 / 6, None), beta=g.near(None, 0.4)))
    elif way == "reciprocal":
        divisor = g.map("Add", g.map("Abs", g.value(x.type, g.narrower(x.shape))), g.constant(x.type, 1))
        g.map("Mul", x, g.map("Reciprocal", divisor) if g.chance() else g.map("Div", 1, divisor))
    elif x.rank:
        axis, x = g.rng.randrange(x.rank), g.map("Tanh", x)
        if g.chance(0.3):
            g.map("Log", g.map("Softmax", x, axis=axis))
        else:
            g.map("Sub", again(), g.map("Log", g.reduce("ReduceSum", g.map("Exp", x), [axis])))


def normalization(g):
    of_images = g.chance(0.3)
    x = g.value(FLOAT, [g.length(), 2, *g.shape(g.one_of(1, 2))]) if of_images else g.pick(REALS, RANKED)
    count = x.rank - 2 if of_images else g.rng.randint(1, min(x.rank, 2))

    def mean(value):
        return g.reduce("ReduceMean", value, g.near(list(range(x.rank - count, x.rank)), [0], [x.rank - 1]))

    y = g.map("Sub", x, mean(x)) if g.chance(0.65) else x
    square = g.map("Mul", y, y) if g.chance() else g.map("Pow", y, g.constant(x.type, g.near(2, 4)))
    variance = g.map("Add", mean(square), g.constant(x.type, g.one_of(0.01, 0.5, [0.25], [[[0.25]]])))
    if g.chance():
        y = g.map("Div", y, g.map("Sqrt", variance))
    else:
        y = g.map("Mul", y, g.map("Pow", variance, g.constant(x.type, g.near(-0.5, 0.5))))
    tail = [2, *[1] * count] if of_images else x.shape[-count:]
    for kind in g.one_of([], ["Mul"], ["Mul", "Add"], ["Mul", "Add"], ["Add"], ["Add", "Mul"]):
        y = g.map(kind, y, g.weight(x.type, g.one_of(tail, tail, [1, *tail], g.narrower(x.shape))))


def batch_norm(g, x):
    channels = x.shape[1:2]
    variance = g.constant(x.type, g.arrays.uniform(0.5, 2, channels))
    inputs = [x, *(g.weight(x.type, channels) for _ in range(3)), variance]
    return g.op("BatchNormalization", inputs, x.shape, epsilon=g.one_of(None, 0.25))


def per_channel_work(g, y):
    for _ in range(g.one_of(1, 1, 2, 3)):
        along = [y.shape[1], *[1] * (y.rank - 2)]
        shape = g.one_of(along, along, [1, *along], [], [1], g.narrower(y.shape))
        kind = g.one_of("Add", "Sub", "Mul", "Div", "BatchNormalization")
        if kind == "BatchNormalization" and is_fixed(y.shape[1]) and y.type in REALS:
            y = batch_norm(g, y)
        elif kind == "Div" and is_fixed(*shape):
            y = g.map(kind, y, g.constant(y.type, g.arrays.choice([-2, 1, 4, 3], shape)))
        else:
            y = g.map(kind if kind in ("Add", "Sub") else "Mul", y, g.weight(y.type, shape))


def window(g):
    spatial, groups = g.one_of(1, 2), g.one_of(1, 1, 2)
    channels, filters = groups * g.one_of(1, 2), groups * g.one_of(1, 2, 3)
    lengths = [g.one_of(3, 4, 5, g.length() + g.one_of(0, 2, 2)) for _ in range(spatial)]
    x = g.value(g.one_of(FLOAT, FLOAT, FLOAT, HALF), [g.length(), channels, *lengths])
    x = g.map("Relu", x) if g.chance(0.4) else x
    kind = g.one_of("Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool")
    if g.chance(0.6):
        before, after = ([g.near(0, 1), 0, *(g.one_of(0, 1, 1, 2) for _ in lengths)] for _ in range(2))
        number = g.one_of(0, 0, 0, -1, 1, -math.inf if kind == "MaxPool" else 0)
        shape = [n + a + b for n, a, b in zip(x.shape, before, after, strict=True)]
        mode = g.near("constant", "edge", "reflect")
        if g.opset < 11:
            x = g.op("Pad", [x], shape, mode=mode, pads=before + after, value=float(number))
        else:
            x = g.op("Pad", [x, g.ints(before + after), g.constant(x.type, number)], shape, mode=mode)
    kernel, stride = g.one_of(1, 2, 3), g.one_of(1, 1, 2)
    pad = g.one_of(0, 0, 1) if kernel > 1 else 0
    attributes = {"kernel_shape": [kernel] * spatial, "strides": [stride] * spatial, "pads": [pad] * 2 * spatial}
    lengths = [each(lambda n: max((n + 2 * pad - kernel) // stride + 1, 0), n) for n in x.shape[2:]]
    if "Pool" in kind:
        attributes["count_include_pad"] = g.one_of(0, 1) if kind == "AveragePool" else None
        g.op(kind, [x], [*x.shape[:2], *lengths], **attributes)
        return
    sides = [filters, channels // groups] if kind == "Conv" else [channels, filters // groups]
    if kind == "ConvTranspose":
        lengths = [each(lambda n: max((n - 1) * stride + kernel - 2 * pad, 0), n) for n in x.shape[2:]]
    inputs = [x, g.weight(x.type, sides + [kernel] * spatial), g.weight(x.type, [filters]) if g.chance() else None]
    per_channel_work(g, g.op(kind, inputs, [x.shape[0], filters, *lengths], group=groups, **attributes))


def gemm(g):
    x = g.pick(REALS, [2])
    flips, columns = (g.one_of(0, 1), g.one_of(0, 1)), g.length()
    rows, inner = x.shape[:: -1 if flips[0] else 1]
    weight = g.weight(x.type, [inner, columns][:: -1 if flips[1] else 1])
    bias = g.weight(x.type, g.one_of([columns], [1, columns], [rows, 1], [], [rows, columns])) if g.chance() else None
    scales = {"alpha": g.one_of(None, 0.5), "beta": g.one_of(None, 2.0, 0.0)}
    y = g.op("Gemm", [x, weight, bias], [rows, columns], transA=flips[0], transB=flips[1], **scales)
    per_channel_work(g, transpose(g, y) if g.chance(0.25) else y)


def sibling_gemms(g):
    x, flip = g.pick(REALS, [2]), g.one_of(0, 1)
    for _ in range(g.one_of(2, 3, 4)):
        width, own = g.one_of(1, 2, 4), g.near(flip, 1 - flip)
        weight = g.weight(x.type, [x.shape[1], width][:: -1 if own else 1])
        bias = g.weight(x.type, g.near([width], [], [1, width])) if g.chance(0.8) else None
        y = g.op("Gemm", [x, weight, bias], [x.shape[0], width], transB=own, alpha=g.near(None, 0.5))
        if g.chance(0.7):
            g.unsqueeze(y, 2)


def matmul(g, a, b):
    leading = broadcast(a.shape[:-2], b.shape[:-2])
    return g.op("MatMul", [a, b], leading + a.shape[-2:-1] + (b.shape[-1:] if b.rank > 1 else []))


def linear(g, x, width):
    y = matmul(g, x, g.weight(x.type, [x.shape[-1], width]))
    return g.map("Add", y, g.weight(x.type, g.near([width], [], y.shape))) if g.chance(0.8) else y


def products(g):
    x = g.pick(NUMBERS, RANKED)
    x = transpose(g, x) if g.chance(0.3) else x
    inner, columns = x.shape[-1], g.length()
    shape = g.one_of([inner], [inner, columns], [inner, columns], [*g.narrower(x.shape[:-2]), inner, columns])
    way = g.one_of("value", "transposed", "expanded", "raised")
    if way == "transposed" and len(shape) == 2:
        other = g.transpose(g.value(x.type, shape[::-1]), [1, 0])
    elif way == "expanded":
        narrow = g.value(x.type, [1 if g.chance(0.2) else length for length in shape[-2:]])
        other = g.op("Expand", [narrow, g.dims(shape)], shape)
    elif way == "raised":
        other = g.unsqueeze(g.value(x.type, shape[-2:]), 0) if shape[1:] else g.value(x.type, shape)
    else:
        other = g.value(x.type, shape)
    y = matmul(g, x, other)
    if y.rank >= 2 and g.chance(0.3):
        per_channel_work(g, g.reshape(y, [math.prod(y.shape[:-1]), y.shape[-1]]) if g.chance() else y)
    else:
        binary(g, y)


def scaled(g):
    """Weights, linear work, and then a factor or an offset."""
    x = g.pick(REALS, range(1, 4))
    y = linear(g, x, g.one_of(1, 2, 4, 6))
    for _ in range(g.one_of(0, 1, 2, 3)):
        way = g.one_of("move", "move", "move", "binary", "twice", "split")
        if way == "split" and y.rank and y.shape[-1] in (2, 4, 6):
            y = g.rng.choice(g.split(y, y.rank - 1, [1, y.shape[-1] - 1]))
        elif way == "twice":
            y = g.map(g.one_of("Add", "Mul", "Sub"), y, g.one_of(y, g.map("Neg", y)))
        else:
            y = binary(g, y) if way == "binary" else move(g, y)
    if y.rank > 1 and g.chance(0.3):
        matmul(g, y, g.map("Mul", g.value(y.type, [y.shape[-1], 2]), 0.25))
        return
    shape = g.one_of([], [], [length if is_fixed(length) else 1 for length in g.narrower(y.shape)])
    g.map(g.one_of("Mul", "Div", "Add", "Sub"), y, g.constant(y.type, g.arrays.choice([-2, 0.5, 3], shape)))


def transformer(g):
    x = g.value(g.one_of(FLOAT, FLOAT, g.usual_type), [*g.shape(g.one_of(0, 1, 2, 2)), g.one_of(2, 4)])
    if g.chance():
        for _ in range(g.one_of(2, 3)):
            y = linear(g, x, g.one_of(2, 4))
            if g.chance(0.7):
                transpose(g, g.reshape(y, [*y.shape[:-1], y.shape[-1] // 2, 2]))
        return
    flattened = g.chance(0.4)
    for _ in range(g.one_of(4, 5, 6)):
        rows = g.reshape(x, [math.prod(x.shape[:-1]), x.shape[-1]]) if flattened else x
        y = linear(g, rows, g.one_of(x.shape[-1], 1, 3))
        y = g.reshape(y, [*x.shape[:-1], y.shape[-1]]) if flattened else y
        x = g.map("Add", x, y) if x.shape == y.shape and g.chance(0.3) else y
        if x.type == FLOAT and g.chance(0.3):
            x = g.map("Sub", x, g.reduce("ReduceMean", x, [x.rank - 1])) if g.chance() else g.map("Tanh", x)


def rotary(g):
    shape = [*g.shape(g.one_of(0, 1, 2)), 4]
    kind = g.usual_type
    sines = g.value(kind, g.one_of(shape, shape[-2:], g.narrower(shape)))
    for _ in range(g.one_of(1, 2)):
        x, axis = g.value(kind, shape), g.near(len(shape) - 1, 0)
        halves = [g.map("Neg", g.slice(x, axis, 2, END)), g.slice(x, axis, 0, 2)]
        g.map("Mul", g.concat(halves[:: g.near(1, -1)], axis), sines)


def recurrent(g):
    x = g.value(FLOAT, [length + 1 for length in g.shape(3)])  # ONNX Runtime aborts on an empty one
    kind, gates = g.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    state = [1, x.shape[1], 2]
    weights = [g.weight(FLOAT, [1, 2 * gates, width]) for width in (x.shape[2], 2)]
    first = [uniform(g, FLOAT, state, g.one_of(0, 0, 1)) for _ in range(1 + (kind == "LSTM"))]
    g.node(kind, [x, *weights, None, None, *first], [(FLOAT, [x.shape[0], *state]), (FLOAT, state)], hidden_size=2)


def dropout(g):
    x = g.pick((FLOAT,))
    g.node("Dropout", [x], [(FLOAT, x.shape), (BOOL, x.shape)][: g.one_of(1, 2) if g.opset >= 12 else 1])


STEPS = [unary, choose, casts, clips, reduction, normalization, gemm, products, transformer, rotary, recurrent, dropout]
STEPS += [binary, binary, binary, activation, activation, window, window, scaled, scaled, sibling_gemms]
