import numpy as np
import pytest
from one_operator import check, folded
from random_cases import check_random, inferred_shapes, integers, sometimes
from samples import check_declines, check_disputed, check_values, sample

MAPPINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
IMAGE = sample([2, 2, 5, 6])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(mode):
    def draw(rng):
        mapping = rng.choice([*MAPPINGS, "tf_crop_and_resize"])
        options = {"opset": 19, "mode": mode, "coordinate_transformation_mode": mapping, "axes": [2, 3]}
        options["extrapolation_value"] = 9.0
        if mode == "nearest":
            options["nearest_mode"] = rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
        else:
            options["antialias"] = rng.randint(0, 1)
            options["exclude_outside"] = rng.randint(0, 1) if mode == "cubic" else 0
            options["cubic_coeff_a"] = rng.choice([-0.5, -0.75])
        x = sample([1, 2, *integers(rng, 2, 1, 10)], rng.choice([np.float32, np.uint8]) if mode == "nearest" else "f")
        roi = np.float32([rng.uniform(-0.2, 0.4), 0, rng.uniform(0.6, 1.2), 1]) if "crop" in mapping else None
        if roi is None and rng.random() < 0.5:
            return "Resize", [x, roi, np.float32(rng.choices([0.5, 0.6, 0.7, 1, 1.1, 1.5, 2, 3], k=2))], options
        options["keep_aspect_ratio_policy"] = rng.choice(["stretch", "stretch", "not_larger", "not_smaller"])
        return "Resize", [x, roi, None, np.int64(integers(rng, 2, 1, 12))], options

    check_random(draw, 50, share=0.7)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_older_resizes(mode):
    up, down, nothing = np.float32([1, 1, 1.5, 2]), np.float32([1, 1, 0.6, 0.75]), np.float32([])
    check("Upsample", [IMAGE], opset=7, mode=mode, scales=up.tolist())
    check("Upsample", [IMAGE, up], opset=9, mode=mode)
    check("Resize", [IMAGE, up], opset=10, mode=mode)
    check("Resize", [IMAGE, down], opset=10, mode=mode)
    options = {"opset": 11, "mode": mode, "coordinate_transformation_mode": "half_pixel"}
    check("Resize", [IMAGE, nothing, nothing, np.int64([2, 2, 3, 9])], **options)
    check_declines("Upsample", [IMAGE, down], opset=9, mode=mode)


def test_resize_corners():
    doubled = IMAGE.repeat(2, axis=2)
    check_values("Upsample", [IMAGE], [doubled], opset=1, height_scale=2.0, width_scale=1.0)
    words = np.array(["a", "b"], object)
    check_values("Resize", [words, None, np.float32([2])], [words.repeat(2)], opset=19)
    ramp = np.arange(10, dtype=np.float32)
    check_disputed("Resize", [ramp, None, np.float32([0.7])], [np.float32([0, 2, 3, 5, 6, 7])], opset=19)
    check_disputed(
        "Resize", [np.uint8([0, 3]), None, np.float32([2])], [np.uint8([0, 1, 2, 3])], opset=19, mode="linear"
    )
    options = {"axes": [2, 3], "mode": "linear", "antialias": 1, "keep_aspect_ratio_policy": "not_larger"}
    crop = [sample([1, 1, 9, 2]), np.float32([0, 0, 1, 1]), None, np.int64([8, 4])]
    assert folded("Resize", crop, opset=19, coordinate_transformation_mode="tf_crop_and_resize", **options) is None
    for scales in [[0], [-1], [np.nan], [np.inf], [1e30], [2, 2]]:
        check_declines("Resize", [ramp, None, np.float32(scales)], opset=19)
    check_declines("Resize", [ramp[:0], None, None, np.int64([2])], opset=19)
    check_declines("Resize", [ramp, None, np.float32([2]), np.int64([2])], opset=19)
    shape = inferred_shapes("Resize", [IMAGE, None, np.float32([1, 2, 0.5, 1.5])], opset=19)[0]
    assert shape == ["d0_0", "2*d0_1", "floor(d0_2/2)", None]


