"""What OpenCV, OpenVINO and tract take before, they take after. `scripts/test --runtimes` installs them."""

import onnx
import pytest
import runtimes
from support import command, run, simplify
from test_models import MODELS, feeds

OTHERS = [name for name in runtimes.RUNTIMES if not name.startswith("onnxruntime")]
# Quantized results vary by CPU, and only ONNX Runtime has the maps of the scikit-learn model.
COMPARABLE = [folder for folder in MODELS if not any(word in folder.name for word in ("int8", "qdq", "sklearn"))]

pytestmark = pytest.mark.skipif(not runtimes.ENVIRONMENT.exists(), reason="scripts/test --runtimes runs these")


@pytest.mark.parametrize("pinned", [False, True], ids=["open", "pinned"])
@pytest.mark.parametrize("folder", COMPARABLE, ids=lambda folder: folder.name)
def test_no_runtime_is_lost(folder, pinned):
    before, feed = onnx.load(folder / "model.onnx"), feeds(folder)[0]
    if pinned:
        runtimes.pin(before, feed)
    after, expected = simplify(before, "--record-shapes=fixed"), run(before, feed)
    complaints = {name: runtimes.complaint(name, after, feed, expected) for name in OTHERS}
    assert not all(complaints.values()), "no runtime takes it, so nothing is compared"
    lost = {
        name: why for name, why in complaints.items() if why and not runtimes.complaint(name, before, feed, expected)
    }
    assert not lost


@pytest.mark.parametrize("target", ["openvino", "opencv4", "opencv5", "tract"])
@pytest.mark.parametrize("folder", COMPARABLE, ids=lambda folder: folder.name)
def test_the_answer_for_a_pinned_model_is_true(folder, target, tmp_path):
    before, feed = onnx.load(folder / "model.onnx"), feeds(folder)[0]
    runtimes.pin(before, feed)
    onnx.save(before, tmp_path / "in.onnx")
    done, expected = command(tmp_path / "in.onnx", tmp_path / "out.onnx", "--target", target), run(before, feed)
    original_is_taken = not runtimes.complaint(target, before, feed, expected)
    if done.returncode:
        assert "cannot be converted" in done.stderr
        assert not original_is_taken
    elif original_is_taken or "has all that the result needs" in done.stdout:
        assert not runtimes.complaint(target, onnx.load(tmp_path / "out.onnx"), feed, expected)
