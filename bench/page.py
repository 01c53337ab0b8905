"""Times how long pages of --html take to open in headless Chromium, and to open every block.

usage: python page.py MODEL...
Needs Debian's chromium and chromium-driver, and tests/web/requirements.txt.
"""

from __future__ import annotations

import argparse
import importlib
import pathlib
import shutil
import statistics
import subprocess
import tempfile

import onnx
from common import ONNXFOLD, print_heading, print_row

RUNS = 5
# Each ends once a frame has been painted.
OPEN = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"
OPEN_ALL = """const start = performance.now();
document.getElementById("open-all").click();
requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() - start)))"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=pathlib.Path)
    models = parser.parse_args().models
    webdriver = importlib.import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--window-size=1400,900"):
        options.add_argument(flag)
    print_heading("model", "nodes", "page", "opens in", "every block opens in")
    with (
        tempfile.TemporaryDirectory() as folder,
        webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser,
    ):
        page = pathlib.Path(folder, "page.html")
        for model in models:
            subprocess.run([ONNXFOLD, model, "--html", page, "-q"], check=True)
            runs = []
            for _ in range(RUNS):
                browser.get(page.as_uri())
                runs.append([browser.execute_async_script(script) for script in (OPEN, OPEN_ALL)])
            times = [f"{statistics.median(column) / 1000:.2f} s" for column in zip(*runs, strict=True)]
            nodes = len(onnx.load(model, load_external_data=False).graph.node)
            print_row(model.parent.name, f"{nodes:,}", f"{page.stat().st_size / 1e6:.2f} MB", *times)


if __name__ == "__main__":
    main()
