"""What OpenCV, OpenVINO and tract take before, they take after. `scripts/test --runtimes` installs them."""

import onnx
import pytest
import runtimes
from support import run, simplify
from test_models import MODELS, feeds

OTHERS = [name for name in runtimes.RUNTIMES if not name.startswith("onnxruntime")]
# Quantized results vary by CPU, and only ONNX Runtime has the maps of the scikit-learn model.
COMPARABLE = [folder for folder in MODELS if not any(word in folder.name for word in ("int8", "qdq", "sklearn"))]

pytestmark = pytest.mark.skipif(not runtimes.ENVIRONMENT.exists(), reason="scripts/test --runtimes runs these")


def pin(model, feed):
    for value in model.graph.input:
        for dimension, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=True):
            dimension.dim_value = size
    for value in model.graph.output:
        for dimension in value.type.tensor_type.shape.dim:
            dimension.ClearField("dim_param")
    del model.graph.value_info[:]


@pytest.mark.parametrize("pinned", [False, True], ids=["open", "pinned"])
@pytest.mark.parametrize("folder", COMPARABLE, ids=lambda folder: folder.name)
def test_no_runtime_is_lost(folder, pinned):
    before, feed = onnx.load(folder / "model.onnx"), feeds(folder)[0]
    if pinned:
        pin(before, feed)
    after, expected = simplify(before), run(before, feed)
    complaints = {name: runtimes.complaint(name, after, feed, expected) for name in OTHERS}
    assert not all(complaints.values()), "no runtime takes it, so nothing is compared"
    lost = {
        name: why for name, why in complaints.items() if why and not runtimes.complaint(name, before, feed, expected)
    }
    assert not lost
