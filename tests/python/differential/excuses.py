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
    def __init__(self):
        self.nodes, self.names = [], (f"alarm{i}" for i in itertools.count())

    def __call__(self, kind, *inputs, **attributes):
        inputs = [name if isinstance(name, str) else self.constant(name) for name in inputs]
        self.nodes.append(helper.make_node(kind, inputs, [next(self.names)], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, numbers):
        return self("Constant", value=numpy_helper.from_array(np.array(numbers, np.int64)))

    def is_empty(self, name):
        return self("Equal", self("Size", name), 0)

    def ring_if(self, condition):
        self("Gather", [0], self("Cast", condition, to=TensorProto.INT64))


def copied_zero(alarm, node):
    """The documented exception: a computed 0 in a Reshape's target copies another length of an empty tensor."""
    copies = alarm("And", alarm("Equal", node.input[1], 0), alarm("Greater", alarm("Shape", node.output[0]), 0))
    alarm.ring_if(alarm("And", copies, alarm.is_empty(node.input[0])))


def misfit_part(alarm, node):
    """ONNX Runtime skips an empty input of a Concat without looking at its other lengths."""
    axis = helper.get_node_attr_value(node, "axis")
    for name in node.input:
        apart = alarm("Sub", alarm("Shape", name), alarm("Shape", node.output[0]))
        alarm.ring_if(alarm("Cast", alarm("ScatterElements", apart, [axis], [0]), to=TensorProto.BOOL))


def nothing_scanned(alarm, node):
    """With no trip there is no slice, and ONNX Runtime makes up a shape from whatever the body declares."""
    for name in node.output[len(node.input) - 2 :]:
        alarm.ring_if(alarm("Equal", alarm("Gather", alarm("Shape", name), 0), 0))


# Where ONNX Runtime's result is not the specification's, or the specification gives none.
UNDEFINED = {"Loop": nothing_scanned, "Concat": misfit_part}
INEXACT = {"Reshape": copied_zero}


def rings(original, feed, watches):
    model = onnx.ModelProto.FromString(original.SerializeToString())
    alarm = Alarm()
    for graph in reversed(list(graphs_in(model.graph))):
        stored = {tensor.name for tensor in graph.initializer}
        for node in graph.node:
            if node.op_type in watches and not (node.op_type == "Reshape" and node.input[1] in stored):
                watches[node.op_type](alarm, node)
        graph.node.extend(alarm.nodes)
        alarm.nodes.clear()
    watched = session(model)
    try:
        watched.run(None, feed)
    except Exception:
        return True
    return False
