"""Each way in which an ordinary file can hold a model."""

import concurrent.futures
import os

import numpy as np
import onnx
import pytest
from command_support import parse, reals
from file_support import FOLD, SIDE, branches, external, field, ints, lay, model, with_graph
from onnx import TensorProto, helper, numpy_helper
from support import assert_agree, constant_outputs, operations, run, session

SUB_BYTE = [
    name
    for name in TensorProto.DataType.DESCRIPTOR.values_by_name
    if name.endswith(("INT4", "INT2")) or name.startswith(("FLOAT4", "FLOAT6"))
]


def results(path):
    runner = session(path)
    dtype = helper.tensor_dtype_to_np_dtype(
        onnx.load(path, load_external_data=False).graph.input[0].type.tensor_type.elem_type
    )
    feeds = [{"x": reals(SIDE, SIDE).astype(dtype), "c": np.array(c)} for c in (True, False)]
    return [runner.run(None, {port.name: feed[port.name] for port in runner.get_inputs()}) for feed in feeds]


def accept(shop, files, left=1, source="in.onnx"):
    """The result agrees with the input, which is unharmed, and needs none of its files."""
    lay(shop.folder, files)
    before, expected = shop.contents(), results(shop.folder / source)
    after = shop.simplify(source=source)
    assert before.items() <= shop.contents().items()
    for path in before:
        path.unlink()
    assert_agree(expected, results(shop.folder / "out.onnx"))
    assert len(operations(after)) == left
    return after


@pytest.mark.parametrize("kind", ["float", "double", "float16", "bool", "int8", "int16", "uint32", "int64", "uint64"])
def test_large_tensors_in_typed_fields(shop, kind):
    before = model(kind=kind)
    for tensor in before.graph.initializer:
        tensor.CopyFrom(
            helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, numpy_helper.to_array(tensor).ravel())
        )
    accept(shop, before)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "dtype, low, high, count",
    [
        (np.uint16, 0, 1 << 16, 700_001),
        (np.int16, -300, 300, 300_000),  # a negative one takes ten bytes
        (np.int8, -128, 128, 300_000),
        (np.uint8, 0, 128, 1 << 16),  # exactly one piece
        (np.uint8, 0, 128, (1 << 16) + 1),
    ],
)
def test_varints_of_every_length_are_decoded_across_pieces(shop, dtype, low, high, count, threads):
    array = np.random.default_rng(0).integers(low, high, count).astype(dtype)
    weight = TensorProto(name="w", dims=[count], data_type=helper.np_dtype_to_tensor_dtype(array.dtype))
    weight.int32_data.extend(array.tolist())
    output = helper.make_tensor_value_info("w", weight.data_type, [count])
    shop.save(helper.make_model(helper.make_graph([], "g", [], [output], [weight])))
    assert_agree([array], constant_outputs(shop.simplify(f"--threads={threads}")))


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("side", [3, 131])
@pytest.mark.parametrize("kind", SUB_BYTE)
def test_sub_byte_types_are_folded_and_carried(shop, kind, side, raw):
    number = TensorProto.DataType.Value(kind)
    choices = [0, 1, 2, 3] if kind.startswith("U") else [-2, -1, 0, 1]
    array = np.random.default_rng(0).choice(choices, [side, side]).astype(helper.tensor_dtype_to_np_dtype(number))
    weight = numpy_helper.from_array(array, "w") if raw else helper.make_tensor("w", number, array.shape, array.ravel())
    nodes = [helper.make_node("Cast", ["w"], ["f"], to=1), helper.make_node("Transpose", ["f"], ["t"])]
    nodes.append(helper.make_node("Cast", ["t"], ["y"], to=number))
    outputs = [helper.make_tensor_value_info(name, number, array.shape) for name in "yw"]
    shop.save(helper.make_model(helper.make_graph(nodes, "g", [], outputs, [weight])))
    assert_agree([array.T, array], constant_outputs(shop.simplify("--fold-all")))


PARTS = [
    ("p = Slice(w, s, e, a)", [[1], [3], [0]], np.s_[1:3]),
    ("p = Slice(w, s, e, a)", [[-2, 5], [-1, 70], [0, 1]], np.s_[-2:-1, 5:70]),
    ("p = Slice(w, s, e, a)", [[1, 5], [3, 70], [0, 1]], np.s_[1:3, 5:70]),
    ("p = Slice(w, s, e, a)", [[2, 71, 3], [3, 72, 9], [0, 1, 2]], np.s_[2:3, 71:72, 3:9]),
    ("p = Slice(w, s, e, a, a)", [[0], [99], [2]], np.s_[:, :, ::2]),
    ("p = Gather(w, s)", [[-1]], np.s_[-1:]),
    ("p = Gather<axis = 1>(w, s)", [[3]], np.s_[:, 3:4]),
    ("q, p, r = Split(w, s)", [[1, 2, 1]], np.s_[1:3]),
    ("q, p = Split<axis = 1>(w, s)", [[2, 70]], np.s_[:, 2:]),
]


