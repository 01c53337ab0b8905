"""Reads a page as a browser's parser would, and as its script does."""

import html.parser
import json
import subprocess

from command_support import parse
from support import ROOT

HOSTILE = '</script><img src=x onerror="document.title=1"><!--<script>'


def hostile_model():
    """With markup wherever a model holds text."""
    model = parse('g (float[n] x) => (float[n] y) { a = Identity(x) y = custom.Op<mode = "m">(a) }')
    for index, node in enumerate(model.graph.node):
        node.name = f"{HOSTILE}{index}"
    model.graph.node[1].op_type = model.graph.node[1].attribute[0].name = HOSTILE
    model.graph.node[1].attribute[0].s = HOSTILE.encode() + b"\xff\x1b"
    model.graph.input[0].name = model.graph.node[0].input[0] = HOSTILE
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "</script>"
    return model


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.tags = path, []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.tags and self.tags[-1][1].get("id") == "data" and text.strip():
            self.data = json.loads(text)

    def view(self, opened="all"):
        done = subprocess.run(["node", ROOT / "tests/view/probe.mjs", self.path, opened], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)


def page_of(shop, model, *flags):
    shop.save(model)
    shop.simplify("--html", "page.html", *flags)
    return Page(shop.folder / "page.html")
