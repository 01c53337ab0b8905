"""Models of one node, to hold a kernel and its inference against ONNX Runtime."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import assert_agree, assert_described, constant_outputs, run, simplify


def model_of(op, inputs, *, opset, domain="", outputs=1, dynamic=(), **attributes):
    """`inputs` are arrays, None where omitted. Those whose index is in `dynamic` get a name for each dimension."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    attributes = {name.removesuffix("_"): value for name, value in attributes.items()}  # one is called "opset"
    results = [f"y{i}" for i in range(outputs)]
    graph = onnx.GraphProto(name="g", node=[helper.make_node(op, names, results, domain=domain, **attributes)])
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)
    for i, array in enumerate(None if array is None else np.asarray(array) for array in inputs):
        if array is not None and i in dynamic:
            shape = [f"d{i}_{axis}" for axis in range(array.ndim)]
            graph.input.append(
                helper.make_tensor_value_info(names[i], helper.np_dtype_to_tensor_dtype(array.dtype), shape)
            )
        elif array is not None:
            graph.initializer.append(numpy_helper.from_array(array, names[i]))
    opsets = [helper.make_opsetid(domain, opset), *([helper.make_opsetid("", 21)] if domain else [])]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11)


def folded(op, inputs, flags=(), **description):
    """The outputs that the command computes, or None if it declines."""
    return constant_outputs(simplify(model_of(op, inputs, **description), *flags))


def check_inference(op, inputs, expected, dynamic=(0,), **description):
    """With the shapes of the `dynamic` inputs open, whatever is inferred is true of the `expected` outputs."""
    model = model_of(op, inputs, dynamic=dynamic, **description)
    graph = model.graph
    names = [output.name for output in graph.output]
    # An operator that nothing knows keeps the outputs inside the graph, where their shapes are recorded.
    graph.node.append(helper.make_node("Sink", names, ["sunk"], domain="test"))
    model.opset_import.append(helper.make_opsetid("test", 1))
    del graph.output[:]
    graph.output.append(onnx.ValueInfoProto(name="sunk"))
    arrays = {i: np.asarray(inputs[i]) for i in dynamic if inputs[i] is not None}
    sizes = {f"d{i}_{axis}": size for i, array in arrays.items() for axis, size in enumerate(array.shape)}
    result = simplify(model).graph
    infos = {info.name: info for info in [*result.value_info, *result.input]}
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in result.initializer}
    for name, array in zip(result.node[-1].input, expected, strict=True):
        if name in constants:
            assert_agree(array, constants[name])
        elif name in infos:
            assert_described(infos[name], array, sizes)
    return [infos.get(name) for name in result.node[-1].input]


def check(op, inputs, *, dynamic=(0,), tolerance=None, flags=(), **description):
    """The node folds to what ONNX Runtime computes, and symbolic inference agrees with it."""
    expected = run(model_of(op, inputs, **description))
    actual = folded(op, inputs, flags, **description)
    assert actual is not None, f"{op} was not folded"
    assert_agree(expected, actual, tolerance)
    if dynamic:
        check_inference(op, inputs, expected, dynamic, **description)