@pytest.mark.parametrize("body, arguments, part", PARTS)
@pytest.mark.parametrize("where", ["inside", "beside"])
def test_a_part_of_a_weight_that_is_in_its_file(shop, body, arguments, part, where):
    array = np.arange(4 * SIDE * SIDE, dtype=np.float32).reshape(4, SIDE, SIDE)
    before = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> g () => (float[?,?,?] p) {{ {body} }}')
    before.graph.initializer.extend(map(numpy_helper.from_array, [array, *map(np.int64, arguments)], "wsea"))
    lay(shop.folder, before if where == "inside" else external(of=before))
    shop.simplify()
    assert_agree([array[part]], constant_outputs(onnx.load(shop.folder / "out.onnx")))


def test_unpacked_floats_and_packed_dimensions(shop):
    graph = model().graph
    elements = b"".join(b"\x25" + value.tobytes() for value in numpy_helper.to_array(graph.initializer.pop(0)).flat)
    weight = field(1, bytes([SIDE, SIDE])) + b"\x10\x01" + elements + field(8, b"a")
    accept(shop, with_graph(graph.SerializeToString() + field(5, weight)))


def test_a_singular_message_in_two_parts_is_one(shop):
    graph = model().graph
    rest = onnx.GraphProto(name="later", node=[graph.node.pop()], initializer=[graph.initializer.pop(0)])
    assert accept(shop, with_graph(graph.SerializeToString(), rest.SerializeToString())).graph.name == "later"


@pytest.mark.parametrize("indices", [[1, 30, 575], [[0, 1], [1, 6], [23, 23]]])
@pytest.mark.parametrize("as_node", [True, False])
def test_sparse_tensors(shop, indices, as_node):
    values = numpy_helper.from_array(np.float32([100, -200, 300]), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [SIDE, SIDE])
    before = model("t = Add(a, s)")
    if as_node:
        before.graph.node.insert(0, helper.make_node("Constant", [], ["s"], sparse_value=sparse))
    else:
        before.graph.sparse_initializer.append(sparse)
    accept(shop, before)


def test_unsorted_nodes_odd_names_and_the_long_name_of_the_domain(shop):
    before = model('"层 1/é:0" = Transpose(a) "%s ü" = Sin(x) t = Add("%s ü", "层 1/é:0")')
    before.graph.node.reverse()
    before.opset_import[0].domain = before.graph.node[0].domain = "ai.onnx"
    accept(shop, {"模型 é/a %s.ONNX": before}, 3, "模型 é/a %s.ONNX")


def test_an_empty_tensor(shop):
    accept(shop, model(f"e = Constant<value = float[0,{SIDE}] {{}}>() t = Concat<axis = 0>(e, a, e)"))


def test_doc_strings_metadata_and_unknown_fields_stay(shop):
    def parts(of):
        weight = next(tensor for tensor in of.graph.initializer if tensor.name == "b")
        return of, of.graph, of.graph.node[-1], of.graph.node[-1].attribute[0], weight, of.graph.input[0]

    before = model()
    helper.set_model_props(before, {"key": "a\0value"})
    for part in parts(before):
        part.doc_string = f"a\0{part.DESCRIPTOR.name}"
        part.MergeFromString(field(999, part.DESCRIPTOR.name.encode()))
    after = accept(shop, before)
    assert after.metadata_props == before.metadata_props
    for part in parts(after):
        assert part.doc_string == f"a\0{part.DESCRIPTOR.name}"
        assert field(999, part.DESCRIPTOR.name.encode()) in part.SerializeToString()


def test_what_is_not_invented_yet_passes_through(shop):
    before = model(f"{FOLD} n = NotYetInvented(x) z = Add(n, q)", z="float[2,5]")
    before.ir_version = before.opset_import[0].version = 99
    before.graph.initializer.add(name="q", data_type=99, dims=[2, 5], raw_data=b"future")
    shop.save(before)
    after = shop.simplify()
    assert (after.ir_version, after.opset_import[0].version) == (99, 99)
    assert "NotYetInvented" in operations(after) and before.graph.initializer[-1] in after.graph.initializer


def cite_in_training(before):
    training = before.training_info.add()
    training.algorithm.node.append(helper.make_node("Add", ["w", "i"], ["next"]))
    training.algorithm.output.add(name="next")
    training.update_binding.add(key="w", value="next")


def cite_in_annotation(before):
    annotation = before.graph.quantization_annotation.add(tensor_name="i")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")


def cite_in_sharding(before):
    for node in before.graph.node[:2]:
        node.device_configurations.add(configuration_id="two").sharding_spec.add(tensor_name=node.input[-1])
    before.graph.node[1].device_configurations[0].sharding_spec.add(tensor_name="i")


