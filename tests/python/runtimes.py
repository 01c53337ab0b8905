"""Runs a model in each tested runtime, at its default settings and in a child process, since some of them abort."""

import contextlib
import functools
import importlib.metadata
import os
import pathlib
import pickle
import signal
import subprocess
import sys
import tempfile

import numpy as np

# The environment of the runtimes other than ONNX Runtime: see need_runtimes in scripts/common.sh.
ENVIRONMENT = pathlib.Path(__file__).resolve().parents[2] / "build" / "runtimes"
OPENCV_4 = ENVIRONMENT / "opencv4"
MOST_SECONDS = 120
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


def openvino(path, feed, outputs):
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
    "opencv4": opencv,
    "opencv5": opencv,
    "openvino": openvino,
    "tract": tract,
    "tract_sized": tract_sized,
}


def pin(model, feed):
    for value in model.graph.input:
        for dimension, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=True):
            dimension.dim_value = size
    for value in model.graph.output:
        for dimension in value.type.tensor_type.shape.dim:
            dimension.ClearField("dim_param")
    del model.graph.value_info[:]


def python_for(runtime):
    return pathlib.Path(sys.executable if runtime.startswith("onnxruntime") else ENVIRONMENT / "bin" / "python")


@functools.cache
def server(runtime):
    """A process that has imported the runtime, and its version. It ends with its standard input."""
    command = [python_for(runtime), "-B", __file__, runtime]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        return process, pickle.load(process.stdout)
    except EOFError:
        raise RuntimeError(f"{runtime} is not installed") from None


def complaint(runtime, model, feed, expected):
    """Why the runtime does not give the expected outputs, or None if it does."""
    process, _ = server(runtime)
    ordered = {value.name: feed[value.name] for value in model.graph.input if value.name in feed}
    outputs = [value.name for value in model.graph.output]
    pickle.dump((model.SerializeToString(), ordered, outputs, expected), process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def compare(want, got):
    """OpenCV has its own idea of a small rank, so only the elements count."""
    want, got = want.astype(np.float64).ravel(), np.asarray(got, np.float64).ravel()
    assert want.size == got.size, f"{got.size} elements, not {want.size}"
    allowed = TOLERANCE * np.abs(want[np.isfinite(want)]).max(initial=1e-3)
    assert np.allclose(got, want, 0, allowed, equal_nan=True), f"{got[:6]}, not {want[:6]}"


def judge_in_child(runtime, data, feed, outputs, expected):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file, tempfile.TemporaryFile() as said:
        pathlib.Path(file.name).write_bytes(data)
        if not (child := os.fork()):
            try:
                os.dup2(said.fileno(), 1)
                os.dup2(said.fileno(), 2)
                signal.alarm(MOST_SECONDS)
                for pair in zip(expected, RUNTIMES[runtime](file.name, feed, outputs), strict=True):
                    compare(*pair)
                os._exit(0)
            except Exception as error:
                print(error, file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        return f"exit {code}: {' '.join(said.read().decode(errors='replace').split())}" if code else None


def imported(runtime):
    """Its version."""
    os.environ.update(RUST_BACKTRACE="0", ORT_DISABLE_TELEMETRY="1")
    sys.modules["openvino.tools.ovc"] = None  # the converter, which would report its use
    if runtime == "opencv4":
        sys.path.insert(0, str(OPENCV_4))
    package = runtime.partition("_")[0]
    if package.startswith("opencv"):
        version = importlib.import_module("cv2").__version__
        assert version.startswith(package[-1]), f"{package} is not in {ENVIRONMENT}"
        return version
    importlib.import_module(package)
    return importlib.metadata.version(package)


def serve(runtime):
    answer = imported(runtime)
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.flush()
            answer = judge_in_child(runtime, *pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    serve(sys.argv[1])
