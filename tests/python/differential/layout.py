"""Steps that move elements about, and the arithmetic on shapes that goes with them."""

import math
import operator

import numpy as np
from onnx import numpy_helper

from .builder import BOOL, FLOAT, INT32, INT64, NUMBERS, broadcast, each, is_fixed, per_run, replaced

END = 2**63 - 1
RANKED = range(1, 6)


def regrouped(g, shape):
    """Another shape with as many elements."""
    shape = list(shape)
    for _ in range(g.one_of(1, 1, 2)):
        axis = g.rng.randrange(len(shape) + 1)
        way = g.one_of("merge", "merge", "split", "split", "one", "shuffle")
        if way == "merge":
            shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
        elif way == "split" and axis < len(shape):
            factors = [2, 3, *g.symbols.values()]
            factors = [f for f in factors if each(lambda n, d: n % d if d else n, shape[axis], f) == 0] or [1]
            factor = g.rng.choice(factors)
            rests = [r for r in g.symbols.values() if r * factor == shape[axis]]
            rest = rests[0] if rests else each(lambda n, d: n // max(d, 1), shape[axis], factor)
            shape[axis : axis + 1] = g.one_of([factor, rest], [rest, factor])
        elif way == "shuffle":
            g.rng.shuffle(shape)
        elif len(shape) < 5:
            shape.insert(axis, 1)
    return shape


def view(g, x=None):
    x = x or g.pick()
    ones = [axis for axis, length in enumerate(x.shape) if length == 1]
    axis = g.rng.randint(0, x.rank)
    if ones and g.chance(0.35):
        if g.chance(0.1):
            return g.op("Squeeze", [x], [length for length in x.shape if length != 1])
        return g.squeeze(x, g.rng.sample(ones, g.rng.randint(1, len(ones))))
    if g.chance(0.2) and x.rank < 5:
        return g.unsqueeze(x, axis)
    if g.chance(0.15):
        return g.op("Flatten", [x], [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])], axis=axis)
    return g.reshape(x, regrouped(g, x.shape))


def transpose(g, x=None):
    x = x or g.pick(ranks=range(2, 6))
    return g.transpose(x, g.order(x.rank))


def bound(g, length):
    return g.one_of(
        0, 0, 1, 1, 2, 3, -1, -2, -5, END, END, 2**31 - 1, -END, length, length + -1, length + 1, g.length()
    )


def cut(g, x=None):
    x = x or g.pick(ranks=RANKED)
    if x.rank == 0:
        return x
    axis = g.rng.randrange(x.rank)
    length = x.shape[axis]
    if g.chance(0.3) and per_run(length)[0] > 0:
        limit = length if is_fixed(length) else 1
        indices = g.arrays.integers(-limit, limit, g.one_of((), (), (1,), (2,), (2, 2)))
        return g.gather(x, axis, list(range(limit)) if g.chance(0.15) else indices)
    if g.chance(0.25):
        start = g.one_of(0, 1, -2) if is_fixed(length) and length > 1 else 0
        return g.slice(x, axis, start, start + 1)
    if g.chance(0.2):
        return g.slice(x, axis, g.one_of(-1, -2, 1, END, length + -1), g.one_of(-END, -END, 0, -4), g.one_of(-1, -2))
    start = g.one_of(0, 0, 1, -2, -1, bound(g, length))
    return g.slice(x, axis, start, g.one_of(END, length, -1, bound(g, length)), g.one_of(1, 1, 1, 2, 3))


def join(g, x=None):
    x = x or g.pick(ranks=RANKED)
    if x.rank == 0:
        return x
    axis = g.rng.randrange(x.rank)
    others = [g.value(x.type, replaced(x.shape, axis, g.one_of(x.shape[axis], g.length(), 0, 1))) for _ in range(2)]
    parts = [x, *others[: g.one_of(0, 1, 1, 2)]]
    g.rng.shuffle(parts)
    whole = g.concat(parts, axis)
    if g.chance(0.15):
        return g.rng.choice(g.split(whole, axis, [part.shape[axis] for part in parts[:: g.near(1, -1)]]))
    if g.chance(0.15):
        start = g.near(parts[0].shape[axis], 0, 1)
        return g.slice(whole, axis, start, g.one_of(END, start + parts[-1].shape[axis]))
    return whole


