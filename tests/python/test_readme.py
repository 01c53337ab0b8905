import re

from support import ROOT, command


def test_the_output_shown_is_real(tmp_path):
    source, shown = re.search(r"\$ onnxfold (\S+) \S+\n(.*?)```", (ROOT / "README.md").read_text(), re.S).groups()
    printed = command(ROOT / source, tmp_path / "out.onnx").stdout.splitlines()
    assert {line for line in shown.splitlines() if line.strip() != "..."} <= set(printed)


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())]
    assert len(links) > 10
    assert [link for page, link in links if not (page.parent / link).exists()] == []
