"""Runs on which a difference is no fault of the optimizer.

Each alarm is a few nodes, added to the original after a node that it watches, which give the number of times that the
case has come about. The count is used as an index into a list of one, so that the run fails, even inside a subgraph.
"""

import itertools

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import graphs_in, session


class Alarm:
    """Adds nodes to a graph, with only what opset 7 has."""

    def __init__(self, graph, names):
        self.graph, self.names = graph, names

    def __call__(self, kind, *inputs, **attributes):
        inputs = [name if isinstance(name, str) else self.constant(name) for name in inputs]
        self.graph.node.append(helper.make_node(kind, inputs, [next(self.names)], **attributes))
        return self.graph.node[-1].output[0]

    def constant(self, numbers):
        self.graph.initializer.append(numpy_helper.from_array(np.array(numbers, np.int64), next(self.names)))
        return self.graph.initializer[-1].name

    def nonzero(self, name):
        return self("Cast", name, to=TensorProto.BOOL)

    def zero(self, name):
        return self("Not", self.nonzero(name))

    def count_nonzero(self, name):
        return self("ReduceSum", self("Cast", self.nonzero(name), to=TensorProto.FLOAT))

    def ring_if(self, condition):
        self("Gather", [0], self("Cast", condition, to=TensorProto.INT64))


def copied_zero(alarm, node):
    """The documented exception: a computed 0 in a Reshape's target copies another length of an empty tensor."""
    copies = alarm("And", alarm.zero(node.input[1]), alarm.nonzero(alarm("Shape", node.output[0])))
    alarm.ring_if(alarm("And", copies, alarm.zero(alarm("Size", node.input[0]))))


def misfit_part(alarm, node):
    """ONNX Runtime skips an empty input of a Concat without looking at its other lengths."""
    axis = helper.get_node_attr_value(node, "axis")
    for name in node.input:
        apart = alarm("Sub", alarm("Shape", name), alarm("Shape", node.output[0]))
        alarm.ring_if(alarm("Sub", alarm.count_nonzero(apart), alarm.count_nonzero(alarm("Gather", apart, [axis]))))


def nothing_scanned(alarm, node):
    """With no trip there is no slice, and ONNX Runtime makes up a shape from whatever the body declares."""
    for name in node.output[len(node.input) - 2 :]:
        alarm.ring_if(alarm.zero(alarm("Gather", alarm("Shape", name), 0)))


def nothing_pooled(alarm, node):
    """ONNX Runtime finds a window on an empty axis, if the batch is empty too."""
    alarm.ring_if(alarm.zero(alarm("Size", node.input[0])))


def index_out_of_range(alarm, node):
    """ONNX Runtime does not look at the indices of a GatherND whose result is empty."""
    data, indices = node.input
    first = next((attribute.i for attribute in node.attribute if attribute.name == "batch_dims"), 0)
    depth = alarm("Gather", alarm("Shape", indices), -1)
    lengths = alarm("Gather", alarm("Shape", data), alarm("Range", first, alarm("Add", depth, first), 1))
    alarm.ring_if(
        alarm("Or", alarm("Less", indices, alarm("Neg", lengths)), alarm("Not", alarm("Less", indices, lengths)))
    )


def returned_twice(alarm, node):
    """ONNX Runtime fills only one of two outputs for which a branch returns the same value."""
    if any(len({output.name for output in branch.g.output}) < len(node.output) for branch in node.attribute):
        alarm.ring_if(1)


def statistics_seen(alarm, node):
    """In training, ONNX Runtime overwrites the mean and variance that it is given, for their other readers too."""
    read = [name for reader in alarm.graph.node for name in reader.input] + [value.name for value in alarm.graph.output]
    if len(node.output) > 1 and any(read.count(name) > 1 for name in node.input[3:]):
        alarm.ring_if(1)


# Where ONNX Runtime's result is not the specification's, or the specification gives none.
UNDEFINED = {
    "Loop": nothing_scanned,
    "Concat": misfit_part,
    "MaxPool": nothing_pooled,
    "AveragePool": nothing_pooled,
    "GatherND": index_out_of_range,
    "If": returned_twice,
    "BatchNormalization": statistics_seen,
}
INEXACT = {"Reshape": copied_zero}


def rings(original, feed, watches):
    """False too if the model cannot be watched, so that the fault is reported."""
    model = onnx.ModelProto.FromString(original.SerializeToString())
    names = (f"alarm{i}" for i in itertools.count())
    stored = {tensor.name for graph in graphs_in(model.graph) for tensor in graph.initializer}
    for graph in list(graphs_in(model.graph)):
        for node in list(graph.node):
            if node.op_type in watches and not (node.op_type == "Reshape" and node.input[1] in stored):
                watches[node.op_type](Alarm(graph, names), node)
    watched = None
    try:
        watched = session(model)
        watched.run(None, feed)
    except Exception:
        return watched is not None
    return False
