import pathlib
import subprocess
import sys

from support import COMMAND, ROOT


def test_generated_sections_are_up_to_date():
    script = [sys.executable, ROOT / "scripts" / "generate_docs.py", "--check", pathlib.Path(COMMAND).parent]
    done = subprocess.run(script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
