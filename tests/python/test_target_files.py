"""--target, --list-targets and --show-target."""

import json

import pytest
from command_support import parse, reals, shapes


def dense():
    return parse(
        "g (float[n,3] x) => (float[n,2] y) { m = MatMul(x, W)  a = Add(m, B)  y = Relu(a) }", W=reals(3, 2), B=reals(2)
    )


def write(shop, name="t.json", **keys):
    (shop.folder / name).parent.mkdir(exist_ok=True)
    (shop.folder / name).write_text(json.dumps({"version": 1, **keys}))
    return name


def shown(shop, name):
    done = shop.run("--show-target", name)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("keys", "fuses"),
    [
        ({}, True),
        ({"description": "Ours", "base": "default"}, True),
        ({"forbidden_operators": ["Gemm"]}, False),
        ({"forbidden_operators": ["ai.onnx.Gemm"], "operators": ["Gemm", "MatMul", "Add", "Relu"]}, False),
        ({"operators": ["MatMul", "Add", "Relu", "my.domain.Op"]}, False),
        ({"operators": ["Gemm", "Relu"]}, True),
        ({"operator_types": {"Gemm": ["fp16"]}}, False),
        ({"operator_types": {"Gemm": ["float32"]}}, True),
        ({"skip_rules": ["matmul-add-to-gemm"]}, False),
    ],
)
def test_a_file_decides_what_is_introduced(shop, keys, fuses):
    shop.save(dense())
    kinds = [node.op_type for node in shop.simplify("--target", write(shop, **keys)).graph.node]
    assert kinds == (["Gemm", "Relu"] if fuses else ["MatMul", "Add", "Relu"])


def test_a_flag_overrides_the_file_from_either_side(shop):
    shop.save(dense())
    target = f"--target={write(shop, record_shapes='none')}"
    assert not shop.simplify(target).graph.value_info
    for flags in [target, "--record-shapes=all"], ["--record-shapes=all", target]:
        assert shapes(shop.simplify(*flags).graph.value_info) == {"a": ["n", 2]}


def test_fixed_shapes_are_required(shop):
    shop.save(dense())
    target = f"--target={write(shop, fixed_shapes=True)}"
    assert "--dim n=" in shop.fail(1, target)
    assert shapes(shop.simplify(target, "--dim=n=4").graph.output) == {"y": [4, 2]}


def test_a_base_lies_beside_the_file_and_both_are_dependencies(shop):
    shop.save(dense())
    write(shop, "chips/old.json", opset=17, max_rank=4, forbidden_operators=["Erf"], operator_types={"Add": ["float"]})
    name = write(shop, "chips/new.json", base="old.json", max_rank=5, forbidden_operators=["Gelu"])
    expected = {
        "opset": 17,
        "max_rank": 5,
        "forbidden_operators": ["Erf", "Gelu"],
        "operator_types": {"Add": ["float"]},
    }
    assert shown(shop, name).items() >= expected.items()
    shop.simplify("--target", name, "--depfile", "out.d")
    assert {"chips/old.json", "chips/new.json"} <= set((shop.folder / "out.d").read_text().split())


def test_what_is_shown_reads_back_as_the_same(shop):
    keys = {
        "operators": ["Add", "Gemm", "com.microsoft.Gelu", "my.Op"],
        "operator_types": {"Gemm": ["float", "double"]},
        "types": ["float", "int64"],
        "fixed_shapes": True,
        "record_shapes": "all",
        "skip_rules": ["fuse-pad"],
    }
    own = write(shop, quirks={"gru-needs-state": False}, **keys)
    assert shown(shop, own).items() >= keys.items()
    assert shown(shop, "default")["quirks"]["gru-needs-state"]
    assert shown(shop, own)["quirks"] == shown(shop, "default")["quirks"] | {"gru-needs-state": False}
    built_in = [line.split()[0] for line in shop.run("--list-targets").stdout.splitlines()]
    assert "default" in built_in
    for name in own, *built_in:
        assert shown(shop, write(shop, "copy.json", **shown(shop, name))) == shown(shop, name)


def test_a_file_from_a_windows_editor_is_read(shop):
    (shop.folder / "T.JSON").write_bytes(b'\xef\xbb\xbf{\r\n"version": 1,\r\n"max_rank": 4\r\n}\r\n')
    assert shown(shop, "T.JSON")["max_rank"] == 4


def test_a_whole_number_may_have_a_point(shop):
    write(shop, version=1.0, max_rank=4.0)
    assert shown(shop, "t.json")["max_rank"] == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"opsets": 13}, 'there is no key "opsets"; did you mean opset'),
        ({"operators": ["Rellu"]}, "did you mean Relu"),
        ({"forbidden_operators": ["relu"]}, "did you mean Relu"),
        ({"operator_types": {"Gem": []}}, "did you mean Gemm"),
        ({"types": ["flaot"]}, "did you mean float"),
        ({"skip_rules": ["fuse-pads"]}, "did you mean fuse-pad"),
        ({"quirks": {"gru-need-state": True}}, "did you mean gru-needs-state"),
        ({"quirks": ["gru-needs-state"]}, '"quirks" takes an object'),
        ({"operators": "Add"}, '"operators" takes a list of names'),
        ({"operators": [1]}, '"operators" takes a list of names'),
        ({"opset": "13"}, '"opset" takes a whole number from 7'),
        ({"max_rank": 0}, '"max_rank" takes a whole number from 1'),
        ({"fixed_shapes": 1}, "true or false"),
        ({"record_shapes": "some"}, '"all", "fixed" or "none"'),
        ({"version": 2}, "it has version 2"),
        ({"base": "t.json"}, "circle"),
        (b"[]", '"version": 1'),
        ({"version": "1"}, "without quotes"),
        ({"max_rank": 4.5}, '"max_rank" takes a whole number'),
        (b"", "the file is empty"),
        (b'{"version": 1\n"opset": 9}', "line 2 is not valid JSON"),
        (b'{"version": 1,\r\n}', "trailing comma"),
        (b'\xef\xbb\xbf{"version": 1, "operators": ["Add", ]}', "trailing comma"),
        (b'{"version": 1 // ours\n}', "no comments"),
        (b'{"version": 1, "opset": 9, "opset": 11}', "duplicate"),
        ('{"version": 1}'.encode("utf-16"), "UTF-16"),
        pytest.param(b" " * (2**20 + 1), "1 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(shop, content, message):
    shop.save(dense())
    if isinstance(content, dict):
        write(shop, **content)
    else:
        (shop.folder / "t.json").write_bytes(content)
    said = shop.fail(2, "--target", "t.json")
    assert "t.json" in said and message in said


def test_a_missing_target_is_named(shop):
    shop.save(dense())
    assert "one of: default" in shop.fail(2, "--target", "npu")
    assert "cannot open npu.json" in shop.fail(1, "--target", "npu.json")