def repeat(g, x=None):
    x = x or g.pick(ranks=range(4))
    if g.chance(0.3) and x.rank:
        counts = [g.one_of(1, 1, 1, 2, g.length()) for _ in x.shape]
        return g.op("Tile", [x, g.dims(counts)], [n * count for n, count in zip(x.shape, counts, strict=True)])
    target = g.shape(g.one_of(0, 0, 1)) + [g.length() if n == 1 else g.one_of(n, n, 1) for n in x.shape]
    target = g.narrower(target) if g.chance(0.2) else target
    listed = g.dims(target)
    if g.chance(0.2) and target:  # PyTorch's way to say "keep this length"
        marked, ones = g.dims([-1 if n == 1 else n for n in target]), g.ints([1] * len(target))
        listed = g.map("Where", g.map("Equal", marked, g.ints(-1), result=BOOL), ones, marked)
    return g.op("Expand", [x, listed], broadcast(x.shape, target))


def pad(g, x=None):
    x = x or g.pick(NUMBERS, RANKED)
    if x.rank == 0 or x.type == BOOL:
        return x
    amounts = [g.one_of(0, 0, 0, 0, 1, g.near(2, -1, g.length())) for _ in range(2 * x.rank)]
    number = g.constant(x.type, g.one_of(0, 1)) if g.chance() else None
    shape = [n + amounts[i] + amounts[i + x.rank] for i, n in enumerate(x.shape)]
    if min(min(per_run(length)) for length in shape) < 0:
        return x
    return g.op("Pad", [x, g.dims(amounts), number], shape, mode=g.one_of("constant", "constant", "edge"))


def rearrange(g, x=None):
    """The rarer operators, for what they let a rule assume."""
    x = x or g.pick(ranks=RANKED)
    if x.rank == 0:
        return x
    axis = g.rng.randrange(x.rank)
    way = g.one_of("Trilu", "CumSum", "GatherElements", "GatherND", "NonZero", "TopK", "ScatterND", "Resize")
    if way == "Trilu" and g.opset >= 14 and x.rank > 1:
        return g.op(way, [x], x.shape, upper=g.one_of(0, 1))
    if way == "CumSum" and g.opset >= 14 and x.type in (FLOAT, INT64):
        return g.op(way, [x, g.ints(axis)], x.shape, exclusive=g.one_of(0, 1))
    if way == "GatherElements":
        shape = replaced([1] * x.rank, axis, 2)
        return g.op(way, [x, g.ints(g.arrays.integers(-1, 1, shape))], shape, axis=axis)
    if way == "GatherND":
        return g.op(way, [x, g.ints([[0], [-1]])], [2, *x.shape[1:]])
    if way == "ScatterND":
        return g.op(way, [x, g.ints([[0]]), g.value(x.type, [1, *x.shape[1:]])], x.shape)
    if way == "TopK" and x.type in (FLOAT, INT64):
        shape = replaced(x.shape, axis, g.one_of(1, x.shape[axis]))
        return g.node(way, [x, g.dims([shape[axis]])], [(x.type, shape), (INT64, shape)], axis=axis)[0]
    if way == "Resize" and x.type == FLOAT and g.opset >= 13:
        scales = g.constant(FLOAT, replaced([1] * x.rank, axis, 2))
        return g.op(way, [x, None, scales], replaced(x.shape, axis, x.shape[axis] * 2))
    if way == "NonZero" and x.type == BOOL:
        g.shape_of(g.op(way, [x], [x.rank, 1], INT64))
        del g.pool[-2]  # its length is not known here
    return x


def move(g, x):
    return g.one_of(view, view, view, transpose, transpose, cut, join, repeat, pad, rearrange)(g, x)


def moves(g):
    x = g.pick(ranks=RANKED)
    steps = g.one_of(
        [view], [cut], [view, transpose], [view, transpose], [view, cut], [join], [repeat, transpose], [move]
    )
    for _ in range(g.rng.randint(2, 4)):
        x = g.rng.choice(steps)(g, x)


