"""A folder with a model in it, and the command run there."""

import numpy as np
import onnx
from onnx import numpy_helper
from support import ROOT, command

MODELS = ROOT / "tests" / "models"


def parse(text, opset=17, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "custom": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def reals(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape).astype(np.float32)


def shapes(ports):
    def size(dimension):
        return dimension.dim_param or (dimension.dim_value if dimension.HasField("dim_value") else None)

    return {port.name: [size(dimension) for dimension in port.type.tensor_type.shape.dim] for port in ports}


def conv_bn():
    return parse(
        """g (float[batch,3,h,w] x) => (float[batch,4,h,w] y) {
            c = Conv(x, W) n = BatchNormalization(c, s, b, m, v) i = Identity(n) y = Relu(i) }""",
        W=reals(4, 3, 1, 1),
        **{name: reals(4) + index for index, name in enumerate("sbmv")},
    )


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def save(self, model, name="in.onnx", **options):
        onnx.save(model, self.folder / name, **options)

    def run(self, *arguments, **options):
        return command(*arguments, cwd=self.folder, **options)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def simplify(self, *flags, source="in.onnx"):
        self.done = self.run(source, "out.onnx", "--verify-ir", *flags)
        assert self.done.returncode == 0, self.done.stderr
        return onnx.load(self.folder / "out.onnx")

    def fail(self, status, *flags, source="in.onnx"):
        """Returns the message, having seen that no file changed."""
        (self.folder / "out.onnx").write_text("old")
        before = self.contents()
        done = self.run(source, "out.onnx", *flags)
        assert done.returncode == status, done.stderr
        assert self.contents() == before
        return done.stderr
