"""Flags, other tools' spellings of them, and what is printed."""

import os
import pty
import re
import subprocess

import onnx
import pytest
from command_support import conv_bn, parse, reals, shapes
from support import COMMAND, ROOT, command, operations

FUSED, UNFUSED = ["Conv", "Relu"], ["Conv", "BatchNormalization", "Relu"]


@pytest.mark.parametrize(
    "line",
    [
        "in.onnx out.onnx",
        "in.onnx -o out.onnx --fold-constants --cleanup --toposort",
        "--output=out.onnx in.onnx --fold-constant",
        "in.onnx out.onnx 0 --include-subgraph --inline-functions --enable-fuse-bn --skip-schema-import --no-certify",
        "--dim batch=1 in.onnx out.onnx",
        "--check --no-large-tensor in.onnx out.onnx",
        "--threads 1 --target-opset 17 --dtype fp32 -- in.onnx out.onnx",
        "--dim=batch=1 h=8 in.onnx --exact false --aggressive=1 out.onnx",
        "--outputs=y in.onnx out.onnx --keep=y x 1",
        "in.onnx out.onnx --skip_optimization eliminate_nop_monotone_argmax",
    ],
)
def test_ways_to_ask(shop, line):
    shop.save(conv_bn())
    done = shop.run(*line.split())
    assert done.returncode == 0, done.stderr
    assert operations(onnx.load(shop.folder / "out.onnx")) == FUSED


@pytest.mark.parametrize("flags", ["--exact true", "--size-threshold 1 G", "--dim=batch=1 h=8", "\u2013check"])
def test_a_part_of_a_flag_is_not_taken_for_out(shop, flags):
    shop.save(conv_bn())
    shop.run("in.onnx", *flags.split())
    assert os.listdir(shop.folder) == ["in.onnx"]


def test_table(shop):
    shop.save(conv_bn())
    shop.simplify()
    rows = [line.split() for line in shop.done.stdout.splitlines()]
    assert rows[:4] == [
        ["before", "after"],
        ["BatchNormalization", "1", "0"],
        ["Identity", "1", "0"],
        ["nodes", "4", "2"],
    ]
    sizes = [str((shop.folder / name).stat().st_size) for name in ("in.onnx", "out.onnx")]
    assert rows[4] == ["size", sizes[0], "B", sizes[1], "B"]
    assert rows[5][0] == "time"
    shop.simplify("-q", "--check")
    assert shop.done.stdout + shop.done.stderr == ""


@pytest.mark.parametrize(
    "flags, left",
    [
        ("--skip-fuse-bn", UNFUSED),
        ("--skip-optimization fuse_bn_into_conv fuse_pad_into_pool", UNFUSED),
        ("--skip-optimizer fuse-batch-norm,fuse-pad", UNFUSED),
        ("--skip-fusion-patterns FusionGemm FusionConvBN", UNFUSED),
        ("--exact", UNFUSED),
        ("--initializers-as-non-constants", UNFUSED),
        ("--stop-after 1", UNFUSED),
        ("--aggressive", FUSED),
        ("--skip-constant-folding", FUSED),
        ("--skip-optimization", ["Conv", "BatchNormalization", "Identity", "Relu"]),
        ("--skip-optimizations graph_fusion", ["Conv", "BatchNormalization", "Identity", "Relu"]),
        ("--stop-after 0", ["Conv", "BatchNormalization", "Identity", "Relu"]),
    ],
)
def test_choosing_rules(shop, flags, left):
    shop.save(conv_bn())
    assert operations(shop.simplify(*flags.split())) == left


def test_every_name_of_the_peers_stands_for_rules_that_exist(shop):
    source = (ROOT / "src/options/rule_names.c").read_text().split("counterparts[] = {")[1].split("};")[0]
    names = re.findall(r"[\w-]+", source)
    assert {"weight_tying", "EliminationSlice", "eliminate_deadend", "fuse-bias"} <= set(names)
    shop.save(conv_bn())
    assert len(operations(shop.simplify("--skip-optimization", *names))) == 4