def there_and_back(g):
    """A change of layout, elementwise work, and the reverse change."""
    x = g.pick(NUMBERS, range(2, 5))
    order, shape = g.order(x.rank), regrouped(g, x.shape)
    transposes = g.chance(0.65)

    def change(value):
        return g.transpose(value, order) if transposes else g.reshape(value, shape)

    y = change(x)
    for _ in range(g.one_of(0, 1, 1, 2, 3)):
        way = g.one_of("unary", "alike", "alike", "narrow", "softmax", "concat", "centre")
        if way == "softmax" and y.type == FLOAT and y.rank:
            y = g.map(g.one_of("Softmax", "LogSoftmax"), y, axis=g.signed(g.rng.randrange(y.rank), y.rank))
        elif way == "centre" and y.type == FLOAT and y.rank:
            axes = g.rng.sample(range(y.rank), g.one_of(1, min(y.rank, 2)))
            y = g.map("Sub", y, g.reduce(g.one_of("ReduceMean", "ReduceSum"), y, axes))
        elif way == "concat" and transposes:
            y = g.concat([y, change(g.value(x.type, x.shape))], g.rng.randrange(y.rank))
            break
        elif way == "unary":
            y = g.map(g.one_of("Neg", "Abs"), y)
        else:
            other = change(g.value(x.type, x.shape)) if way == "alike" else g.value(x.type, g.narrower(y.shape))
            y = g.map(g.one_of("Add", "Mul", "Sub"), y, other)
    if transposes and g.chance(0.8):
        g.transpose(y, g.near(np.argsort(order).tolist(), order, g.order(x.rank)))
    elif y.shape == shape:
        g.reshape(y, x.shape)


def region(g):
    """Work of every kind on tensors that come from another layout, or go to it."""
    first = g.pick(NUMBERS, range(2, 5))
    order = g.order(first.rank)
    values = [g.transpose(first, order)]
    for _ in range(g.rng.randint(1, 5)):
        x = g.one_of(values[-1], g.rng.choice(values))
        if x.rank == 0 or max(per_run(math.prod(x.shape))) > 500:
            continue
        axis = g.rng.randrange(x.rank)
        way = g.one_of("move", "move", "move", "sum", "gate", "split", "ones")
        if way == "sum":
            x = g.map("Add", x, g.rng.choice([value for value in values if value.shape == x.shape]))
        elif way == "gate" and x.type == FLOAT:
            keep = g.one_of(0, 1)
            top = g.reduce(g.one_of("ReduceMax", "ReduceSum"), x, [axis], keep)
            x = g.one_of(top, g.map("Mul", x, top if keep else g.unsqueeze(top, axis)))
        elif way == "split" and is_fixed(x.shape[axis]) and x.shape[axis] > 1:
            *others, x = g.split(x, axis, [1, x.shape[axis] - 1])
            values += others
        elif way == "ones":
            x = g.squeeze(x, [axis]) if x.shape[axis] == 1 else g.unsqueeze(x, axis)
        else:
            x = g.one_of(cut, cut, pad, pad, join, rearrange, repeat)(g, x)
        values += [x] * (x.type == first.type)
    for x in {values[-1]: 0, g.rng.choice(values): 0}:
        if x.rank > 1:
            g.transpose(x, np.argsort(order).tolist() if x.rank == first.rank else g.order(x.rank))


