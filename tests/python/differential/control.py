"""Steps with subgraphs, sequences and functions; and the choice among all steps."""

from onnx import AttributeProto, helper

from . import arithmetic, layout
from .builder import BOOL, FLOAT, INT64, NUMBERS, Value, each, is_fixed, per_run, replaced

UNLIKE_BRANCHES_SINCE = 11  # before, the branches of an If must give the same shapes


def take_steps(g, count):
    for _ in range(count):
        nested = g.depth < 2 and g.chance(0.15)
        g.rng.choice(STEPS if nested else g.one_of(layout.STEPS, arithmetic.STEPS))(g)


def latest_like(g, like, same_shape=True):
    found = [
        v for v in g.pool if v.type == like.type and (v.shape == like.shape if same_shape else v.rank == like.rank)
    ]
    return like if not found else found[-1] if g.chance(0.7) else g.rng.choice(found)


def branch(g):
    with g.unlisted():
        test, truth = layout.condition(g)
    likes = [g.pick() for _ in range(g.one_of(1, 1, 2, 3))]

    def body():
        take_steps(g, g.one_of(0, 1, 1, 2))
        return [latest_like(g, like, g.chance() or g.opset < UNLIKE_BRANCHES_SINCE) for like in likes]

    (first, ones), (second, others) = g.subgraph([], body), g.subgraph([], body)
    results = [
        (a.type, [each(lambda t, m, n: m if t else n, truth, *pair) for pair in zip(a.shape, b.shape, strict=True)])
        for a, b in zip(ones, others, strict=True)
    ]
    g.node("If", [test], results, then_branch=first, else_branch=second)


def guarded(g):
    """A branch that is valid only on the runs that take it."""
    x = g.pick(NUMBERS, range(1, 4))
    axis, wanted = g.rng.randrange(x.rank), g.one_of(1, 1, 2)
    length = g.gather(g.shape_of(x), 0, axis)
    test = g.op("Equal", [length, g.ints(wanted)], [], BOOL)

    def body():
        way = g.one_of("reshape", "add", "divide")
        if way == "reshape":
            return [g.reshape(x, replaced(x.shape, axis, wanted))]
        if way == "add":
            return [g.concat([x, g.input(x.type, replaced(x.shape, axis, 0))], axis)]
        divisor = g.op("Sub", [length, g.ints(wanted + g.one_of(1, -1))], [])
        spread = g.op("Expand", [divisor, g.shape_of(x)], x.shape)
        return [g.cast(g.map("Div", g.cast(x, INT64), g.one_of(divisor, spread)), x.type)]

    first, second = g.subgraph([], body)[0], g.subgraph([], lambda: [arithmetic.unary(g, x)])[0]
    g.shape_of(g.node("If", [test], [(x.type, x.shape)], then_branch=first, else_branch=second)[0])


def unreached(g):
    """A branch that never runs, and would fail if it did. The model loads only while that is not plain to see."""
    if g.opset < UNLIKE_BRANCHES_SINCE:
        return
    x = g.input(g.one_of(FLOAT, INT64), [2, g.length()])
    shape = g.op("Abs", [g.shape_of(x)], [2])
    hidden = g.op("Reshape", [x, shape], x.shape)

    def zeros():
        zero = g.one_of(lambda: arithmetic.uniform(g, INT64, x.shape, 0), lambda: g.ints([0]))()
        way = g.one_of("Identity", "Where", "If", "Sub")
        if way == "If":
            sides = [g.subgraph([], lambda: [zero])[0] for _ in range(2)]
            return g.op("If", [layout.condition(g)[0]], zero.shape, INT64, then_branch=sides[0], else_branch=sides[1])
        return g.map(way, *{"Identity": [zero], "Where": [g.input(BOOL, []), zero, zero], "Sub": [zero, zero]}[way])

    def body():
        way = g.one_of("divide", "divide", "squeeze", "add", "gather", "reshape")
        if way == "divide":
            y = g.map(g.one_of("Div", "Mod"), g.one_of(g.cast(x, INT64), g.ints([1])), zeros())
        elif way == "squeeze":
            y = g.squeeze(hidden, [0])
        elif way == "add":
            y = g.map("Add", hidden, g.weight(x.type, [3, 1]))
        elif way == "gather":
            y = g.gather(g.one_of(shape, hidden), 0, g.map("Neg", g.ints(-5)))
        else:
            y = g.op("Reshape", [g.one_of(shape, hidden), g.map("Neg", g.ints([-7, -7]))], [7, 7])
        return [g.cast(y, x.type)]

    never = g.input(BOOL, [], 0)
    first, second = g.subgraph([], body)[0], g.subgraph([], lambda: [hidden])[0]
    g.node("If", [never], [(x.type, x.shape)], then_branch=first, else_branch=second)


