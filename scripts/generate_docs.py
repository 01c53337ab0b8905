"""Rewrites the generated sections of docs/ from the built library and its source.

usage: python scripts/generate_docs.py [--check] [BUILD_FOLDER]
"""

from __future__ import annotations

import argparse
import pathlib
import re
import subprocess
import sys
from collections.abc import Callable, Iterable

ROOT = pathlib.Path(__file__).resolve().parent.parent

# These have no kernel and are evaluated all the same: by inference alone, or by the passes.
NEEDS_NO_KERNEL = re.compile(r"Constant|Shape|Size|If|Loop|Scan|Optional\w*|Sequence\w+|\w+(To|From)Sequence")
SUPPORT = {"kernel": "evaluated", "inference": "inferred", "random": "inferred (random)", "none": "passed through"}


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def operator_table(build: pathlib.Path) -> str:
    listing = subprocess.run([build / "scripts" / "list_operators"], capture_output=True, text=True, check=True).stdout
    versions: dict[tuple[str, str, str], list[str]] = {}
    for domain, name, version, support in (line.split("\t") for line in listing.splitlines()):
        support = "kernel" if NEEDS_NO_KERNEL.fullmatch(name) else support
        versions.setdefault((name, domain or "ai.onnx", SUPPORT[support]), []).append(version)
    rows = ([name, domain, ", ".join(found), support] for (name, domain, support), found in versions.items())
    return table(["operator", "domain", "versions", "support"], rows)


def dispute_list(_build: pathlib.Path) -> str:
    call = re.compile(r'\bdisputed\([\w>.-]+,\s*((?:"[^"]*"\s*)+)\)')
    texts = {
        "".join(re.findall(r'"([^"]*)"', literals))
        for source in (ROOT / "host_kernels").rglob("*.c")
        for literals in call.findall(source.read_text())
    }
    return "".join(f"- {text}\n" for text in sorted(texts, key=lambda text: (text.lower(), text)))


def command_output(build: pathlib.Path, *flags: str) -> str:
    return subprocess.run([build / "onnxfold", *flags], capture_output=True, text=True, check=True).stdout


def flag_groups(build: pathlib.Path) -> Iterable[tuple[str, list[tuple[str, str]]]]:
    """Each heading of --help that has flags under it, with their summaries."""
    entry = re.compile(r"^  (-\S+(?: \S+)*)\s+(\S.*(?:\n {8,}.*)*)", re.MULTILINE)
    for paragraph in command_output(build, "--help", "all").split("\n\n"):
        if flags := [(flag, " ".join(summary.split())) for flag, summary in entry.findall(paragraph)]:
            yield paragraph.splitlines()[0], flags


def flag_tables(build: pathlib.Path) -> str:
    return "\n".join(
        f"### {heading}\n\n" + table(["flag", "meaning"], ([f"`{flag}`", summary] for flag, summary in flags))
        for heading, flags in flag_groups(build)
    )


def manual_flags(build: pathlib.Path) -> str:
    lines = []
    for heading, flags in flag_groups(build):
        lines.append(f".SS {heading}")
        for flag, summary in flags:
            lines += [".TP", re.sub(r"(?<!\S)(--?[a-z][a-z-]*)", r"\\fB\1\\fR", flag), summary]
    return "\n".join(lines).replace("-", "\\-")


def rule_table(build: pathlib.Path) -> str:
    rules = (line.split(maxsplit=2) for line in command_output(build, "--list-rules").splitlines())
    rows = ([f"`{name}`", level, re.sub(r"([|*])", r"\\\1", summary)] for name, level, summary in rules)
    return table(["rule", "level", "what it does"], rows)


def quirk_table(_build: pathlib.Path) -> str:
    source = (ROOT / "src" / "target" / "quirks.c").read_text()
    rows = re.findall(r'\{"([a-z-]+)",\s*([\w |]+),\s*((?:"[^"]*"\s*)+)(,\s*QUIRK_OF_NAMED)?', source)
    return table(
        ["quirk", "seen in", "by default", "what the runtime does"],
        (
            [f"`{name}`", seen.lower().replace(" |", ","), "no" if named else "yes", "".join(text.split('"')[1::2])]
            for name, seen, text, named in rows
        ),
    )


SECTIONS: dict[str, Callable[[pathlib.Path], str]] = {
    "operators": operator_table,
    "disputes": dispute_list,
    "flags": flag_tables,
    "rules": rule_table,
    "quirks": quirk_table,
}


def regenerated(text: str, build: pathlib.Path) -> str:
    """A section lies between `<!-- generated: NAME -->` and `<!-- end -->`. The man page has one, the flags."""
    if text.startswith(".TH"):
        flags = re.compile(r'(?<=\.\\" generated\n).*?(?=\.\\" end)', re.DOTALL)
        return flags.sub(lambda _: manual_flags(build) + "\n", text)
    section = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return section.sub(lambda found: f"{found[1]}\n{SECTIONS[found[2]](build)}\n{found[3]}", text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is out of date")
    arguments = parser.parse_args()
    stale = False
    for page in [*sorted((ROOT / "docs").glob("*.md")), ROOT / "docs" / "onnxfold.1"]:
        old = page.read_text()
        new = regenerated(old, arguments.build.resolve())
        if new != old and arguments.check:
            print(f"docs/{page.name} is out of date: run scripts/generate_docs.py")
            stale = True
        elif new != old:
            page.write_text(new)
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