def test_grid_sample():
    def draw(rng):
        mode, opset = rng.choice(["linear", "nearest", "cubic"]), rng.choice([16, 20])
        rank = 2 if opset == 16 or mode == "cubic" else rng.randint(2, 3)
        options = {"opset": opset, "mode": f"bi{mode}" if opset == 16 and mode != "nearest" else mode}
        options |= {"padding_mode": rng.choice(["zeros", "border", "reflection"]), "align_corners": rng.randint(0, 1)}
        grid = sample([2, *integers(rng, rank, 2, 4), rank], seed=rng.randrange(99))
        grid = rng.choice([grid, np.round(grid * 2) / 4])
        return "GridSample", [sample([2, 2, *integers(rng, rank, 2, 5)]), grid], options

    check_random(draw, 30, share=0.8)
    check_values("GridSample", [np.int32([[[10, 21]]]), np.float32([[[0], [9]]])], [np.int32([[[15, 0]]])], opset=20)
    check_declines("GridSample", [IMAGE, np.full([2, 1, 1, 2], np.nan, "f")], opset=20)
    check_declines("GridSample", [IMAGE, sample([2, 1, 1, 3])], opset=20)


@pytest.mark.parametrize("aligned", [0, 1])
def test_affine_grid(aligned):
    check("AffineGrid", [sample([2, 2, 3]), np.int64([2, 1, 3, 4])], opset=20, align_corners=aligned)
    check("AffineGrid", [sample([2, 3, 4]), np.int64([2, 1, 3, 4, 2])], opset=20, align_corners=aligned)
    check_declines("AffineGrid", [sample([2, 2, 3]), np.int64([3, 1, 3, 4])], opset=20, align_corners=aligned)


def draw_boxes(rng, count):
    corners = np.float32(integers(rng, 2 * count, -4, 16)).reshape(count, 2) / 4
    return np.hstack([corners, corners + np.float32(integers(rng, 2 * count, 0, 20)).reshape(count, 2) / 4])


def test_roi_align():
    def draw(rng):
        options = {
            "opset": rng.choice([10, 16]),
            "mode": rng.choice(["avg", "max"]),
            "sampling_ratio": rng.randint(0, 2),
        }
        options |= {"output_height": rng.randint(1, 3), "output_width": 2, "spatial_scale": rng.choice([0.3, 1.0, 2.0])}
        if options["opset"] == 16:
            options["coordinate_transformation_mode"] = sometimes(rng, "output_half_pixel")
        return "RoiAlign", [IMAGE, draw_boxes(rng, 3), np.int64([1, 0, 1])], options

    check_random(draw, 16)
    check_declines("RoiAlign", [IMAGE, np.float32([[0, 0, 1, 1]]), np.int64([2])], opset=16)
    check_declines("RoiAlign", [IMAGE, np.float32([[0, 0, 1e7, 1e7]]), np.int64([0])], opset=16)


def test_max_roi_pool():
    def draw(rng):
        boxes = np.hstack([np.float32([[1], [0], [1]]), draw_boxes(rng, 3)])
        options = {"opset": 21, "pooled_shape": integers(rng, 2, 1, 4), "spatial_scale": rng.choice([0.5, 1.0, 2.0])}
        return "MaxRoiPool", [IMAGE, boxes], options

    check_random(draw, 8)
    check_declines("MaxRoiPool", [IMAGE, np.float32([[2, 0, 0, 1, 1]])], opset=22, pooled_shape=[1, 1])


def test_non_max_suppression():
    def draw(rng):
        boxes, scores = draw_boxes(rng, 24).reshape(2, 12, 4), np.float32(integers(rng, 72, 0, 8)).reshape(2, 3, 12) / 8
        most, overlap = np.int64([rng.choice([0, 3, 2**62])]), np.float32([rng.choice([0, 0.25, 0.5])])
        inputs = [boxes, scores, most, sometimes(rng, overlap), sometimes(rng, np.float32([0.5]))]
        return "NonMaxSuppression", inputs, {"opset": 11, "center_point_box": rng.randint(0, 1)}

    check_random(draw, 16)
    check_declines("NonMaxSuppression", [sample([1, 2, 4]), np.float32([[[1, np.nan]]]), np.int64([2])], opset=11)
    check_declines("NonMaxSuppression", [sample([1, 2, 4]), sample([1, 1, 3]), np.int64([2])], opset=11)
