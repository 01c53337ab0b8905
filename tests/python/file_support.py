"""Models as files hold them, for the tests of ordinary and of bad files."""

import collections
import os

import numpy as np
import onnx
from command_support import reals
from onnx import TensorProto, helper, numpy_helper
from support import walk

SIDE = 72  # so that a weight of bytes is large enough to be left in its file
FOLD = "t = Transpose(a)"
ints = "Constant<value_ints = [{}]>()".format
branches = (
    "If<then_branch = p () => (float[?,?] {}) {{ {} }}, else_branch = q () => (float[?,?] {}) {{ {} }}>(c)".format
)


def model(body=FOLD, kind="float", z="", calls=()):
    """`body` makes t, and z where that has a type. The weight b is only carried over. `calls` are F0, F1, ..."""
    header = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'
    inputs = [f"{kind}[{SIDE},{SIDE}] x", *(port for port in ("bool c", "float[N] d") if f"({port[-1]})" in body)]
    outputs = f"{kind}[?,{SIDE}] y" + (f", {z} z" if z else "")
    functions = "".join(
        f'<domain: "local", opset_import: ["": 18, "local": 1]> F{i} (u) => (v) {{ {call} }}'
        for i, call in enumerate(calls)
    )
    text = f"{header} g ({', '.join(inputs)}) => ({outputs}) {{ {body} y = Concat<axis = 0>(t, x, b) }} {functions}"
    result = onnx.parser.parse_model(text)
    dtype = helper.tensor_dtype_to_np_dtype(result.graph.input[0].type.tensor_type.elem_type)
    numbers = (reals(2, SIDE, SIDE) - 1) * 250
    weights = numbers if "float" in kind else numbers.astype(np.int64) // 2
    result.graph.initializer.extend(map(numpy_helper.from_array, weights.astype(dtype), "ab"))
    return result


def field(number, payload):
    """A length-delimited protobuf field."""
    tag, length = (TensorProto(dims=[n]).SerializeToString()[1:] for n in (number << 3 | 2, len(payload)))
    return tag + length + payload


def with_graph(*parts):
    header = onnx.ModelProto(ir_version=10, opset_import=[helper.make_opsetid("", 18)]).SerializeToString()
    return header + b"".join(field(7, part) for part in parts)


def with_weight(dims, **data):
    result = model()
    result.graph.initializer[0].CopyFrom(TensorProto(name="a", dims=dims, **{"data_type": 1} | data))
    return result


def external(where="weights", of=None, offset=0, sized=True):
    """The files of a model whose large tensors are in `where`, in which {} stands for a tensor's number."""
    result, data = of or model(), collections.defaultdict(bytes)
    attributes = [attribute for node in walk(result.graph.node) for attribute in node.attribute]
    tensors = [*result.graph.initializer, *(tensor for a in attributes for tensor in (a.t, *a.g.initializer))]
    for number, tensor in enumerate(tensor for tensor in tensors if len(tensor.raw_data) > 1024):
        name, length = where.format(number), len(tensor.raw_data) if sized else None
        onnx.external_data_helper.set_external_data(tensor, name, offset + len(data[name]), length)
        data[name] += tensor.raw_data
        tensor.ClearField("raw_data")
    return {"in.onnx": result.SerializeToString(), **data}


def lay(folder, files):
    """`files` is a model, its bytes, or by path each file's bytes or the target of a link."""
    for name, content in (files if isinstance(files, dict) else {"in.onnx": files}).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            os.symlink(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