@pytest.mark.parametrize(
    "flags, folded",
    [
        ("", True),
        ("--no-large-tensor", False),
        ("--no-large-tensor 39KB", False),
        ("--no-large-tensor=40k", True),
        ("--no-large-tensor 40 KB", True),
        ("--no-large-tensor 0.04MiB", True),
        ("--no-large-tensor 1.5 gb", True),
        ("--no-large-tensor 40 K", True),
        ("--no-large-tensor 40000 B", False),
        ("--no-large-tensor 10m", True),
        ("--size-threshold 40959", False),
        ("--fold-size-threshold 1K", False),
        ("--size-threshold 0", True),
        ("--skip-constant-folding", False),
        ("--skip-optimizations constant_folding", False),
        ("--skip-optimization", True),
    ],
)
def test_caps_on_a_result_of_40_kib(shop, flags, folded):
    text = "g (int64 i) => (float y) <int64[1] n = {10240}> { t = Tile(w, n) y = Gather(t, i) }"
    shop.save(parse(text, w=reals(1)))
    assert ("Tile" not in operations(shop.simplify(*flags.split()))) == folded


def test_only_the_size_threshold_caps_a_result_that_frees_as_much(shop):
    shop.save(parse("g (float[64] x) => (float[64] y) { t = Sqrt(w) y = MatMul(x, t) }", w=reals(64, 64)))
    assert operations(shop.simplify("--no-large-tensor")) == ["MatMul"]
    assert operations(shop.simplify("--size-threshold", "1KB")) == ["Sqrt", "MatMul"]


@pytest.mark.parametrize("flag", ["--skip-shape-inference", "--no-shape-infer", "--no-fold-shapes"])
def test_without_shape_inference(shop, flag):
    shop.save(parse("g (float[n,3] x) => (int64[2] y) { r = Relu(x) y = Shape(r) }"))
    assert operations(shop.simplify("--dim", "n=2")) == []
    after = shop.simplify("--dim", "n=2", flag)
    assert "Shape" in operations(after) and not after.graph.value_info
    assert shapes(after.graph.input) == {"x": [2, 3]}


def test_initializers_that_are_inputs(shop):
    shop.save(parse("g (float[2] x, float[2] w) => (float[2] y) { n = Sqrt(w) y = Add(x, n) }", w=reals(2)))
    assert list(shapes(shop.simplify().graph.input)) == ["x"]
    assert "--mutable-initializer" in shop.done.stderr
    after = shop.simplify("--mutable-initializer", "--check", "--explain")
    assert list(shapes(after.graph.input)) == ["x", "w"] and operations(after) == ["Sqrt", "Add"]
    assert "leave out --mutable-initializer" in shop.done.stdout


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--chek", "did you mean --check?"),
        ("--dep-file x", "did you mean --depfile?"),
        ("--require", "--require-static"),
        ("-check", "two dashes"),
        ("-x", "no option -x"),
        ("--skip-optimization FusionGem", "did you mean FusionGemm"),
        ("--skip-optimization fuse_batch_norm", "fuse-batch-norm"),
        ("--forbid-op shape", "did you mean Shape"),
        ("--explain Rellu", "did you mean Relu"),
        ("--threads many", "whole number"),
        ("--threads", "needs a value"),
        ("--dim", "needs a value"),
        ("--report", "needs a file"),
        ("--size-threshold 10XB", "a size such as"),
        ("--size-threshold 1,5MB", "a size such as"),
        ("--check-rtol 0,1", "a number such as"),
        ("--input-fill noise", "one of random"),
        ("--exact=maybe", "true, false"),
        ("--exact --aggressive", "cannot go together"),
        ("extra.onnx", "one too many"),
        ("--output y", "use --outputs"),
        ("--dim batch=1 \u2014check", "long dash"),
        ("--forbid-op ,", 'no operator ","'),
        ("--forbid-op ai.onnx.Rellu", "did you mean ai.onnx.Relu"),
        ("--report ./out.onnx", "a file of its own"),
        ("--report out.onnx.data", "a file of its own"),
        ("--depfile out.onnx.1.data", "a file of its own"),
        ("--report side --depfile ./side", "a file of its own"),
        ("--dtype int8", "one of fp16, bf16, fp32"),
        ("--keep-io-types", "needs --dtype"),
        ("--report in.onnx", "needs that file"),
        *(
            (flags, f"{flags.split()[0]} is not offered")
            for flags in [
                "--custom-lib a.so",
                "--enable-onnxruntime-optimization",
                "--profile",
                "--ort-profile",
                "--merge-ort-profile",
                "--dump-to-disk",
                "--emit-tflite",
                "--certify",
            ]
        ),
    ],
)
def test_bad_usage(shop, flags, message):
    shop.save(conv_bn())
    error = shop.fail(2, *flags.split())
    assert message in error and error.count("\n") == 1


