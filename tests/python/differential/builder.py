"""Builds a random graph step by step. It knows each value's shape on each of the runs that will judge it."""

import contextlib
import dataclasses
import math
import operator

import numpy as np
from onnx import TensorProto, helper, numpy_helper

RUNS = 5
FLOAT, HALF, DOUBLE = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE
INT32, INT64, BOOL = TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL
REALS = (FLOAT, HALF, DOUBLE)
NUMBERS = (*REALS, INT32, INT64)
TYPES = (*NUMBERS, BOOL)
MOST_ELEMENTS = 3000


class Size(tuple):
    """An integer that differs between the runs."""

    def __add__(self, other):
        return each(operator.add, self, other)

    def __mul__(self, other):
        return each(operator.mul, self, other)

    __radd__, __rmul__ = __add__, __mul__


def per_run(size):
    return size if isinstance(size, Size) else (size,) * RUNS


def each(function, *sizes):
    results = [int(function(*numbers)) for numbers in zip(*map(per_run, sizes), strict=True)]
    return results[0] if len(set(results)) == 1 else Size(results)


def is_fixed(*sizes):
    return not any(isinstance(size, Size) for size in sizes)


def broadcast(*shapes):
    rank = max(map(len, shapes))
    columns = zip(*([1] * (rank - len(shape)) + list(shape) for shape in shapes), strict=True)
    return [each(lambda *lengths: next((n for n in lengths if n != 1), 1), *column) for column in columns]


def replaced(shape, axis, *lengths):
    return [*shape[:axis], *lengths, *shape[axis + 1 :]]


def random_array(rng, kind, shape):
    """Mostly eighths, whose sums and products are exact; so few differences are down to rounding."""
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    if dtype.kind in "biu":
        return np.asarray(rng.integers(-4 * (dtype.kind == "i"), 2 if kind == BOOL else 6, shape)).astype(dtype)
    return np.asarray(rng.integers(-20, 21, shape) / 8 if rng.random() < 0.6 else rng.normal(size=shape)).astype(dtype)


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    type: int | None  # None for a sequence or an optional
    shape: list

    @property
    def rank(self):
        return len(self.shape)


