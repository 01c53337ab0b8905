"""Small random PyTorch programs, through both exporters. They spell things as no hand-made pattern would.

A program is a chain of steps. Each takes and gives a tensor of shape [batch, length, CHANNELS], and may change the
length.
"""

import contextlib
import io
import logging
import os
import random
import warnings

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from .cases import Case

CHANNELS = 4
SIZES = [(2, 6), (3, 9), (1, 4), (2, 1)]  # the first is the one that is traced

logging.getLogger("torch.onnx").setLevel(logging.ERROR)


def along_length(layer):
    return lambda x: layer(x.transpose(1, 2)).transpose(1, 2)


def indexing(rng, keep):
    start, step, shift = rng.choice([0, 1, -2]), rng.choice([1, 2, 3]), rng.choice([-1, 1, 2])
    return [
        lambda x: x[:, torch.arange(x.shape[1] - 1, -1, -1)],
        lambda x: x[:, torch.arange(start, x.shape[1], step)],
        lambda x: x.index_select(1, torch.arange(x.shape[1]) // step),
        lambda x: x[:, start::step],
        lambda x: x[:, : x.shape[1] // 2 + 1],
        lambda x: x - x[:, -1].unsqueeze(1),
        lambda x: x.flip(step % 3),
        lambda x: x.roll(shift, 1),
        lambda x: x.gather(1, x.argmax(1, keepdim=True).expand_as(x)),
    ]


def layout(rng, keep):
    before, after, mode = rng.randint(0, 2), rng.randint(0, 1), rng.choice(["constant", "reflect", "replicate"])
    return [
        lambda x: x.reshape(x.shape[0], -1, 2, 2).transpose(2, 3).flatten(2),
        lambda x: x.permute(1, 0, 2).reshape(x.shape[0], x.shape[1], -1),
        lambda x: torch.cat(x.chunk(2, -1)[::-1], -1),
        lambda x: torch.stack(x.unbind(2), 2),
        lambda x: torch.cat([x, x[:, :after]], 1),
        lambda x: torch.cat([x.new_ones(x.shape[0], before, CHANNELS), x], 1),
        lambda x: x.repeat(1, 2, 1),
        lambda x: x.unsqueeze(2).expand(-1, -1, 2, -1).reshape(x.shape[0], -1, CHANNELS),
        along_length(lambda x: functional.pad(x, (before, after), mode)),
    ]


def arithmetic(rng, keep):
    number, vector = rng.choice([0.0, 1.0, 0.5, -3.0]), keep(torch.randn(CHANNELS))
    return [
        lambda x: x * number + 1,
        lambda x: (x - vector) * vector / 3,
        lambda x: x / x.shape[1],
        lambda x: x.clamp(min=number).clamp(max=2),
        lambda x: torch.where(x > number, x, torch.zeros_like(x)),
        lambda x: x.masked_fill(torch.arange(x.shape[1])[:, None] > 2, number),
        lambda x: x + torch.arange(x.shape[1], dtype=x.dtype).view(1, -1, 1),
        lambda x: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6),
        lambda x: x.softmax(1).log(),
        lambda x: x.cumsum(1),
        rng.choice([functional.gelu, functional.silu, functional.hardswish, torch.relu]),
    ]


def layers(rng, keep):
    size, stride, ceil_mode = rng.randint(1, 3), rng.randint(1, 3), rng.random() < 0.5
    scale, recurrent = rng.choice([0.5, 1.5, 2.0]), keep(rng.choice([nn.LSTM, nn.GRU])(CHANNELS, CHANNELS))
    norm = keep(nn.BatchNorm1d(CHANNELS))
    norm.running_mean.normal_()
    convolution = keep(nn.Conv1d(CHANNELS, CHANNELS, size, stride, size // 2))

    def attend(x):
        heads = x.view(x.shape[0], -1, 2, 2).transpose(1, 2)
        mixed = functional.scaled_dot_product_attention(heads, heads, heads, is_causal=ceil_mode)
        return mixed.transpose(1, 2).flatten(2)

    return [
        keep(nn.Linear(CHANNELS, CHANNELS)),
        keep(nn.LayerNorm(CHANNELS)),
        along_length(lambda x: norm(convolution(x))),
        along_length(rng.choice([nn.MaxPool1d, nn.AvgPool1d])(size, stride, size // 2, ceil_mode=ceil_mode)),
        along_length(lambda x: functional.interpolate(x, scale_factor=scale)),
        lambda x: recurrent(x.transpose(0, 1))[0].transpose(0, 1),
        attend,
    ]


class Program(nn.Module):
    def __init__(self, rng):
        super().__init__()
        families = rng.choices([indexing, layout, arithmetic, layers], k=rng.randint(2, 5))
        self.steps = tuple(rng.choice(family(rng, self.keep)) for family in families)

    def keep(self, part):
        """Exporters store only the layers and tensors that the module owns."""
        part = part if isinstance(part, nn.Module) else nn.Parameter(part)
        setattr(self, f"part{len(self._modules) + len(self._parameters)}", part)
        return part

    def forward(self, x):
        for step in self.steps:
            x = step(x)
        return x


def exported(program, example, rng, dynamo):
    axes = {axis: name for axis, name in enumerate(["B", "T"]) if rng.random() < 0.8}
    if dynamo:
        options = {"dynamic_shapes": [axes], "opset_version": rng.choice([18, 20, 23]), "optimize": rng.random() < 0.3}
        return torch.onnx.export(program, (example,), dynamo=True, input_names=["x"], **options).model_proto
    file, options = io.BytesIO(), {"dynamic_axes": {"x": axes}, "opset_version": rng.choice([11, 13, 14, 17, 20])}
    torch.onnx.export(program, (example,), file, dynamo=False, input_names=["x"], **options)
    return onnx.load_from_string(file.getvalue())


@contextlib.contextmanager
def silence():
    """The older exporter prints its graph from C++ when it fails."""
    kept = os.dup(1)
    with open(os.devnull, "w") as null, contextlib.redirect_stdout(null), warnings.catch_warnings(action="ignore"):
        os.dup2(null.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept, 1)
            os.close(kept)


def case_of(seed):
    """Seeds 2n and 2n + 1 are one program, from the two exporters. None if the exporter cannot take it."""
    rng = random.Random(seed // 2)
    torch.manual_seed(seed // 2)
    torch.set_num_threads(1)
    program, inputs = Program(rng).eval(), [torch.randn(*size, CHANNELS) for size in SIZES]
    try:
        with silence(), torch.no_grad():
            model = exported(program, inputs[0], rng, dynamo=seed % 2 == 1)
    except Exception:  # the exporters raise errors of many kinds
        return None
    return Case(model, [{"x": np.asarray(x)} for x in inputs])
