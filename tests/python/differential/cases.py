"""The case for a seed: a graph that is built at random, or a text fixture with random changes."""

import dataclasses
import functools
import random

import numpy as np
import onnx
from conversion_cases import CASES, parse, values
from fixtures import all_fixtures
from onnx import helper, numpy_helper
from support import walk

from .builder import DOUBLE, FLOAT, HALF, INT32, RUNS, Builder, random_array
from .control import take_steps

KINDRED = [
    ["Add", "Sub", "Mul", "Div"],
    ["Relu", "Neg", "Abs", "Tanh", "Identity"],
    ["Softmax", "LogSoftmax"],
    ["ReduceMean", "ReduceMax"],
    ["Squeeze", "Unsqueeze"],
    ["Sum", "Max", "Min", "Mean"],
    ["MaxPool", "AveragePool"],
]


@dataclasses.dataclass
class Case:
    model: onnx.ModelProto
    feeds: list[dict]


def names_read(nodes):
    return {name for node in walk(nodes) for name in node.input}


def built_case(rng):
    g = Builder(rng)
    take_steps(g, rng.choice([1, 1, 2, 2, 3, 4, 6]))
    read, sharing = names_read(g.nodes), rng.choice([0, 0, 0.05, 0.2])
    made = [name for node in g.nodes for name in node.output]
    listed = {value.name for value in g.pool}
    shown = [name for name in made if name in listed and g.chance(sharing if name in read else 0.9)]
    outputs = [helper.make_empty_tensor_value_info(name) for name in shown or made[-1:]]
    graph = helper.make_graph(g.nodes, "g", g.inputs, outputs, g.initializers)
    for _ in range(rng.choice([0, 0, 0, 1, 2]) if graph.node else 0):
        rng.choice([repeat_a_node, repeat_a_node, forget_a_rank, change_a_node])(rng, graph)
    opsets = [helper.make_opsetid("", g.opset), *[helper.make_opsetid("local", 1)][: len(g.functions)]]
    return Case(helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=g.functions), g.feeds)


def expose_a_value(rng, graph):
    names = [name for node in graph.node for name in node.output if name]
    name = rng.choice(names)
    if all(output.name != name for output in graph.output):
        graph.output.add(name=name)


def repeat_a_node(rng, graph):
    """In the main graph, if that has its inputs."""
    made = {name for node in graph.node for name in node.output}
    made |= {"", *(value.name for value in [*graph.input, *graph.initializer])}
    place, node = rng.choice([(i, inner) for i, node in enumerate(graph.node) for inner in walk([node])])
    if made.issuperset(node.input) and not any(attribute.HasField("g") for attribute in node.attribute):
        twin = onnx.NodeProto.FromString(node.SerializeToString())
        twin.output[:] = [f"{name}_twin{len(graph.node)}" for name in node.output]
        graph.node.insert(place, twin)
        graph.output.add(name=twin.output[0])


def forget_a_rank(rng, graph):
    if graph.input:
        rng.choice(graph.input).type.tensor_type.ClearField("shape")


def change_a_node(rng, graph):
    node = rng.choice(list(walk(graph.node)))
    kindred = [kinds for kinds in KINDRED if node.op_type in kinds]
    numbers = [a for a in node.attribute if a.type in (a.INT, a.INTS, a.FLOAT) and a.name != "to"]
    if numbers:
        attribute = rng.choice(numbers)
        if attribute.ints:
            attribute.ints[:] = changed_list(rng, list(attribute.ints))
        elif attribute.type == attribute.INT:
            attribute.i = rng.choice([0, 1] if "axis" not in attribute.name else [0, 1, 2, -1, -2])
        elif attribute.type == attribute.FLOAT:
            attribute.f *= 2
    elif kindred and rng.random() < 0.6:
        node.op_type = rng.choice(kindred[0])
    elif kindred:
        node.input.reverse()


def changed_list(rng, numbers):
    if rng.random() < 0.4:
        return rng.sample(numbers, len(numbers))
    numbers[rng.randrange(len(numbers))] = rng.choice([0, 1, 2, 3, -1, -2])
    return numbers


