import numpy as np
import pytest
from one_operator import check
from random_cases import check_random, inferred_shapes, integers, sometimes
from samples import check_declines, check_disputed, check_values, sample


def as_pairs(spectrum):
    return np.stack([spectrum.real, spectrum.imag], axis=-1)


def test_dft():
    def draw(rng):
        parts, axis = rng.randint(1, 2), rng.choice([1, 2, -2])
        options = {"opset": rng.choice([17, 20]), "inverse": rng.randint(0, 1)}
        options["onesided"] = rng.randint(0, 1) if parts == 1 and not options["inverse"] else 0
        inputs = [sample([2, *integers(rng, 2, 1, 12), parts]), sometimes(rng, np.int64(rng.randint(2, 16)))]
        if options["opset"] == 17:
            return "DFT", inputs, {"axis": axis, **options}
        return "DFT", inputs if axis == -2 else [*inputs, np.int64(axis)], options

    check_random(draw, 20)
    check_declines("DFT", [sample([1, 4, 3])], opset=20)
    check_declines("DFT", [sample([1, 4, 1]), np.int64(0)], opset=20)
    check_declines("DFT", [sample([1, 4, 1]), None, np.int64(-1)], opset=20)


@pytest.mark.parametrize("length", [400, 1009, 44100])
def test_long_transforms(length):
    x = sample([1, length, 1], np.float64)
    spectrum = as_pairs(np.fft.rfft(x[..., 0]))
    check_values("DFT", [x], [spectrum], opset=20, onesided=1)
    check_disputed("DFT", [spectrum, np.int64(length)], [x], opset=20, onesided=1, inverse=1)


def test_stft():
    def draw(rng):
        frame, parts = rng.randint(2, 9), rng.randint(1, 2)
        inputs = [sample([2, 20, parts]), np.int64(rng.randint(1, 5)), sometimes(rng, sample([frame])), np.int64(frame)]
        return "STFT", inputs, {"opset": 17, "onesided": rng.randint(0, 2 - parts)}

    check_random(draw, 12)
    x = sample([1, 20, 1])
    assert inferred_shapes("STFT", [x, np.int64(1), sample([8])], opset=17) == [["d0_0", "d0_1 - 7", 5, 2]]
    check_declines("STFT", [x, np.int64(0), sample([8])], opset=17)
    check_declines("STFT", [x, np.int64(1), sample([21])], opset=17)
    check_declines("STFT", [x, np.int64(1), sample([8]), np.int64(9)], opset=17)


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(op):
    check(op, [np.int64(9)], opset=17)
    check(op, [np.int32(8)], opset=17, periodic=0, output_datatype=11)
    check(op, [np.int32(8)], opset=17, output_datatype=6)
    check_declines(op, [np.int64(-1)], opset=17)
    check_declines(op, [np.int64(1)], opset=17, periodic=0)
    check_declines(op, [np.int64(4)], opset=17, output_datatype=8)


def test_mel_weight_matrix():
    def draw(rng):
        sizes = np.int64([rng.randint(1, 40), rng.choice([16, 255, 400]), 16000])
        return (
            "MelWeightMatrix",
            [*sizes, *np.float32([rng.choice([0, 20, 1000]), rng.choice([3800, 7600])])],
            {"opset": 17},
        )

    check_random(draw, 10, share=0.7)
    check_declines("MelWeightMatrix", [*np.int64([4, 16, 8000]), *np.float32([0, 90000])], opset=17)
