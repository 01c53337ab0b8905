"""What was written for a release still works. test_install.py has the programs in C."""

import json
import os
import subprocess

import numpy as np
import pytest
from command_support import conv_bn, parse, reals
from support import COMMAND, ROOT, command

pytestmark = pytest.mark.parametrize("release", sorted((ROOT / "tests/released").iterdir()), ids=lambda path: path.name)


def test_a_script_runs_unchanged(release, shop):
    shop.save(conv_bn())
    np.save(shop.folder / "x.npy", reals(1, 3, 2, 2))
    environment = os.environ | {"PATH": f"{os.path.dirname(COMMAND)}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-x", release / "script.sh"], cwd=shop.folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-500:]


def test_every_rule_keeps_its_name(release):
    listed = {line.split()[0] for line in command("--list-rules").stdout.splitlines()}
    assert set((release / "rules.txt").read_text().split()) - listed == set()


def test_the_report_keeps_its_members(release, shop):
    graph = "g (float[1,3,2,2] x) => (float[1,4,2,2] y) { c = Conv(x, w) i = Identity(c) y = Relu(i) }"
    shop.save(parse(graph, w=reals(4, 3, 1, 1)))
    shop.simplify("--report", "report.json")
    old, new = (json.loads((folder / "report.json").read_text()) for folder in (release, shop.folder))
    sizes = {"before": (shop.folder / "in.onnx").stat().st_size, "after": (shop.folder / "out.onnx").stat().st_size}
    varying = {"onnxfold": str(new["onnxfold"]), "milliseconds": int(new["milliseconds"]), "bytes": sizes}
    assert {member: new[member] for member in old} == old | varying
