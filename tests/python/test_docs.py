"""Runs every block of code in the README, the manual, the man page and --help. A block of an unknown kind fails."""

import dataclasses
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import onnx
import pytest
from command_support import MODELS, parse, reals
from support import ROOT, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STRICT = "-std=c99 -Wall -Wextra -Wpedantic -Werror"

# Lines that take minutes, each with the file that does the same and the words there that show it.
RUN_ELSEWHERE = {
    'autoreconf -fi && ./configure --prefix="$HOME/.local" && make install': ("scripts/release-check", "distcheck"),
    "pip install .": ("tests/python/test_package.py", 'pip("wheel", "-w", tmp_path, source'),
    "pip install '.[verify]'": ("tests/python/test_package.py", 'extra == "verify"'),
    "scripts/cross windows": ("scripts/cross.d/windows", "cross_build"),
    "scripts/test": (".ci/run", "\nscripts/test\n"),
}
# The benchmarks that have no argument parser, and the argument that makes each small.
SMALLEST = {"bench/large_models.py": "deep20k"}
PARSE_ONLY = """
import argparse, os, runpy, sys
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda parser: (parse(parser), sys.exit(0))
del sys.argv[0]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
sys.exit("it did not parse its arguments")
"""


@dataclasses.dataclass
class Block:
    page: str
    language: str
    code: str
    result: "Block | None" = None  # a block of text or JSON right after it


def blocks_of(page, text):
    pattern = r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$|(?<=\n\n)(?P<indented>(?:    .*\n)+)"
    blocks, end = [], None
    for found in re.finditer(pattern, text, re.MULTILINE):
        language = "sh" if found["indented"] else found["language"]
        block = Block(page, language, textwrap.dedent(found["indented"] or found["fenced"]))
        if language in ("text", "json") and blocks and not text[end : found.start()].strip():
            blocks[-1].result = block
        else:
            blocks.append(block)
        end = found.end()
    assert not re.search("```|~~~|^    ", re.sub(pattern, "", text, flags=re.MULTILINE), re.MULTILINE), page
    return blocks


def all_blocks():
    blocks = [block for page in PAGES for block in blocks_of(page.name, page.read_text())]
    manual = (ROOT / "docs" / "onnxfold.1").read_text().replace("\\-", "-")
    blocks += [Block("onnxfold.1", "sh", textwrap.dedent(code)) for code in re.findall(r"(?s)\.EX\n(.*?)\.EE", manual)]
    return blocks


BLOCKS = all_blocks()


def lay_out_models(folder):
    small = parse(
        """g (float[batch,3,height,width] images) => (float[batch,4,height,width] scores) {
            "/head/Conv_output_0" = Conv(images, w)  copy = Identity("/head/Conv_output_0")  scores = Relu(copy) }""",
        w=reals(4, 3, 1, 1),
    )
    merged = parse(
        """g (float[2] x, bool[1] use_cache_branch) => (float[2] y) {
            y = If(use_cache_branch) <then_branch = t () => (float[2] a) { a = Sin(x) },
                                      else_branch = e () => (float[2] b) { b = Exp(x) }> }"""
    )
    onnx.save(small, folder / "in.onnx")
    for name, size in {"cat": 8, "dog": 5}.items():
        np.savez(folder / f"{name}.npz", images=reals(1, 3, size, size))
    static = parse("g (float[1,3,2] x) => (float[1,6] y) <int64[2] flat = {1, 6}> { y = Reshape(x, flat) }")
    onnx.save(static, folder / "static.onnx")
    detector = parse(
        """g (float[1,3,2] x) => (int64[?,?] found) <int64[2] flat = {1, 6}> {
            features = Reshape(x, flat)  "/model/class_labels_classifier/Add_output_0" = Add(features, features)
            "/model/Sigmoid_output_0" = Sigmoid(features)  found = NonZero("/model/Sigmoid_output_0") }"""
    )
    onnx.save(detector, folder / "detector.onnx")
    onnx.save(merged, folder / "merged.onnx")
    for name, source in {"decoder": "llama_past_ts17", "maskrcnn": "maskrcnn_ts11", "bert": "bert_dy18"}.items():
        shutil.copy(MODELS / source / "model.onnx", folder / f"{name}.onnx")
    shutil.copytree(ROOT / "examples", folder / "examples")


