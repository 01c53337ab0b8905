"""A short run of the differential test, and proof that its judge can find fault."""

import numpy as np
import onnx.parser
import pytest
from conversion_cases import unused_lowerings
from differential import judge
from differential.cases import Case, fixture_models
from differential.library import rule_names
from differential.runner import tally_of
from differential.shrink import as_fixture, fault_of, shrink
from fixtures import read_fixture

SEEDS = range(600)
# They are for operators that ONNX Runtime lacks, or gets wrong.
UNJUDGED_RULES = {"remove-unit-scale", "fuse-group-norm"}
# It cannot run their originals, so test_conversions.py judges them by ONNX's own evaluator.
UNJUDGED_LOWERINGS = {"EXPM1 1", "LOG1P 1", "GEGLU 1", "SWIGLU 1", "WHERE 1"}


def test_random_models_keep_their_results_and_every_rule_and_lowering_fires():
    tally = tally_of([*SEEDS, *range(-len(fixture_models()), 0)])
    assert not tally.faults, "\n".join(tally.faults)
    assert tally.clean > 0.8 * len(SEEDS) + 0.8 * len(fixture_models())
    assert set(rule_names()) - set(tally.fired) <= UNJUDGED_RULES
    assert unused_lowerings(tally.fired) <= UNJUDGED_LOWERINGS


def parse(body):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> g (float[N] x) => (float[?] y) {body}')


def case_of(body):
    model = parse(body)
    model.graph.output[0].ClearField("type")
    return Case(model, [{"x": np.float32([0.1, -0.7, 1.3][:size])} for size in (3, 1, 0)])


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        ("{ y = Abs(x) }", "the values differ"),
        ("<float c = {1.0000001}> { a = Neg(x)  y = Mul(a, c) }", "the bits differ"),
        ("{ a = Neg(x)  y = Concat<axis=0>(a, a) }", "the shapes differ"),
        ("<int64[1] s = {3}> { a = Neg(x)  y = Reshape(a, s) }", "it does not run"),
        ("<float[3] a> { a = Neg(x)  y = Identity(a) }", "a recorded shape is false"),
        ("{ y = Not(x) }", "the checker refuses it"),
    ],
)
def test_the_judge_finds_a_planted_fault(result, kind, monkeypatch):
    monkeypatch.setattr(judge, "simplify", lambda data, flags: (parse(result).SerializeToString(), []))
    assert fault_of(case_of("{ y = Neg(x) }"), ["--exact"]).kind == kind


def test_an_overflow_is_excused_only_beside_a_huge_number():
    original, result = np.float32([np.nan, np.inf, 0, 3e38]), np.float32([5e37, 1, np.nan, 1e38])
    assert judge.overflowed(original, result).tolist() == [True, False, False, False]


def test_a_fault_shrinks_to_a_fixture(monkeypatch):
    monkeypatch.setattr(judge, "simplify", lambda data, flags: (data.replace(b"Neg", b"Abs"), []))
    case = case_of("{ a = Tanh(x)  b = Neg(a)  c = Add(b, x)  y = Sigmoid(c) }")
    text = as_fixture("planted", *shrink(case, fault_of(case, [])))
    assert [node.op_type for node in read_fixture("", text.removeprefix("== ")).before().graph.node] == ["Neg"]
