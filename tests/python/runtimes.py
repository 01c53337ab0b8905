"""Runs a model in each tested runtime, at its default settings and in a child process, since some of them abort."""

import os
import pathlib
import pickle
import subprocess
import sys
import tempfile

import numpy as np

# The environment of the runtimes other than ONNX Runtime: see need_runtimes in scripts/common.sh.
ENVIRONMENT = pathlib.Path(__file__).resolve().parents[2] / "build" / "runtimes"
OPENCV_4 = ENVIRONMENT / "opencv4"
TOLERANCE = 5e-3  # of an output's largest magnitude: these runtimes approximate some functions


def onnxruntime(path, feed, outputs):
    import onnxruntime

    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(outputs, feed)


def onnxruntime_plain(path, feed, outputs):
    """With its optimizations off."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]).run(outputs, feed)


def opencv(path, feed, outputs):
    import cv2

    net = cv2.dnn.readNetFromONNX(path)
    for name, array in feed.items():
        net.setInput(array, name)
    return net.forward(outputs)


def opencv4(path, feed, outputs):
    sys.path.insert(0, str(OPENCV_4))
    import cv2

    assert cv2.__version__.startswith("4."), f"OpenCV 4 is not in {OPENCV_4}"
    return opencv(path, feed, outputs)


def openvino(path, feed, outputs):
    sys.modules["openvino.tools.ovc"] = None  # the converter, which would report its use
    import openvino

    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return compiled({port: feed[min(port.names & feed.keys())] for port in compiled.inputs}).to_tuple()


def run_in_tract(model, feed):
    return [value.to_numpy() for value in model.into_model().into_runnable().run([*feed.values()])]


def tract(path, feed, outputs):
    import tract

    return run_in_tract(tract.onnx().load(path), feed)


def tract_sized(path, feed, outputs):
    """The program gives the inputs' shapes as it loads the model, which is how tract is mostly used."""
    import tract

    model = tract.onnx().load(path)
    for index, array in enumerate(feed.values()):
        kind = "bool" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
        model.set_input_fact(index, ",".join([*map(str, array.shape), kind]))
    for index in range(len(outputs)):
        model.set_output_fact(index, None)
    return run_in_tract(model, feed)


RUNTIMES = {
    "onnxruntime": onnxruntime,
    "onnxruntime_plain": onnxruntime_plain,
    "opencv4": opencv4,
    "opencv5": opencv,
    "openvino": openvino,
    "tract": tract,
    "tract_sized": tract_sized,
}


def python_for(runtime):
    return pathlib.Path(sys.executable if runtime.startswith("onnxruntime") else ENVIRONMENT / "bin" / "python")


def complaint(runtime, model, feed, expected):
    """Why the runtime does not give the expected outputs, or None if it does."""
    ordered = {value.name: feed[value.name] for value in model.graph.input if value.name in feed}
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "model.onnx").write_bytes(model.SerializeToString())
        done = subprocess.run(
            [python_for(runtime), "-B", __file__, runtime, f"{folder}/model.onnx"],
            input=pickle.dumps((ordered, [value.name for value in model.graph.output], expected)),
            capture_output=True,
            timeout=120,
            env={**os.environ, "RUST_BACKTRACE": "0"},
        )
    message = " ".join(done.stderr.decode(errors="replace").split())
    if "ModuleNotFoundError" in message or "OpenCV 4 is not in" in message:
        raise RuntimeError(f"{runtime} is not installed: {message[-200:]}")
    return f"exit {done.returncode}: {message[-400:]}" if done.returncode else None


def compare(want, got):
    """OpenCV has its own idea of a small rank, so only the elements count."""
    want, got = want.astype(np.float64).ravel(), np.asarray(got, np.float64).ravel()
    if want.size != got.size:
        sys.exit(f"{got.size} elements, not {want.size}")
    allowed = TOLERANCE * np.abs(want[np.isfinite(want)]).max(initial=1e-3)
    if not np.allclose(got, want, 0, allowed, equal_nan=True):
        sys.exit(f"{got[:6]}, not {want[:6]}")


if __name__ == "__main__":
    feed, outputs, expected = pickle.load(sys.stdin.buffer)
    for pair in zip(expected, RUNTIMES[sys.argv[1]](sys.argv[2], feed, outputs), strict=True):
        compare(*pair)