@pytest.mark.parametrize("cite", [None, cite_in_training, cite_in_annotation, cite_in_sharding])
def test_names_that_records_cite_stay(shop, cite):
    before = parse("g (float[3] x) => (float[3] y) { n = Neg(w) i = Identity(x) y = Add(i, n) }", w=reals(3))
    if cite:
        cite(before)
    shop.save(before)
    after = shop.simplify()
    names = {*(tensor.name for tensor in after.graph.initializer), *(node.output[0] for node in after.graph.node)}
    assert names & {"w", "i"} == ({"w", "i"} if cite else set())
    assert after.training_info == before.training_info
    assert after.graph.quantization_annotation == before.graph.quantization_annotation
    if cite is cite_in_training:  # a weight that is trained is no constant
        assert any("w" in node.input for node in after.graph.node)


@pytest.mark.parametrize("where, sized", [("weights", False), ("a file per tensor {}", True), ("folder/w", True)])
def test_external_data(shop, where, sized):
    accept(shop, external(where, sized=sized))


def test_a_hugging_face_cache(shop):
    files = external()
    lay(shop.folder, {f"blobs/{i}f3a": content for i, content in enumerate(files.values())})
    lay(shop.folder, {f"snapshots/9c/{name}": f"../../blobs/{i}f3a" for i, name in enumerate(files)})
    accept(shop, {}, source="snapshots/9c/in.onnx")


def test_external_data_in_a_constant_and_a_branch(shop):
    before = model(
        "k = Constant<value = float {0}>() t = " + branches("u", "j = Neg(i) u = Add(x, j)", "v", "v = Mul(x, k)")
    )
    before.graph.node[0].attribute[0].t.CopyFrom(before.graph.initializer.pop(0))
    before.graph.node[1].attribute[0].g.initializer.append(numpy_helper.from_array(reals(SIDE, SIDE), "i"))
    accept(shop, external(of=before), 4)


def test_the_output_may_be_the_null_device(shop):
    lay(shop.folder, external() | {"out.onnx": os.devnull})
    assert shop.run("in.onnx", "out.onnx").returncode == 0
    assert sorted(os.listdir(shop.folder)) == ["in.onnx", "out.onnx", "weights"]
    assert (shop.folder / "out.onnx").is_char_device()


def test_a_pipe_gets_the_weights_inline(shop):
    lay(shop.folder, external())
    os.mkfifo(shop.folder / "out.onnx")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        piped = pool.submit((shop.folder / "out.onnx").read_bytes)
        assert shop.run("in.onnx", "out.onnx").returncode == 0
    weights = onnx.load_from_string(piped.result()).graph.initializer
    assert max(len(tensor.raw_data) for tensor in weights) > 4096
    assert not any(tensor.external_data for tensor in weights)


def test_a_long_chain_needs_no_deep_stack(shop):
    chain = "".join(f"v{i + 1} = Add(v{i}, v0) " for i in range(49_999))
    shop.save(parse(f"g () => (int64[1] v49999) {{ v0 = {ints(1)} {chain} }}"))
    assert shop.run("in.onnx", "out.onnx").returncode == 0
    assert constant_outputs(onnx.load(shop.folder / "out.onnx")) == [[50_000]]


def test_a_sum_of_thousands(shop):
    shop.save(parse(f"g () => (float y) {{ y = Sum({', '.join(['w'] * 5000)}) }}", w=np.array(2, np.float32)))
    assert run(shop.simplify()) == [10_000] == constant_outputs(onnx.load(shop.folder / "out.onnx"))


@pytest.mark.parametrize("stored", ["raw", "typed", "computed"])
def test_large_weights_merge_only_if_equal_to_the_last_element(shop, stored):
    weights = {name: np.ones([256, 256], np.float16) for name in "pqr"}
    weights["r"][-1, -1] = 2
    source = "Transpose" if stored == "computed" else "Identity"
    body = "".join(f"{name}1 = {source}({name}) " for name in weights)
    body += "a = Add(x, p1)  b = Mul(a, x)  c = Add(b, q1)  d = Mul(c, x)  y = Add(d, r1)"
    before = parse(f"g (float16[N,256] x) => (float16[?,256] y) {{ {body} }}")
    for name, array in weights.items():
        before.graph.initializer.append(helper.make_tensor(name, 10, array.shape, array, raw=stored != "typed"))
    shop.save(before)
    after, feed = shop.simplify(), {"x": np.ones([1, 256], np.float16)}
    assert len(after.graph.initializer) == 2
    assert_agree(run(before, feed), run(after, feed))


def test_a_function_with_a_branch_is_inlined(shop):
    call = "c = Constant<value = bool {0}>() v = " + branches("m", "m = Neg(u)", "n", "n = Abs(u)")
    accept(shop, model("h = local.F0(a) k = local.F0(x) t = Add(h, k)", calls=[call]), 3)
