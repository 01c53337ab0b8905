"""What --target-opset does to a whole model, and what it tells the user. test_conversions.py has the operators."""

import re

import numpy as np
import onnx
import onnx.parser
import pytest
from support import assert_agree, command, operations, run, simplify, walk


def model_of(opset, text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g {text}')


def attempt(tmp_path, model, *flags):
    onnx.save(model, tmp_path / "in.onnx")
    return command(tmp_path / "in.onnx", tmp_path / "out.onnx", *flags)


def converted(model, opset, feed):
    result = simplify(model, "--target-opset", opset)
    assert {entry.domain: entry.version for entry in result.opset_import}[""] == opset
    onnx.checker.check_model(result, full_check=True)
    assert_agree(run(model, feed), run(result, feed))
    return result


X = {"x": np.linspace(-2, 2, 6, dtype=np.float32).reshape(2, 3)}


@pytest.mark.parametrize("opset", range(9, 28))
def test_ir_version_is_the_first_that_allows_the_opset(opset):
    model = model_of(8, "(float[2,3] x) => (float[2,3] y) { y = Tanh(x) }")
    result = converted(model, opset, X)
    assert result.ir_version == onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])


@pytest.mark.parametrize("opset", [11, 23])
@pytest.mark.parametrize("flag", [True, False])
def test_branches_are_converted(opset, flag):
    model = model_of(
        17,
        """(float[2,3] x, bool c) => (float[2,3] y) {
            y = If(c) <then_branch = a () => (float[2,3] t) { t = Softmax<axis=0>(x) },
                else_branch = b () => (float[2,3] e) { m = ReduceMax<axes=[0]>(x)  h = HardSwish(x)  e = Add(m, h) }>
        }""",
    )
    result = converted(model, opset, {**X, "c": np.array(flag)})
    assert ("HardSwish" in {node.op_type for node in walk(result.graph.node)}) == (opset >= 14)


@pytest.mark.parametrize("opset", [11, 23])
def test_functions_are_converted(opset):
    model = model_of(
        17,
        """(float[2,3] x) => (float[2,3] y) { y = local.f(x) }
        <domain: "local", opset_import: ["": 17]>
        f (a) => (b) { s = Softmax<axis=0>(a)  m = ReduceMax<axes=[1]>(a)  b = Add(s, m) }""",
    )
    assert not converted(model, opset, X).functions


def test_refusal_names_each_operator_and_the_lowest_opset(tmp_path):
    model = model_of(
        20,
        """(string[2] s, float[4] x) => (string[2] t, float[?] u) { t = StringConcat(s, s)  u = Unique(x) }""",
    )
    done = attempt(tmp_path, model, "--target-opset", 10)
    assert done.returncode == 1
    assert not (tmp_path / "out.onnx").exists()
    assert re.search(r"StringConcat \(t\).*opset 20 would do", done.stderr)
    assert re.search(r"Unique \(u\).*opset 11 would do", done.stderr)
    assert "the lowest opset that would do is 20" in done.stderr


def test_withdrawn_attribute_value_is_not_let_through(tmp_path):
    model = model_of(
        11,
        """(float[1,1,2,2] x) => (float[1,1,?,?] y) <float[0] roi = {}, float[4] s = {1, 1, 1.5, 1.5}>
        { y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, roi, s) }""",
    )
    done = attempt(tmp_path, model, "--target-opset", 13)
    assert done.returncode == 1 or b"tf_half_pixel_for_nn" not in (tmp_path / "out.onnx").read_bytes()


def test_missing_kernel_is_a_warning(tmp_path):
    model = model_of(16, "(float[1,1,4,4] x, float[1,4] r, int64[1] i) => (float[1,1,1,1] y) { y = RoiAlign(x, r, i) }")
    assert "no kernel" not in attempt(tmp_path, model, "--target-opset", 21).stderr
    done = attempt(tmp_path, model, "--target-opset", 22)
    assert done.returncode == 0
    assert "no kernel for RoiAlign 22 on float" in done.stderr


def test_operator_is_lowered_where_onnx_runtime_stops_inlining_it():
    model = model_of(24, "(float[2,3] x) => (float[2,3] y) { y = Swish(x) }")
    assert "Swish" not in operations(converted(model, 25, X))


UNCERTAIN = {
    "Squeeze": "(float[2,1,3] x) => (float[?,?] y) <int64[0] axes = {}> { y = Squeeze(x, axes) }",
    "ReduceMean": "(float[2,3] x, int64[K] axes) => (float[?,?] y) { y = ReduceMean(x, axes) }",
    "ReduceSum": "(float[2,3] x, int64[K] axes) => (float[?,?] y) { y = ReduceSum(x, axes) }",
    "Resize": '(float[1,1,2,3] x) => (float[1,1,2,3] y) <float[4] s = {1,1,1.4,1.2}> { y = Resize(x, "", s) }',
    "AffineGrid": """(float[1,2,3] x) => (float[1,1,3,2] y) <int64[4] size = {1,1,1,3}>
        { y = AffineGrid<align_corners=1>(x, size) }""",
}


@pytest.mark.parametrize("operator", UNCERTAIN)
def test_a_node_is_not_lowered_where_its_result_could_change(operator, tmp_path):
    done = attempt(tmp_path, model_of(20, UNCERTAIN[operator]), "--forbid-op", operator)
    assert done.returncode == 1
    assert f"1 {operator} stayed" in done.stderr


def test_a_lowered_pool_finds_no_window_in_too_short_an_input():
    pool = "y = AveragePool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)"
    model = model_of(19, f"(float[1,2,N] x) => (float[1,2,?] y) {{ {pool} }}")
    feed = {"x": np.ones((1, 2, 1), np.float32)}
    assert_agree(run(model, feed), run(simplify(model, "--forbid-op", "AveragePool"), feed))


@pytest.mark.parametrize(("allowed", "rank"), [("Cast", 1), ("Concat", 1), ("Transpose", 0)])
def test_an_output_gets_its_name_without_identity(allowed, rank):
    shape = "[3]" * rank
    model = model_of(18, f"(float{shape} x) => (float{shape} y) {{ y = Dropout(x) }}")
    result, feed = simplify(model, "--allow-op", allowed), {"x": np.full([3] * rank, 2.5, np.float32)}
    assert operations(result) == [allowed]
    assert_agree([feed["x"]], run(result, feed))


def test_what_tidying_makes_known_is_lowered_too():
    """The length of the product's axis comes out of the loop, and is known only once that is written out."""
    body = "b (int64 i, bool c, float[?] s) => (bool d, float[?] t) { d = Identity(c)  t = Concat<axis=0>(s, x) }"
    nodes = f'a = Loop(n, "", x) <body = {body}>  r = Relu(a)  y = ReduceProd<keepdims=0>(r)'
    graph = f"(float[2] x) => (float y) <int64 n = {{2}}> {{ {nodes} }}"
    result = simplify(model_of(13, graph), "--forbid-op", "Loop", "ReduceProd")
    assert run(result, {"x": np.float32([2, 3])})[0] == 6**3