def test_describing_and_comparing(shop):
    shop.save(conv_bn())
    shop.simplify()
    before = shop.contents()
    text = shop.run("in.onnx").stdout
    assert re.search(r"4 nodes.*opset 17.*x +float\[batch,3,h,w\].*y +float\[batch,4,h,w\].*Conv +1", text, re.S)
    text = shop.run("--inspect", "in.onnx", "out.onnx").stdout
    assert re.search(r"BatchNormalization +1 +0\n +Conv +1 +1\n", text)
    assert re.search(r"Conv +c +float\[batch,4,h,w\]", shop.run("in.onnx", "--list-values").stdout)
    assert re.search(r"nodes +4 +2\nsize .* not saved", shop.run("in.onnx", "--check").stdout)
    assert "whatever the other flags say" in shop.run("in.onnx", "--list-values", "--dim", "batch=1").stderr
    assert shop.contents() == before


def test_graph_diff_and_verbose(shop):
    shop.save(parse("g (float[2] x) => (float[2] y) { i = Identity(x) r = Exp(i) y = Sin(r) }"))
    shop.simplify("--graph-diff", "--verbose", "-q")
    lines = shop.done.stdout.splitlines()
    assert [lines[0], *lines[2:]] == ["remove-identity: i", "  - Identity i", "  ~ Exp r"]


def test_help_version_and_lists():
    assert re.fullmatch(r"onnxfold \d+\.\d+\.\d+\n", command("-v").stdout)
    assert command("--version").stdout == command("-v").stdout
    assert command("--help").stdout == command("-h").stdout
    short, full = command("-h").stdout, command("--help", "all").stdout
    assert len(short.splitlines()) <= 24 and max(map(len, full.splitlines())) <= 100
    assert full == command("--help=all").stdout and "  --html FILE" in full and "-h, --help" in full
    default, other = (command(f"--list-{kind}-optimizers").stdout.split() for kind in ("default", "other"))
    assert "fuse-batch-norm" in default and "join-projections" in other
    assert sorted(default + other) == sorted(line.split()[0] for line in command("--list-rules").stdout.splitlines())
    assert command().returncode == 2


def on_a_terminal(shop, *arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    subprocess.run([COMMAND, *arguments], cwd=shop.folder, stdout=theirs, stderr=theirs, env=environment)
    text = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return text


def test_colour(shop):
    shop.save(conv_bn())
    assert b"\033[1m" in on_a_terminal(shop, "in.onnx")
    assert b"\033" not in on_a_terminal(shop, "in.onnx", NO_COLOR="1")
    assert "\033" not in shop.run("in.onnx").stdout
    assert b"is a terminal" in on_a_terminal(shop, "in.onnx", "-")


def test_a_models_names_stay_text(shop):
    model = parse("g (float[n] x) => (float[n] y) { y = custom.Op(x) }")
    model.graph.node[0].op_type = "Op\033[2J\u009bé"
    model.graph.node[0].name = "two\nlines@"
    (shop.folder / "in.onnx").write_bytes(model.SerializeToString().replace(b"@", b"\xff"))
    for flags in [], ["--explain"], ["--check"], ["--report", "-"], ["--list-values"]:
        done = shop.run("in.onnx", *flags)
        assert "x1b[2J" in done.stdout + done.stderr and "é" in done.stdout + done.stderr
        assert not re.search("[\033\u009b\ufffd]|two\n", done.stdout + done.stderr)


@pytest.mark.parametrize(
    "line, offered",
    [
        ("--requ", ["--require-static"]),
        ("in.onnx --dim b", ["batch="]),
        ("in.onnx --input-shape ", ["x:"]),
        ("in.onnx --outputs c", ["c"]),
        ("in.onnx --explain Ba", ["BatchNormalization"]),
        ("--skip-optimization fuse-bat", ["fuse-batch-norm"]),
        ("in.onnx o", []),
    ],
)
def test_completion(shop, line, offered):
    shop.save(conv_bn())
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _onnxfold; echo "${COMPREPLY[@]}"'
    words = ["bash", "-c", script, "bash", ROOT / "src/cli/completion/onnxfold", COMMAND, *line.split(" ")]
    assert subprocess.run(words, cwd=shop.folder, capture_output=True, text=True).stdout.split() == offered
