"""Adapters and lowerings, against ONNX Runtime on the original. tests/conversions/README.md has the format."""

import collections
import functools
import locale
import re
import subprocess
import tempfile

import numpy as np
import onnx
import onnx.reference
import pytest
from conversion_cases import CASES, parse, unused_lowerings, values
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from support import ROOT, assert_agree, command, operations, session

OPSETS = (7, 9, 10, 11, 13, 18, 23, 27)
MOST_FORBIDDEN = 3
TRIALS = 14


def feed_for(model, size):
    random = np.random.default_rng(size)
    feed = {}
    for info in model.graph.input:
        tensor = info.type.tensor_type
        shape = [size if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
        feed[info.name] = values(random, info.name, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)
    return feed


def runner_of(model):
    """ONNX's own evaluator stands in where ONNX Runtime does not have the opset or the kernel."""
    try:
        return session(model)
    except (errors.NotImplemented, errors.Fail, errors.InvalidGraph):
        return onnx.reference.ReferenceEvaluator(model)


class Case:
    def __init__(self, line, folder):
        self.model, self.required = parse(line)
        self.source, self.result = f"{folder}/in.onnx", f"{folder}/out.onnx"
        onnx.save(self.model, self.source)
        original = runner_of(self.model)
        self.runs = [(feed, original.run(None, feed)) for feed in (feed_for(self.model, size) for size in (3, 1))]
        self.used = set()

    def convert(self, opset, forbidden=(), more=()):
        """The result, which has been checked; None if it was refused."""
        flags = ["--target-opset", opset, *(["--forbid-op", *forbidden] if forbidden else []), *more]
        done = command(self.source, self.result, "--verify-ir", "--verbose", *flags)
        if done.returncode:
            assert re.search("cannot be converted|--forbid-op failed", done.stderr), done.stderr
            assert forbidden or more or opset not in self.required, done.stderr
            return None
        result = onnx.load(self.result)
        try:
            self.check(result, opset, forbidden, "has no kernel" not in done.stderr)
        except Exception as error:
            raise AssertionError(f"{flags}: {error}\n{onnx.printer.to_text(result.graph)}") from None
        self.used |= set(re.findall(r"lower-operators: .* \(([\w.]+ \d+)\)", done.stdout + done.stderr))
        return result

    def check(self, result, opset, forbidden, has_kernels):
        assert [entry.version for entry in result.opset_import if not entry.domain] == [opset]
        assert not set(operations(result)) & set(forbidden)
        onnx.checker.check_model(result, full_check=True)
        for optimized in (False, True) if has_kernels else ():
            runner = session(result, optimized)
            for feed, expected in self.runs:
                assert_agree(expected, runner.run(None, feed))

    def forbid_in_turn(self, opset):
        queue, seen = collections.deque([frozenset()]), set()
        for _ in range(TRIALS):
            forbidden = queue.popleft() if queue else None
            result = None if forbidden is None else self.convert(opset, sorted(forbidden))
            for name in sorted(set(operations(result)) - {"Identity"}) if result else ():
                if len(forbidden) < MOST_FORBIDDEN and (more := forbidden | {name}) not in seen:
                    seen.add(more)
                    queue.append(more)


@functools.cache
def lowerings_used_by(line):
    with tempfile.TemporaryDirectory() as folder:
        case = Case(line, folder)
        for opset in sorted({*OPSETS, *case.required}):
            case.convert(opset)
        case.convert(11, more=["--skip-optimization"])
        case.convert(18, operations(case.model), more=["--skip-optimization"])
        case.forbid_in_turn(min(case.model.opset_import[0].version, OPSETS[-1]))
        return case.used


@pytest.mark.parametrize(
    "line", CASES, ids=lambda line: "-".join([line.split()[0], *re.findall(r"= (?:com.microsoft.)?([A-Z]\w+)", line)])
)
def test_results_agree_with_the_original(line):
    lowerings_used_by(line)


# The graph, inputs, the operators that are forbidden, and whether that may be refused.
EXTREMES = [
    ("(float16[1,1] a) { y = Gemm<alpha=1e-8>(a, a) }", [[200]], ["Gemm"], False),
    ("(float16[1,1] a) { y = Gemm<alpha=1e6>(a, a) }", [[0.125]], ["Gemm"], False),
    ("(float16[1] x) { y = LeakyRelu<alpha=1e-8>(x) }", [-60000], ["LeakyRelu"], False),
    ("(int64[1] x) <int64[1] e = {3}> { y = Pow(x, e) }", [2**20 + 1], [], False),
    ("(float[1] x) <int64 e = {16777217}> { y = Pow(x, e) }", [-1], [], True),
    ("(float[3] x) { y = Sqrt(x) }", [-np.inf, np.nan, 4], ["Sqrt"], False),
    ("(float[2] x) <float[2] s = {inf, 1}> { y = PRelu(x, s) }", [1, 1], ["PRelu", "Where"], True),
]


@pytest.mark.parametrize("text, given, forbidden, may_be_refused", EXTREMES)
def test_lowerings_hold_for_extreme_numbers(text, given, forbidden, may_be_refused, tmp_path):
    case = Case(f"15 {text}", tmp_path)
    feed = {name: np.array(given, usual.dtype) for name, usual in case.runs[0][0].items()}
    case.runs = [(feed, runner_of(case.model).run(None, feed))]
    assert case.convert(11, forbidden) or may_be_refused


def test_formulas_are_read_in_a_locale_with_a_decimal_comma(onnxfold, tmp_path, monkeypatch):
    if subprocess.run("localedef -i de_DE -f UTF-8 ./comma", shell=True, cwd=tmp_path).returncode:
        pytest.skip("the system has no sources of locales")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    model = parse("20 (float[4] x) { y = Gelu(x) }")[0]
    usual = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        result = onnxfold.slim(model, target_opset=13)
    finally:
        locale.setlocale(locale.LC_NUMERIC, usual)
    feed = feed_for(model, 1)
    assert_agree(session(model).run(None, feed), session(result).run(None, feed))


def test_every_lowering_has_a_case():
    assert not unused_lowerings(name for line in CASES for name in lowerings_used_by(line))


def test_every_version_has_an_adapter():
    source = (ROOT / "passes/legalize/adapters.c").read_text()
    source = re.sub(r'"\s+"', "", source.replace("REDUCTIONS_BUT_SUM", re.search(r'"ReduceL1 [^"]*"', source)[0]))
    rows = {(name, int(since)) for since, names in re.findall(r'\{(\d+), "([^"]*)"', source) for name in names.split()}
    versions = collections.defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain:
            versions[schema.name].append(schema)
    steps = {
        (name, schema.since_version)
        for name, schemas in versions.items()
        for schema in sorted(schemas, key=lambda schema: schema.since_version)[1:]
        if schema.since_version > 7 and not schema.deprecated
    }
    assert steps - rows == set()
