import json
import re

import onnx
import pytest
from fixtures import all_fixtures, outline
from support import ROOT, assert_agree, assert_right_in_default_session, command, keep_as_seed, session

FIXTURES = all_fixtures()
PLAIN_TYPES = (onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL)


def show_surviving_values(before, after):
    """A name that stays must hold what it held, so each becomes an output of both."""
    old, new = ({name for node in model.graph.node for name in node.output} for model in (before, after))
    typed = {info.name for info in after.graph.value_info if info.type.tensor_type.elem_type in PLAIN_TYPES}
    for model in before, after:
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(old & new & typed))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_fixture(fixture, tmp_path):
    before, flags = fixture.before(), ["--verify-ir", "--verbose", *fixture.words("flags")]
    if quirks := dict.fromkeys(fixture.words("with"), True) | dict.fromkeys(fixture.words("without"), False):
        (tmp_path / "target.json").write_text(json.dumps({"version": 1, "quirks": quirks}))
        flags.append(f"--target={tmp_path}/target.json")
    keep_as_seed(before)
    onnx.save(before, tmp_path / "before.onnx")
    done = command(tmp_path / "before.onnx", tmp_path / "after.onnx", *flags)
    assert done.returncode == 0, done.stderr
    after = onnx.load(tmp_path / "after.onnx")
    assert outline(after.graph) == outline(fixture.after().graph), onnx.printer.to_text(after.graph)

    fired = set(re.findall(r"^([a-z0-9-]+)[: ]", done.stdout + done.stderr, re.M))
    assert fired >= set(fixture.words("fires"))
    assert not fired & set(fixture.words("resists"))

    if not any(key == "unrun" for key, _ in fixture.directives):
        onnx.checker.check_model(after, full_check=True)
        assert_right_in_default_session(before, after, fixture.feeds(before))
        show_surviving_values(before, after)
        original, simplified = session(before), session(after)
        for feed in fixture.feeds(before):
            assert_agree(original.run(None, feed), simplified.run(None, feed))

    assert command(tmp_path / "after.onnx", tmp_path / "again.onnx", *flags).returncode == 0
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "after.onnx").read_bytes(), "a second run changed it"


@pytest.mark.parametrize("directive", ["fires", "resists"])
def test_every_rule_has_its_fixtures(directive):
    tables = "".join(path.read_text() for path in (ROOT / "passes/rules").glob("*.c"))
    rules = set(re.findall(r'\{"([a-z0-9-]+)",\s*(?:LEVEL_|\.summary)', tables))
    assert len(rules) > 30
    assert {name for fixture in FIXTURES for name in fixture.words(directive)} == rules
