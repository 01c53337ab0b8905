"""What `make install` puts in a prefix is enough, alone, for a C, C++ or CMake program."""

import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from support import ROOT, operations

STRICT = "-Wall -Wextra -Wpedantic -Werror"
EVALUATED = """\
identity 0: 2 3 3 1 5 3
mergeadd 0: 14 16 16 12 20 16
unique_with_counts 0: 2 3 1 5
unique_with_counts 1: 0 1 1 2 3 1
unique_with_counts 2: 1 3 1 1
transform 0: -2 -3 -3 -1 -5 -3
"""
MODEL = """
<ir_version: 8, opset_import: ["" : 18, "com.example" : 1]>
g (float[batch,3] x) => (float[?,6] wide, float[2] sums, float[?] rows) <float[2,2] w = {1, 2, 3, 4}> {
    copy = Identity(x)
    both = Concat<axis = 1>(copy, x)
    wide = Relu(both)
    sums = com.example.RowSums<scale = 10.0>(w)
    open = com.example.RowSums<scale = 1.0>(x)
    rows = Relu(open)
}
"""
# A host with its own code for the ONNX schema, and its own functions under names that the library uses inside.
HOST = """
#include "onnx.pb-c.h"
#include <onnxfold.h>
#include <stdio.h>
int evaluate(void) { return 1; }
int optimize(void) { return 2; }
int main(void) {
    static unsigned char input[4096];
    size_t size = fread(input, 1, sizeof input, stdin);
    void *output;
    if (onnxfold_simplify_bytes(onnxfold_context_new(), input, size, &output, &size))
        return 1;
    Onnx__ModelProto *model = onnx__model_proto__unpack(NULL, size, output);
    printf("%s %s %d", model->base.descriptor->name, model->graph->node[0]->op_type, evaluate() + optimize());
}
"""


@pytest.fixture
def shell(prefix, tmp_path):
    """Runs a command line in a folder that has the examples and in.onnx, and returns its output."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "in.onnx")
    environment = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}

    def run(line):
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def compiled(source):
    return f"cc -std=c99 {STRICT} {source} $(pkg-config --cflags --libs onnxfold) && ./a.out"


def test_evaluate_example(shell):
    assert shell(compiled("evaluate.c")) == EVALUATED


def test_simplify_example(shell, tmp_path):
    assert shell(compiled("simplify.c") + " in.onnx out.onnx both") == "both: batch 6\n"
    assert "Identity" not in operations(onnx.load(tmp_path / "out.onnx"))


def test_custom_operator_example(shell, tmp_path):
    shell(compiled("custom_operator.c") + " in.onnx out.onnx")
    model = onnx.load(tmp_path / "out.onnx")
    assert operations(model).count("RowSums") == 1
    [sums] = [tensor for tensor in model.graph.initializer if tensor.name == "sums"]
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(sums), [30, 70])
    [recorded] = [info for info in model.graph.value_info if info.name == "open"]
    assert len(recorded.type.tensor_type.shape.dim) == 1


def test_the_header_serves_cxx(shell):
    assert shell(f"c++ -std=c++11 {STRICT} -x c++ evaluate.c $(pkg-config --cflags --libs onnxfold) && ./a.out") == (
        EVALUATED
    )


def test_only_the_listed_symbols_are_exported(shell, prefix):
    listed = (ROOT / "packaging" / "exported-symbols.txt").read_text().split()
    header = (prefix / "include" / "onnxfold.h").read_text()
    assert sorted(re.findall(r"^ONNXFOLD_API [^(]*?(onnxfold_\w+)\(", header, re.MULTILINE)) == listed
    for flag, name in [("--dynamic", "libonnxfold.so"), ("--extern-only", "libonnxfold.a")]:
        lines = shell(f"nm --defined-only {flag} {prefix}/lib/{name}").splitlines()
        assert sorted(line.split()[2] for line in lines if len(line.split()) == 3) == listed
    assert "[libonnxfold.so.0]" in shell(f"readelf -d {prefix}/lib/libonnxfold.so")


def test_every_function_has_a_c_test():
    called = set(re.findall(r"\w+", "".join(path.read_text() for path in (ROOT / "tests" / "unit").glob("*.c"))))
    assert set((ROOT / "packaging" / "exported-symbols.txt").read_text().split()) - called == set()


@pytest.mark.parametrize("libraries", ["--libs onnxfold libprotobuf-c", "--static --libs onnxfold"])
def test_a_host_keeps_its_own_onnx_schema(shell, tmp_path, libraries):
    schema = (ROOT / "proto" / "onnx.proto").read_text()
    (tmp_path / "onnx.proto").write_text(schema.replace("package onnxfold_pb;", "package onnx;"))
    (tmp_path / "host.c").write_text(HOST)
    flags = shell(f"pkg-config --cflags {libraries}").strip()
    if "--static" in libraries:
        flags = flags.replace("-lonnxfold", "-l:libonnxfold.a")
    output = shell(f"protoc-c --c_out=. onnx.proto && cc host.c onnx.pb-c.c {flags} && ./a.out <in.onnx")
    assert output == "onnx.ModelProto Concat 3"


def test_cmake_finds_a_prefix_that_has_moved(shell, prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "moved", symlinks=True)
    with open(tmp_path / "CMakeLists.txt", "a") as lists:
        lists.write("add_executable(alone evaluate.c)\ntarget_link_libraries(alone onnxfold::static)\n")
    shell("cmake -S . -B made -DCMAKE_PREFIX_PATH=$PWD/moved && cmake --build made --target evaluate alone")
    assert shell("LD_LIBRARY_PATH= made/evaluate") == shell("made/alone") == EVALUATED
    assert f"{tmp_path}/moved/lib" in shell("readelf -d made/evaluate")
    assert "libonnxfold" not in shell("readelf -d made/alone")


@pytest.mark.parametrize("example", ["evaluate.c", "simplify.c", "custom_operator.c"])
def test_programs_built_with_a_released_header_run_unchanged(example, shell):
    arguments = {"evaluate.c": "", "simplify.c": " in.onnx out.onnx both", "custom_operator.c": " in.onnx out.onnx"}
    expected = {"evaluate.c": EVALUATED, "simplify.c": "both: batch 6\n", "custom_operator.c": ""}
    for folder in (ROOT / "tests/released").iterdir():
        line = f"cc -std=c99 {STRICT} -I{folder} {example} $(pkg-config --libs onnxfold) && ./a.out{arguments[example]}"
        assert shell(line) == expected[example]


def declarations(header):
    code = re.sub(r"/\*.*?\*/|^#.*?$", "", header.read_text(), flags=re.S | re.M)
    return {" ".join(part.split()) for part in re.split(r"[;{}]|,\s*(?=ONNXFOLD_)", code)}


def test_every_released_declaration_stands(prefix):
    for header in (ROOT / "tests/released").glob("*/onnxfold.h"):
        assert declarations(header) - declarations(prefix / "include/onnxfold.h") == set()