def change_a_constant(rng, graph):
    tensor = rng.choice(graph.initializer) if graph.initializer else None
    array = numpy_helper.to_array(tensor) if tensor else np.empty(0)
    if array.size == 0 or array.dtype.kind not in "if":
        return
    if array.dtype.kind == "i":
        array = np.array(changed_list(rng, array.ravel().tolist()), array.dtype).reshape(array.shape)
    else:
        array = np.asarray(rng.choice([array[None], array[..., None], array.T, array.ravel()[0], -array, array + 1]))
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def change_a_dimension(rng, graph):
    dimensions = [d for value in graph.input for d in value.type.tensor_type.shape.dim]
    if dimensions:
        dimension = rng.choice(dimensions)
        if rng.random() < 0.3:
            dimension.dim_value = rng.choice([1, 1, 2])
        else:  # its name tells the feeds what it was
            dimension.dim_param = f"was{dimension.dim_value or 3}{rng.choice('ab')}"


def change_the_type(rng, graph):
    kind = rng.choice([HALF, DOUBLE, INT32])
    for value in graph.input:
        if value.type.tensor_type.elem_type == FLOAT:
            value.type.tensor_type.elem_type = kind
    for tensor in graph.initializer:
        if tensor.data_type == FLOAT:
            array = numpy_helper.to_array(tensor).clip(-1e4, 1e4).astype(helper.tensor_dtype_to_np_dtype(kind))
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


CHANGES = [expose_a_value, repeat_a_node, change_the_type, *[change_a_node, change_a_constant, change_a_dimension] * 2]


@functools.cache
def fixture_models():
    """Those that are small, and whose results ONNX Runtime can judge; and the cases of adapters and lowerings."""
    runnable = [fixture for fixture in all_fixtures() if all(key != "unrun" for key, _ in fixture.directives)]
    models = [fixture.before() for fixture in runnable if fixture.words("fires") or fixture.words("resists")]
    models += [parse(line)[0] for line in CASES]
    return [model for model in models if model.ByteSize() < 20_000 and model.graph.node and model.ir_version >= 4]


def random_feeds(rng, graph):
    arrays, feeds = np.random.default_rng(rng.getrandbits(32)), []
    for run in range(RUNS):
        sizes, feed = {}, {}
        for value in graph.input:
            shape = []
            for dimension in value.type.tensor_type.shape.dim:
                name = dimension.dim_param
                usual = int(name[3:-1]) if name.startswith("was") else 3
                size = usual if run == 0 else rng.choice([usual, usual, 0, 1, 2])
                fixed = dimension.HasField("dim_value")
                shape.append(dimension.dim_value if fixed else sizes.setdefault(name, size) if name else size)
            feed[value.name] = random_array(arrays, value.type.tensor_type.elem_type, shape)
        feeds.append(feed)
    return feeds


def with_small_integers(rng, feed):
    """Those that the conversion cases are written for, so that their indices and lengths are valid in some run."""
    arrays = np.random.default_rng(rng.getrandbits(32))
    return {name: values(arrays, name, a.dtype, a.shape) if a.dtype.kind in "iu" else a for name, a in feed.items()}


def fixture_case(rng, original, changes):
    model = onnx.ModelProto()
    model.CopyFrom(original)
    for _ in range(changes):
        rng.choice(CHANGES)(rng, model.graph)
    for output in model.graph.output:
        output.ClearField("type")
    if changes and rng.random() < 0.3:
        model.opset_import[0].version = rng.randint(7, 28)
    feeds = random_feeds(rng, model.graph)
    feeds.append(with_small_integers(rng, feeds[0]))
    if changes and rng.random() < 0.1:
        forget_a_rank(rng, model.graph)
    return Case(model, feeds)


def case_of(seed):
    """A negative seed gives a fixture as it is."""
    rng = random.Random(seed)
    if seed < 0:
        return fixture_case(rng, fixture_models()[seed], 0)
    if seed % 5 == 0:
        return fixture_case(rng, rng.choice(fixture_models()), rng.randint(1, 3))
    return built_case(rng)