def loop(g):
    trips = g.one_of(0, 1, 2, 3, g.symbols["N"], g.symbols["S"], g.symbols["N"] + 1)
    firsts = [g.pick(ranks=range(3)) for _ in range(g.one_of(0, 1, 1, 2))]
    counter, going = Value(g.name(), INT64, []), Value(g.name(), BOOL, [])
    carried = [Value(g.name(), first.type, first.shape) for first in firsts]
    grows = bool(firsts) and firsts[0].rank > 0 and g.chance(0.3)
    starts, stop = g.one_of(None, 1, 1, 1, 1, 0), g.one_of(None, None, None, 1)
    made = 0 if starts == 0 else each(min, trips, stop + 1) if stop and starts else trips

    def body():
        if grows:  # the steps take a shape to be the same on every trip
            g.pool.remove(carried[0])
        take_steps(g, g.one_of(0, 1, 1, 2))
        following = [g.concat([carried[0], firsts[0]], 0)] if grows else []
        following += [v if g.chance(0.2) else latest_like(g, v) for v in carried[grows:]]
        scanned = [g.pick(ranks=range(3), fresh=0) for _ in range(g.one_of(0, 1, 2) or not firsts)]
        scanned += [g.shape_of(following[0])] if grows else []
        return [g.op("Less", [counter, g.ints(stop)], [], BOOL) if stop and starts else going, *following, *scanned]

    graph, outputs = g.subgraph([counter, going, *carried], body, declare_shapes=True)
    results = [(first.type, first.shape) for first in firsts]
    results += [(value.type, [made, *value.shape]) for value in outputs[1 + len(firsts) :]]
    if grows:
        results[0] = (firsts[0].type, replaced(firsts[0].shape, 0, firsts[0].shape[0] * (made + 1)))
    inputs = [g.measure(trips), None if starts is None else g.constant(BOOL, starts), *firsts]
    g.node("Loop", inputs, results, body=graph)
    g.nodes[-1].input.extend([""] * (2 - len(g.nodes[-1].input)))


def scan(g):
    x, first = g.pick(NUMBERS, range(1, 4)), g.pick(NUMBERS, range(3))
    axis = g.rng.randrange(x.rank)
    state, item = Value(g.name(), first.type, first.shape), Value(g.name(), x.type, replaced(x.shape, axis))

    def body():
        take_steps(g, g.one_of(0, 1, 2))
        return [latest_like(g, state), g.pick(ranks=range(3), fresh=0)]

    graph, (_, row) = g.subgraph([state, item], body)
    at = g.rng.randint(0, row.rank)
    results = [(first.type, first.shape), (row.type, [*row.shape[:at], x.shape[axis], *row.shape[at:]])]
    axes = {"scan_input_axes": [g.signed(axis, x.rank)], "scan_output_axes": [g.signed(at, row.rank + 1)]}
    directions = {f"scan_{side}_directions": [g.one_of(0, 1)] for side in ("input", "output")}
    g.node("Scan", [first, x], results, body=graph, num_scan_inputs=1, **axes, **directions)


def container(g, kind, inputs, **attributes):
    return g.node(kind, inputs, [(None, [])], **attributes)[0]