class Builder:
    def __init__(self, rng):
        self.rng, self.arrays = rng, np.random.default_rng(rng.getrandbits(32))
        self.opset = rng.choice(
            [11, 12, 13, 13, 14, 17, 18, 18, 20, 23, rng.randint(7, 28), rng.randint(9, 16), rng.randint(19, 28)]
        )
        self.usual_type = rng.choice([FLOAT] * 6 + [*NUMBERS, HALF])
        self.openness = rng.choice([0, 0.3, 0.5, 0.8])
        self.slips = rng.choice([0, 0.03, 0.1])
        self.symbols = {name: self.random_size(first) for name, first in zip("NSM", (2, 3, 4), strict=True)}
        # B is N on some runs and 1 on the others: they broadcast, and are not equal.
        self.symbols["B"] = each(lambda n, run: 1 if run % 2 else n, self.symbols["N"], Size(range(RUNS)))
        self.nodes, self.initializers, self.inputs, self.functions, self.pool = [], [], [], [], []
        self.feeds = [{} for _ in range(RUNS)]
        self.names = self.depth = 0

    def random_size(self, first):
        choice = self.rng.choice
        return Size([first, choice([2, 3, 5, 6]), choice([1, 1, 2]), choice([0, 1, 3]), choice([0, 0, 1, 2, 4])])

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def near(self, right, *wrong):
        """What a pattern needs, or now and then a near miss."""
        return self.rng.choice(wrong) if self.chance(self.slips) else right

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def length(self):
        if self.chance(self.openness):
            return self.symbols[self.rng.choice("NNNSSMB")]
        return self.near(self.one_of(1, 1, 2, 2, 3, 4, 4, 6), 0, 1, 1, 1)

    def shape(self, rank=None):
        return [self.length() for _ in range(self.one_of(0, 1, 2, 2, 2, 3, 3, 3, 4) if rank is None else rank)]

    def order(self, rank):
        return self.rng.sample(range(rank), rank)

    def signed(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    # ---- Sources

    def input(self, kind, shape, number=None):
        value = Value(self.name(), kind, list(shape))
        names = {size: name for name, size in self.symbols.items()}
        declared = [
            length if is_fixed(length) else None if self.chance(0.15) else names.get(length) for length in shape
        ]
        self.inputs.append(helper.make_tensor_value_info(value.name, kind, None if self.chance(0.01) else declared))
        for run, feed in enumerate(self.feeds):
            feed[value.name] = random_array(self.arrays, kind, [per_run(length)[run] for length in shape])
            if number is not None:
                feed[value.name][...] = per_run(number)[run]
        self.pool.append(value)
        return value

    def constant(self, kind, data):
        array = np.asarray(data).astype(helper.tensor_dtype_to_np_dtype(kind))
        value = Value(self.name(), kind, list(array.shape))
        if self.chance(0.1):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=numpy_helper.from_array(array)))
        else:
            self.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def ints(self, numbers):
        return self.constant(INT64, numbers)

    def number(self, kind, number):
        shape = self.near((), (1,), (1, 1), (1, 1, 1, 1))
        return self.constant(kind, np.full(shape, self.near(number, -number, number + 1, number * 1.02)))

    def weight(self, kind, shape):
        if not is_fixed(*shape) or self.chance(self.slips):
            return self.input(kind, shape)
        value = self.constant(kind, random_array(self.arrays, kind, shape))
        if self.chance(0.15):
            self.pool.append(value)
        return value

    def pick(self, types=TYPES, ranks=range(6), fresh=0.15):
        """A value to work on: most often the latest that suits."""
        found = [value for value in self.pool if value.type in types and value.rank in ranks]
        found = [value for value in found if max(per_run(math.prod(value.shape))) <= MOST_ELEMENTS]
        if found and not self.chance(fresh):
            return found[-1] if self.chance(0.65) else self.rng.choice(found)
        kind = self.usual_type if self.usual_type in types else self.rng.choice(types)
        shape = self.shape()
        shape = shape if len(shape) in ranks else self.shape(self.rng.choice(ranks[:3]))
        return self.weight(kind, shape) if self.chance(0.15) else self.input(kind, shape)

    def value(self, kind, shape):
        found = [value for value in self.pool if value.type == kind and value.shape == list(shape)]
        if found and self.chance(0.6):
            return self.rng.choice(found)
        return self.weight(kind, shape) if self.chance(0.4) else self.input(kind, shape)

    def narrower(self, shape):
        """A shape that broadcasts with this one, and seldom widens it."""
        shape = [1 if self.chance(0.3) else length for length in shape[self.rng.randint(0, len(shape)) :]]
        if self.chance(0.15):
            partners = {1: self.length(), self.symbols["N"]: self.symbols["B"]}
            return [partners.get(length, length) for length in shape]
        return shape

    # ---- Nodes

    def node(self, kind, inputs, results, **attributes):
        """`results` has a type and a shape for each output. An input or an attribute that is None is omitted."""
        outputs = [Value(self.name(), result, list(shape)) for result, shape in results]
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(kind, names, [value.name for value in outputs], **attributes))
        self.pool += outputs
        return outputs

    def op(self, kind, inputs, shape, result=None, **attributes):
        return self.node(kind, inputs, [(result or inputs[0].type, shape)], **attributes)[0]

    def map(self, kind, *inputs, result=None, **attributes):
        """An elementwise operator. An input may be a plain number."""
        like = next(value for value in inputs[::-1] if isinstance(value, Value))
        inputs = [value if isinstance(value, Value) else self.number(like.type, value) for value in inputs]
        if self.chance(0.4 if kind in ("Add", "Mul") else self.slips if kind == "Sub" else 0):
            inputs.reverse()
        return self.op(kind, inputs, broadcast(*(value.shape for value in inputs)), result or like.type, **attributes)

    def with_list(self, kind, x, results, name, numbers, since, **attributes):
        """A node whose list moved from an attribute to an input in opset `since`."""
        if self.opset >= since and numbers is not None:
            return self.node(kind, [x, self.dims(numbers)], results, **attributes)
        return self.node(kind, [x], results, **{name: numbers or None}, **attributes)

    def cast(self, x, kind):
        return self.map("Cast", x, result=kind, to=kind)

    def transpose(self, x, order):
        implied = order == list(range(x.rank))[::-1] and (self.chance() or not order)
        return self.op("Transpose", [x], [x.shape[axis] for axis in order], perm=None if implied else order)

    def squeeze(self, x, axes):
        shape = [length for axis, length in enumerate(x.shape) if axis not in axes]
        return self.with_list("Squeeze", x, [(x.type, shape)], "axes", [self.signed(a, x.rank) for a in axes], 13)[0]

    def unsqueeze(self, x, axis):
        shape = [*x.shape[:axis], 1, *x.shape[axis:]]
        return self.with_list("Unsqueeze", x, [(x.type, shape)], "axes", [self.signed(axis, x.rank + 1)], 13)[0]

    def reshape(self, x, shape):
        allow_zero = self.opset >= 14 and self.chance(0.2)
        copies = not allow_zero and self.chance(0.4)
        target = [0 if copies and x.shape[i : i + 1] == [n] else n for i, n in enumerate(shape)]
        if target and not allow_zero and self.chance(0.4):
            open_axes = [i for i, length in enumerate(target) if not is_fixed(length)] or range(len(target))
            target[self.rng.choice(open_axes)] = -1
        return self.op("Reshape", [x, self.dims(target)], shape, allowzero=1 if allow_zero else None)

    def concat(self, parts, axis):
        shape = replaced(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return self.op("Concat", parts, shape, axis=self.signed(axis, len(shape)))

    def split(self, x, axis, lengths):
        results = [(x.type, replaced(x.shape, axis, length)) for length in lengths]
        signed = self.signed(axis, x.rank)
        if len(set(lengths)) == 1 and self.chance():
            return self.node("Split", [x], results, axis=signed, num_outputs=len(lengths) if self.opset >= 18 else None)
        if self.opset < 13 and not is_fixed(*lengths):
            return [x]
        return self.with_list("Split", x, results, "split", lengths, 13, axis=signed)

    def slice(self, x, axis, start, end, step=1):
        length = each(lambda n, first, last: len(range(n)[first:last:step]), x.shape[axis], start, end)
        if self.opset < 10 and step == 1 and is_fixed(start, end):
            return self.op("Slice", [x], replaced(x.shape, axis, length), starts=[start], ends=[end], axes=[axis])
        steps = self.ints([step]) if step != 1 or self.chance(0.2) else None
        inputs = [x, self.dims([start]), self.dims([end]), self.ints([self.signed(axis, x.rank)]), steps]
        return self.op("Slice", inputs, replaced(x.shape, axis, length))

    def gather(self, x, axis, indices):
        indices = indices if isinstance(indices, Value) else self.ints(indices)
        return self.op("Gather", [x, indices], replaced(x.shape, axis, *indices.shape), axis=self.signed(axis, x.rank))

    def reduce(self, kind, x, axes, keep=1):
        shape = [1 if axis in axes else length for axis, length in enumerate(x.shape) if keep or axis not in axes]
        given = None if len(axes) == x.rank and self.chance() else [self.signed(axis, x.rank) for axis in axes]
        since = 13 if kind == "ReduceSum" else 18
        return self.with_list(kind, x, [(x.type, shape)], "axes", given, since, keepdims=keep)[0]

    # ---- Lengths, computed as exporters compute them

    @contextlib.contextmanager
    def unlisted(self):
        """Other steps seldom pick the values that are made here."""
        count = len(self.pool)
        yield
        self.pool[count:] = [value for value in self.pool[count:] if self.chance(0.03)]

    def shape_of(self, x):
        return self.op("Shape", [x], [x.rank], INT64)

    def measure(self, size, listed=False):
        """An int64 scalar, or a list of one, that holds this size."""
        if is_fixed(size):
            return self.ints([size] if listed else size)
        if listed and self.chance(0.4):
            return self.unsqueeze(self.measure(size), 0)
        places = [(value, axis) for value in self.pool for axis, length in enumerate(value.shape) if length == size]
        if places and not self.chance(0.05):
            x, axis = self.rng.choice(places)
            if listed and self.opset >= 15 and self.chance(0.3):
                return self.op("Shape", [x], [1], INT64, start=self.signed(axis, x.rank), end=axis + 1)
            if listed and self.chance(0.3):
                return self.slice(self.shape_of(x), 0, axis, axis + 1)
            axis = self.signed(axis, x.rank)
            return self.gather(self.shape_of(x), 0, [axis] if listed else axis)
        known = list(dict.fromkeys(n for value in self.pool for n in value.shape if not is_fixed(n) and n != size))
        for a in known[:6]:
            for b in [*known[:6], 1, 2, 3, 4, 6, -1]:
                for kind, result in ("Mul", a * b), ("Add", a + b):
                    if result == size and not places:
                        return self.op(kind, [self.measure(a, listed), self.measure(b, listed)], [1] * listed)
        return self.input(INT64, [1] * listed, size)

    def dims(self, sizes):
        with self.unlisted():
            shaped = [value for value in self.pool if value.type and value.shape == list(sizes)]
            if shaped and self.chance(0.1 if is_fixed(*sizes) else 0.6):
                return self.shape_of(self.rng.choice(shaped))
            if is_fixed(*sizes):
                return self.ints(sizes)
            parts = [self.measure(size, listed=True) for size in sizes]
            return parts[0] if len(parts) == 1 else self.concat(parts, 0)

    # ---- Graphs

    def subgraph(self, inputs, body, declare_shapes=False):
        """`body` builds the nodes and returns the outputs. Returns the graph, and those."""
        outer = self.nodes, self.initializers, self.pool
        self.nodes, self.initializers, self.pool = [], [], self.pool + inputs
        self.depth += 1
        results = body()
        # ONNX Runtime wants each output to come from a node of the graph's own, once.
        made = {name for node in self.nodes for name in node.output}
        for i, value in enumerate(results):
            if value.type and (value.name not in made or value in results[:i]):
                results[i] = self.op("Identity", [value], value.shape)
        graph = helper.make_graph(
            self.nodes,
            self.name(),
            [describe(value, declare_shapes and i < 2) for i, value in enumerate(inputs)],
            [describe(value, False) for value in results],
            self.initializers,
        )
        self.depth -= 1
        self.nodes, self.initializers, self.pool = outer
        return graph, results


def describe(value, shaped):
    if value.type:
        return helper.make_tensor_value_info(value.name, value.type, value.shape if shaped else None)
    return helper.make_empty_tensor_value_info(value.name)