def parts(g):
    """An axis taken apart, with like work on each part."""
    x = g.pick(ranks=range(1, 5), fresh=0.4)
    x = g.one_of(view, transpose)(g, x) if g.chance(0.4) else x
    axes = [axis for axis, length in enumerate(x.shape) if length in (2, 3, 4, 6)]
    if not axes:
        return
    axis = g.rng.choice(axes)
    total = x.shape[axis]
    lengths = g.one_of([1] * total, [total // 2, total - total // 2], [1, total - 1], [2] * (total // 2) + [total % 2])
    lengths = [length for length in lengths if length or g.chance(0.2)]
    starts = [g.near(sum(lengths[:i]), 0, 1) for i in range(len(lengths))]
    way = g.one_of("split", "split", "slice", "gather")
    if way == "split":
        pieces = g.split(x, axis, lengths)
    elif way == "slice":
        pieces = [g.slice(x, axis, start, start + n) for start, n in zip(starts, lengths, strict=True)]
    else:
        pieces = [g.gather(x, axis, g.signed(start, total)) for start in range(total)]
    order, work = g.order(pieces[0].rank), g.one_of("transpose", "view", "squeeze", "concat", "scale", "none")
    if work == "concat" and axis < len(order):
        g.concat(g.one_of(pieces, pieces[::-1], pieces[1:] + pieces[:1]), axis)
    merged = g.chance()
    for piece in pieces:
        if work == "transpose":
            g.transpose(piece, order if g.chance(0.8) else g.order(len(order)))
        elif work == "squeeze" and piece.shape[axis : axis + 1] == [1]:
            g.squeeze(piece, [axis])
        elif work == "view":
            tail = piece.shape[axis:]
            tail = [math.prod(tail)] if merged else [*tail[:1], 1, *tail[1:]]
            g.reshape(piece, piece.shape[:axis] + g.near(tail, regrouped(g, tail)))
        elif work == "scale" and piece.type != BOOL and g.chance():
            g.map("Mul", piece, 2)


def roll(g):
    """Rolls and window partitions of whole rows."""
    x = g.input(g.usual_type, [g.length(), g.one_of(2, 4), g.one_of(2, 4, 6), g.length()])
    for _ in range(g.rng.randint(1, 3)):
        axis = g.near(g.one_of(1, 2), 0, 3)
        if g.chance():
            shift = g.one_of(1, -1)
            x = g.concat([g.slice(x, axis, shift, END), g.slice(x, axis, 0, shift)], axis)
        else:
            n, height, width, channels = x.shape
            windows = g.reshape(x, [n, height // 2, 2, width // 2, 2, channels])
            x = g.reshape(g.transpose(windows, g.near([0, 1, 3, 2, 4, 5], g.order(6))), x.shape)


def indexed(g):
    """One element of an axis, or a list of them, between changes of layout."""
    x = g.one_of(view, view, transpose)(g, g.pick(ranks=range(1, 5)))
    if x.rank == 0:
        return
    axis = g.rng.randrange(x.rank)
    way = g.one_of("scalar", "list", "list", "slice")
    if way == "slice":
        start = g.one_of(0, 1, -1, -2)
        y = g.slice(x, axis, start, g.near(start + 1 or END, END, start + 2))
        if per_run(y.shape[axis])[0] == 1:
            g.squeeze(y, [axis])
    elif way == "scalar":
        g.gather(x, axis, g.one_of(0, -1))
    else:
        y = g.gather(x, axis, g.input(INT64, g.shape(g.one_of(1, 1, 2)), g.one_of(0, -1)))
        g.reshape(y, g.one_of([n for n in y.shape if n != 1], [1, *y.shape], regrouped(g, y.shape)))


def flat_product(g):
    """A product of rows, as TensorFlow's tensordot spells it."""
    x = g.pick([FLOAT], range(3, 5))
    *rows, inner = x.shape
    flat = g.reshape(x, g.near([math.prod(rows), inner], [inner, math.prod(rows)]))
    columns, turned = g.one_of(1, 2, 4), g.chance(0.3) and g.opset >= 11
    weight = g.weight(FLOAT, [flat.shape[1], columns][:: -1 if turned else 1])
    y = g.op("Gemm" if turned else "MatMul", [flat, weight], [flat.shape[0], columns], transB=1 if turned else None)
    g.reshape(y, [*g.near(rows, rows[::-1]), columns] if flat.shape[1] == inner else regrouped(g, y.shape))


def truncated(a, b):
    return int(a / b) if b else 0


ARITHMETIC = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": truncated,
    "Mod": lambda a, b: a % b if b else 0,
    "Min": min,
    "Max": max,
}
COMPARISONS = {"Equal": operator.eq, "Less": operator.lt, "Greater": operator.gt}


def formula(g, depth=2):
    """An int64 scalar that is computed from lengths, and what it comes to."""
    if depth == 0 or g.chance(0.2):
        lengths = [length for value in g.pool for length in value.shape if not is_fixed(length)]
        size = g.rng.choice(lengths) if lengths and g.chance(0.7) else g.one_of(0, 1, 1, 2, 2, 3, -1, -2)
        return g.measure(size), size
    a, first = formula(g, depth - 1)
    kind = g.one_of(*ARITHMETIC, "Add", "Sub", "Div", "Neg", "Abs", "Where", "Cast", "Ceil", "Size")
    if kind in ("Neg", "Abs"):
        return g.map(kind, a), each(operator.neg if kind == "Neg" else abs, first)
    if kind == "Cast":
        middle = g.one_of(INT32, FLOAT, BOOL)
        return g.cast(g.cast(a, middle), INT64), each(bool if middle == BOOL else int, first)
    if kind == "Ceil":
        half = g.map("Div", g.cast(a, FLOAT), g.constant(FLOAT, 2))
        return g.cast(g.map("Ceil", half), INT64), each(lambda n: -(-n // 2), first)
    if kind == "Size":
        x = g.pick(ranks=range(1, 3))
        counted = g.op("Size", [x], [], INT64) if g.chance() else g.reduce("ReduceProd", g.shape_of(x), [0], 0)
        return counted, math.prod(x.shape)
    b, second = formula(g, depth - 1)
    if kind == "Where":
        test, truth = condition(g, depth - 1)
        return g.map("Where", test, a, b), each(lambda t, m, n: m if t else n, truth, first, second)
    if (kind in ("Div", "Mod") and 0 in per_run(second)[:3]) or (kind in ("Min", "Max") and g.opset < 12):
        return a, first
    return g.op(kind, [a, b], []), each(ARITHMETIC[kind], first, second)


def condition(g, depth=1):
    if g.chance(0.2):
        truth = each(lambda n: n % 2, g.symbols["S"])
        return g.input(BOOL, [], truth), truth
    (a, first), (b, second) = formula(g, depth), formula(g, depth)
    kind = g.one_of(*COMPARISONS)
    test, truth = g.op(kind, [a, b], [], BOOL), each(COMPARISONS[kind], first, second)
    return (g.map("Not", test), each(operator.not_, truth)) if g.chance(0.2) else (test, truth)


def computed_argument(g):
    x = g.pick(ranks=range(1, 4))
    with g.unlisted():
        scalar, size = formula(g, g.one_of(1, 2, 2, 3))
    listed, axis = g.unsqueeze(scalar, 0), g.rng.randrange(x.rank)
    way = g.one_of("start", "end", "range", "fill", "list", "reshape")
    if max(map(abs, per_run(size))) > 40:
        return
    if way in ("start", "end"):
        first, last = (size, END) if way == "start" else (0, size)
        bounds = [listed, g.ints([END])] if way == "start" else [g.ints([0]), listed]
        length = each(lambda n, start, end: len(range(n)[start:end]), x.shape[axis], first, last)
        g.shape_of(g.op("Slice", [x, *bounds, g.ints([axis])], replaced(x.shape, axis, length)))
    elif way == "range":
        start, step = g.one_of(0, 0, 1, -1), g.one_of(1, 1, 2, -1)
        g.op("Range", [g.ints(start), scalar, g.ints(step)], [each(lambda n: len(range(start, n, step)), size)])
    elif way == "fill" and min(per_run(size)[:2]) >= 0:
        fill = numpy_helper.from_array(np.float32([g.one_of(0, 1, 2)]))
        g.op("ConstantOfShape", [listed], [each(lambda n: max(n, 0), size)], FLOAT, value=fill)
    elif way == "reshape" and each(lambda n, d: n % d if d > 0 else 1, math.prod(x.shape), per_run(size)[0]) == 0:
        rest = each(lambda n, d: n // max(d, 1), math.prod(x.shape), size)
        g.op("Reshape", [x, g.concat([listed, g.ints([-1])], 0)], [each(abs, size), rest])
    else:
        move(g, g.concat([g.shape_of(x), listed], 0))


def measured(g):
    shape = g.shape_of(g.pick(ranks=RANKED))
    for _ in range(g.one_of(0, 1, 2)):
        shape = move(g, shape)


STEPS = [
    view,
    transpose,
    cut,
    join,
    repeat,
    pad,
    rearrange,
    roll,
    indexed,
    flat_product,
    measured,
    *[moves, there_and_back, region, parts, computed_argument] * 3,
]
