"""Times whole processes in turns: onnxfold, its peers, and `cp` as the limit. Prints a table, and can draw a chart.

Each folder holds a model.onnx. A star marks a peer that left nodes with nothing but constant inputs.
"""

from __future__ import annotations

import argparse
import json
import pathlib
import statistics
import tempfile

import onnx
from common import TOOLS, Cost, environment, measure, print_heading, print_row

COLOURS = {"cp": "#999999", "onnxfold": "#0072b2", "fastest peer": "#e69f00"}


def left_folding_undone(path: str) -> bool:
    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    constants |= {node.output[0] for node in graph.node if node.op_type == "Constant"}
    return any(node.input and constants.issuperset(node.input) for node in graph.node)


def run_once(name: str, folder: pathlib.Path, limit: int, inspect: bool) -> tuple[Cost | None, bool]:
    with tempfile.TemporaryDirectory() as scratch:
        if name == "cp":
            files = [str(path) for path in folder.iterdir() if path.suffix != ".npz"]
            return measure(["cp", "--reflink=never", *files, scratch], limit), False
        cost = measure([*TOOLS[name], str(folder / "model.onnx"), f"{scratch}/out.onnx"], limit)
        return cost, bool(cost and inspect and left_folding_undone(f"{scratch}/out.onnx"))


def race(folder: pathlib.Path, peers: list[str], runs: int, peer_runs: int, limit: int) -> dict[str, Cost]:
    """Median time and peak memory. A name ends in a star as the table shows it; a tool that failed is left out."""
    run_once("cp", folder, limit, False)  # warms the page cache
    samples: dict[str, list[Cost]] = {name: [] for name in ["onnxfold", "cp", *peers]}
    stars = dict.fromkeys(samples, "")
    for turn in range(runs):
        for name in [name for name in samples if turn < peer_runs or name not in peers]:
            cost, undone = run_once(name, folder, limit, turn == 0 and name in peers)
            stars[name] += "*" * undone
            if cost:
                samples[name].append(cost)
            else:
                del samples[name]
    return {
        name + stars[name]: Cost(statistics.median(c.seconds for c in costs), max(c.mebibytes for c in costs))
        for name, costs in samples.items()
    }


def fastest_peer(costs: dict[str, Cost]) -> Cost | None:
    return min((cost for name, cost in costs.items() if name not in ("onnxfold", "cp")), default=None)


def cell(costs: dict[str, Cost], name: str) -> str:
    star = "" if name in costs else "*"
    cost = costs.get(name + star)
    return f"{cost.seconds:.{3 if cost.seconds < 1 else 1}f} s, {cost.mebibytes:.0f} MiB{star}" if cost else "failed"


def draw(results: dict[str, dict[str, Cost]], path: pathlib.Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, 2, figsize=(9, 1 + 0.45 * len(results)), sharey=True, layout="constrained")
    for panel, (field, title) in zip(panels, enumerate(["seconds", "peak MiB"]), strict=True):
        for offset, (name, colour) in enumerate(COLOURS.items()):
            found = [costs.get(name) or fastest_peer(costs) for costs in results.values()]
            rows = [(row + 0.27 * (offset - 1), cost[field]) for row, cost in enumerate(found) if cost]
            bars = panel.barh(*zip(*rows, strict=True), height=0.25, color=colour, label=name)
            panel.bar_label(
                bars, fmt=lambda value: f"{value:.2g}" if value < 10 else f"{value:.0f}", fontsize=7, padding=2
            )
        panel.set(xscale="log", title=f"{title} (log scale)", yticks=range(len(results)), yticklabels=list(results))
        panel.margins(x=0.12)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=pathlib.Path, nargs="+")
    parser.add_argument("--peers", default=",".join(list(TOOLS)[1:]))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--limit", type=int, default=60, help="seconds for one run")
    parser.add_argument("--results", type=pathlib.Path, help="a JSON file of results; models in it are not run again")
    parser.add_argument("--chart", type=pathlib.Path)
    arguments = parser.parse_args()
    peers = [name for name in arguments.peers.split(",") if name]
    saved = json.loads(arguments.results.read_text()) if arguments.results and arguments.results.exists() else {}

    results = {}
    print_heading("model", "cp", "onnxfold", "of cp", "fastest peer over onnxfold", *peers)
    for folder in arguments.folders:
        if folder.name not in saved:
            saved[folder.name] = race(folder, peers, arguments.runs, arguments.peer_runs, arguments.limit)
        if arguments.results:
            arguments.results.write_text(json.dumps(saved))
        costs = results[folder.name] = {name: Cost(*cost) for name, cost in saved[folder.name].items()}
        ours, copy, peer = costs["onnxfold"].seconds, costs["cp"].seconds, fastest_peer(costs)
        ratios = [f"{ours / copy:.1f}x", f"{peer.seconds / ours:.0f}x" if peer else "-"]
        print_row(
            folder.name, f"{copy:.3f} s", cell(costs, "onnxfold"), *ratios, *(cell(costs, name) for name in peers)
        )
    print(f"\n{environment()}")
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