def sequence(g):
    x = g.pick(ranks=range(1, 4))
    axis = g.rng.randrange(x.rank)
    way, length = g.one_of("construct", "construct", "empty", "split", "split"), x.shape[axis]
    if way == "split" and is_fixed(length) and length > 0:
        keep, size = g.one_of(0, 1), g.one_of(None, None, 2, [1, length - 1])
        lengths = [1] * length if size is None else [2] * (length // 2) + [1] * (length % 2) if size == 2 else size
        shapes = [replaced(x.shape, axis, *[n][: keep or size is not None]) for n in lengths]
        inputs = [x, None if size is None else g.ints(size)]
        held = container(g, "SplitToSequence", inputs, axis=g.signed(axis, x.rank), keepdims=keep if not size else 1)
    elif way == "empty":
        shapes, held = [], container(g, "SequenceEmpty", [], dtype=x.type)
    else:
        items = [x] + [g.value(x.type, x.shape) for _ in range(g.one_of(0, 1, 2))]
        shapes, held = [x.shape] * len(items), container(g, "SequenceConstruct", items)
    for _ in range(g.one_of(0, 0, 1, 2) + (not shapes)):
        held = change_sequence(g, held, shapes, x.type, shapes[0] if shapes else x.shape)
    if g.chance(0.15):
        g.op("SequenceLength", [held], [], INT64)
    if g.chance(0.35) and all(shape == shapes[0] for shape in shapes):
        stacks = g.one_of(0, 1) if shapes[0] else 1
        at = g.rng.randrange(len(shapes[0]) + stacks)
        shape = [*shapes[0][:at], 1, *shapes[0][at:]] if stacks else shapes[0]
        whole = replaced(shape, at, shape[at] * len(shapes))
        g.op("ConcatFromSequence", [held], whole, x.type, axis=g.signed(at, len(shape)), new_axis=stacks)
    for at in g.rng.sample(range(len(shapes)), min(len(shapes), g.one_of(0, 1, 2))):
        g.op("SequenceAt", [held, g.ints(g.signed(at, len(shapes)))], shapes[at], x.type)


def change_sequence(g, held, shapes, kind, shape):
    at = g.rng.randrange(len(shapes)) if shapes and g.chance(0.7) else None
    position = None if at is None else g.ints(g.signed(at, len(shapes)))
    if len(shapes) > 1 and g.chance(0.4):
        shapes.pop(-1 if at is None else at)
        return container(g, "SequenceErase", [held, position])
    item = g.value(kind, shape)
    shapes.insert(len(shapes) if at is None else at, shape)
    if at is not None or g.chance(0.6):
        return container(g, "SequenceInsert", [held, item, position])
    if g.chance() and g.opset >= 13:
        inputs = [Value(g.name(), INT64, []), Value(g.name(), BOOL, []), Value(g.name(), None, [])]
        graph, _ = g.subgraph(inputs, lambda: [inputs[1], container(g, "SequenceInsert", [inputs[2], item])], True)
        graph.input[2].CopyFrom(helper.make_tensor_sequence_value_info(inputs[2].name, kind, None))
        return container(g, "Loop", [g.one_of(g.ints(1), g.input(INT64, [], 1)), g.constant(BOOL, 1), held], body=graph)
    if g.opset < 13:
        return container(g, "SequenceInsert", [held, item])
    sides = [g.subgraph([], lambda: [container(g, "SequenceInsert", [held, item])])[0] for _ in range(2)]
    return container(g, "If", [layout.condition(g)[0]], then_branch=sides[0], else_branch=sides[1])


def optional(g):
    x = g.pick()
    if g.opset >= 15:
        held = container(g, "Optional", [x])
        g.op("OptionalHasElement", [held], [], BOOL)
        g.op("OptionalGetElement", [held], x.shape, x.type)
        g.pool.remove(held)


def sequence_map(g):
    x = g.pick(NUMBERS, range(1, 3))
    if g.opset >= 17 and min(per_run(x.shape[0])[:2]) > 0:
        item = Value(g.name(), x.type, x.shape[1:])
        graph, (row,) = g.subgraph([item], lambda: [arithmetic.binary(g, item)])
        mapped = container(g, "SequenceMap", [container(g, "SplitToSequence", [x], keepdims=0)], body=graph)
        g.op("ConcatFromSequence", [mapped], [x.shape[0], *row.shape], x.type, axis=0, new_axis=1)


def function(g):
    """A function that takes an attribute by reference, with one or two calls."""
    x = g.pick((FLOAT,))
    leaky = helper.make_node("LeakyRelu", ["a"], ["c"])
    leaky.attribute.append(helper.make_attribute_ref("alpha", AttributeProto.FLOAT, ref_attr_name="slope"))
    last = helper.make_node(g.one_of("Add", "Mul", "Sub"), ["c", "b"], [g.one_of("d", x.name)])
    name, opsets = f"F{len(g.functions)}", [helper.make_opsetid("", g.opset)]
    g.functions.append(helper.make_function("local", name, ["a", "b"], last.output, [leaky, last], opsets, ["slope"]))
    for _ in range(g.one_of(1, 2)):
        x = g.map(name, x, arithmetic.operand(g, x), domain="local", slope=g.one_of(0.5, 0.25))


STEPS = [
    branch,
    branch,
    branch,
    guarded,
    unreached,
    loop,
    loop,
    loop,
    scan,
    sequence,
    sequence,
    optional,
    sequence_map,
    function,
]