def assert_shown(shown, printed):
    """A line of dots stands for any lines, and dots in a line for any text. More lines may follow."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    ]
    assert re.match("".join(lines), printed), f"the page shows:\n{shown}\nbut this is printed:\n{printed}"


def whole_program(code):
    """Statements get a main and a context around them. Functions at their start stay outside."""
    if "int main(" in code:
        return code
    functions, end, statements = code.rpartition("\n}\n\n") if code.startswith("static") else ("", "", code)
    return (
        f"#include <onnxfold.h>\n#include <stdio.h>\n#include <string.h>\n{functions}{end}"
        f"int main(void) {{\nonnxfold_context *context = onnxfold_context_new();\n{statements}"
        "onnxfold_context_free(context);\n}\n"
    )


class Reader:
    """Someone who has installed onnxfold, and has the sample models in a folder."""

    def __init__(self, folder, prefix, site):
        self.folder = folder
        self.environment = {
            **os.environ,
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{prefix}/lib",
            "CMAKE_PREFIX_PATH": str(prefix),
            "PYTHONPATH": str(site),
        }
        lay_out_models(folder)
        program = next(block.code for block in BLOCKS if "int main(" in block.code)
        (folder / "program.c").write_text(program)

    def run(self, *words, quietly=False):
        done = subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0 and not (quietly and done.stderr), done.stdout + done.stderr
        return done.stdout

    def type(self, line, **options):
        return self.run("bash", "-o", "pipefail", "-c", line, **options)

    def run_line(self, line):
        line = line.split(" #")[0].strip()
        words = shlex.split(line)
        if words[:2] == ["onnxfold", "IN"]:
            assert f"Usage: {line}\n" in self.type("onnxfold --help")
        elif words[0] in ("onnxfold", "cc", "./compiler"):
            return self.type(line)
        elif line in RUN_ELSEWHERE:
            path, evidence = RUN_ELSEWHERE[line]
            assert evidence in (ROOT / path).read_text()
        elif line == "scripts/demo":
            assert "nodes" in self.run(ROOT / line)
        elif words[:2] == ["apt", "install"]:
            needed = re.search(
                r'need_packages (build-essential.*?)"\$@"', (ROOT / "scripts/common.sh").read_text(), re.S
            )
            assert set(words[2:]) == set(needed[1].split()) - {"\\", "check"}
        elif words[0] == "python" and words[1].startswith("bench/"):
            self.run_benchmark(*words[1:])
        else:
            pytest.fail(f"no way is known to run: {line}")
        return ""

    def run_benchmark(self, script, *arguments):
        if "parse_args()" in (ROOT / script).read_text():
            self.run(sys.executable, "-B", "-c", PARSE_ONLY, ROOT / script, *arguments)
        else:
            here = [argument.lstrip("/") for argument in arguments]
            self.run(sys.executable, "-B", ROOT / script, *here, SMALLEST[script])
            assert list((self.folder / here[0]).glob("*/*.onnx"))

    def run_sh(self, block):
        return "".join(map(self.run_line, block.code.replace("\\\n", " ").splitlines()))

    def run_console(self, block):
        before, *turns = re.split(r"^\$ ", block.code, flags=re.MULTILINE)
        assert turns and not before
        for turn in turns:
            line, _, shown = turn.partition("\n")
            assert_shown(shown, self.run_line(line))

    def run_python(self, block):
        return self.run(sys.executable, "-W", "error::UserWarning", "-c", block.code)

    def run_c(self, block):
        if block.page == "contributing.md":  # it quotes the sources
            sources = [" ".join(path.read_text().split()) for path in (ROOT / "passes").rglob("*.c")]
            assert any(" ".join(block.code.split()) in source for source in sources)
            return ""
        (self.folder / "program.c").write_text(whole_program(block.code))
        return self.type(f"cc {STRICT} program.c $(pkg-config --cflags --libs onnxfold) && ./a.out", quietly=True)

    def run_json(self, block):
        (self.folder / "shown.json").write_text(block.code)
        assert json.loads(self.type("onnxfold --show-target shown.json")).items() >= json.loads(block.code).items()
        return ""

    def run_cmake(self, block):
        start = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(program program.c)\n"
        (self.folder / "CMakeLists.txt").write_text(start + block.code)
        return self.type("cmake -S . -B made >&2 && cmake --build made >&2 && made/program")

    def follow(self, block):
        assert hasattr(self, f"run_{block.language}"), f"no way is known to run a block of {block.language!r}"
        printed = getattr(self, f"run_{block.language}")(block)
        if block.result and block.result.language == "text":
            assert printed == block.result.code
        elif block.result:
            [path] = self.folder.glob("*.json")
            assert_same_report(json.loads(block.result.code), json.loads(path.read_text()))


def assert_same_report(shown, written):
    assert list(shown) == list(written) and list(shown["bytes"]) == list(written["bytes"])
    varying = dict.fromkeys(["onnxfold", "bytes", "milliseconds"])
    assert shown | varying == written | varying


@pytest.fixture
def reader(tmp_path, prefix, site):
    return Reader(tmp_path, prefix, site)


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: f"{block.page}-{block.language}")
def test_block(reader, block):
    reader.follow(block)


def test_the_examples_in_the_help(reader):
    lines = re.findall(r"^  (onnxfold(?: \S+)*)", command("--help").stdout, re.MULTILINE)
    assert len(lines) > 3
    for line in lines:
        reader.type(line)


def test_the_example_in_the_header(reader):
    code = "".join(re.findall(r"^ \*     (.*\n)", (ROOT / "src/include/onnxfold.h").read_text(), re.MULTILINE))
    reader.follow(Block("onnxfold.h", "c", f"#include <onnxfold.h>\n#include <stdio.h>\nint main(void) {{\n{code}}}\n"))
    assert (reader.folder / "out.onnx").exists()


@pytest.mark.parametrize(
    "text",
    [
        "```rust\nfn main() {}\n```\n",
        "```\nonnxfold in.onnx\n```\n",
        "```text\nthe output of nothing\n```\n",
        "    sleep 0\n",
        "    onnxfold in.onnx --no-such-flag\n",
        "```console\n$ onnxfold in.onnx\nin.onnx\n  4 nodes, ...\n```\n",
        '```c\nputs("a");\n```\n\n```text\nb\n```\n',
    ],
)
def test_a_block_that_is_unknown_or_untrue_fails(reader, text):
    [block] = blocks_of("page.md", f"Words.\n\n{text}")
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        reader.follow(block)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_what_the_prose_names_exists():
    """Links, paths of the source, the library's names, and flags, which the command knows if only to refuse them."""
    header = (ROOT / "src/include/onnxfold.h").read_text()
    options = (ROOT / "src/options/options.c").read_text()
    missing = []
    for page in PAGES:
        text = page.read_text()
        links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", text)
        missing += [link for link in links if not (page.parent / link).exists()]
        sections = re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text)
        missing += [anchor for link, anchor in sections if anchor not in anchors_of(page.parent / (link or page.name))]
        paths = re.findall(r"`((?:scripts|src|passes|proto|host_kernels|tests|bench|packaging)/[\w./-]*)[` ]", text)
        missing += [path for path in paths if not (ROOT / path).exists()]
        missing += [name for name in re.findall(r"`((?i:onnxfold)_(?!pb)\w+)", text) if name not in header]
        flags = re.findall(r"`--([a-z][a-z-]*[a-z])[` ]", text)
        missing += [
            flag
            for flag in flags
            if f'"{flag.replace("-", "_")}"' not in options and flag not in ("flag", "torch", "together")
        ]
    assert missing == []
