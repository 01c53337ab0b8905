"""An output that comes to equal another value is written as an Identity, so it must stay where there is none for it."""

import onnx
import onnx.parser
import pytest
from support import operations, session, simplify

ML_ALONE = '<ir_version: 3, opset_import: ["ai.onnx.ml": 1]>'
WITH_INT4 = '<ir_version: 10, opset_import: ["": 21]>'
MODELS = {
    "equal maps": """<ir_version: 10, opset_import: ["": 18, "ai.onnx.ml": 3]>
        g (float[2,2] x) => (seq(map(int64, float)) a, seq(map(int64, float)) b)
        { a = ai.onnx.ml.ZipMap<classlabels_int64s=[1,2]>(x)  b = ai.onnx.ml.ZipMap<classlabels_int64s=[1,2]>(x) }""",
    "equal nodes without the default opset": f"""{ML_ALONE} g (float[2] x) => (float[2] a, float[2] b)
        {{ a = ai.onnx.ml.Binarizer(x)  b = ai.onnx.ml.Binarizer(x) }}""",
    "equal results without the default opset": f"""{ML_ALONE} g (float[2] x) => (float[2] a, float[2] b)
        <float[2] x = {{1, 2}}> {{ a = ai.onnx.ml.Binarizer(x)  b = ai.onnx.ml.Binarizer<threshold=0.5>(x) }}""",
    "equal nodes of four bits": f"""{WITH_INT4} g (float[4] x, float s) => (int4[4] a, int4[4] b)
        {{ a = QuantizeLinear<output_dtype=22>(x, s)  b = QuantizeLinear<output_dtype=22>(x, s) }}""",
    "an idle node of four bits": f"{WITH_INT4} g (int4[2,2] x) => (int4[2,2] y) {{ y = Transpose<perm=[0,1]>(x) }}",
}


@pytest.mark.parametrize("name", MODELS)
def test_the_result_loads(name):
    before = onnx.parser.parse_model(MODELS[name])
    session(before)
    after = simplify(before)
    assert "Identity" not in operations(after)
    onnx.checker.check_model(after, full_check=True)
    session(after)
