"""--html: the file, and the data in it."""

import json
import re

import numpy as np
import onnx
import pytest
from command_support import conv_bn, parse, reals
from onnx import helper, numpy_helper
from page_support import HOSTILE, Page, hostile_model, page_of


def operators(graph):
    return [node["op"] for node in graph["nodes"]]


def test_markup_in_names_stays_text(shop):
    plain = page_of(shop, conv_bn())
    page = page_of(shop, hostile_model())
    assert page.tags == plain.tags
    assert [node["name"] for node in page.data["before"]["nodes"]] == [HOSTILE + "0", HOSTILE + "1"]
    assert page.data["after"]["nodes"][0]["attributes"] == [[HOSTILE, HOSTILE + r"\xff\x1b"]]


def test_the_page_loads_nothing_and_names_no_folder(shop):
    shop.save(conv_bn())
    shop.simplify("--html", "page.html", source=shop.folder / "in.onnx")
    page = Page(shop.folder / "page.html")
    assert not [tag for tag, attributes in page.tags if {"src", "href"} & set(attributes)]
    assert any("default-src 'none'" in attributes.get("content", "") for _, attributes in page.tags)
    assert not re.search(rf"https?:|^import |{shop.folder.name}", page.path.read_text(encoding="utf-8"), re.MULTILINE)
    assert page.data["model"] == "in.onnx"


def weighted_model(seed):
    """With weights in each place that may hold them."""
    rng = np.random.default_rng(seed)

    def weight(*shape):
        return rng.uniform(1, 2, shape).astype(np.float32)

    model = parse(
        """g (float[n,3] x, int32[2] q, int64[n] k) => (float[n,3] y, int32[2] r, int64[n] t) {
            a = MatMul(x, w) b = PRelu(a, slope) d = Pow(b, c) e = Sin(d) y = Add(e, f)
            r = Add(q, bias) t = Gather(table, k) }""",
        w=weight(3, 3),
        slope=weight(),
        bias=rng.integers(1, 1000, 2, np.int32),
        table=rng.integers(1, 1000, 9),
    )
    lists = {"coefficients": weight(3).tolist(), "ids": rng.integers(0, 999, 3).tolist(), "words": [f"w{seed}"]}
    model.graph.node.insert(0, helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(weight(1))))
    model.graph.node.insert(0, helper.make_node("Op", ["x"], ["f"], domain="custom", blob=f"{seed}" * 99, **lists))
    return model


def test_no_weight_changes_the_page(shop):
    texts = []
    for seed in (1, 2):
        page = page_of(shop, weighted_model(seed))
        texts.append(re.sub(r'"milliseconds"[^}]*|"bytes"[^}]*', "", page.path.read_text(encoding="utf-8")))
    assert texts[0] == texts[1]
    assert ["w", "float[3,3]", ""] in page.data["after"]["values"]


def test_shapes_and_attributes_are_shown_on_both_sides(shop):
    model = parse(
        """g (float[n,6] x) => (float[3,n,2] y) {
            to = Constant<value = int64[3] {-1, 2, 3}>() a = Reshape(x, to) y = Transpose<perm = [2, 0, 1]>(a) }"""
    )
    data = page_of(shop, model, "--dim", "n=5").data
    assert ["a", "float[n,2,3]"] in data["before"]["values"]
    assert ["to", "int64[3]", "[-1, 2, 3]"] in data["before"]["values"]
    assert ["a", "float[5,2,3]"] in data["after"]["values"]
    assert data["after"]["nodes"][1]["attributes"] == [["perm", "[2, 0, 1]"]]


def test_the_counts_are_those_of_the_files(shop):
    data = page_of(shop, conv_bn()).data
    totals = {row["name"]: (row["before"], row["after"]) for row in data["rows"] if row["section"] == "total"}
    assert totals["nodes"] == (4, 2)
    assert totals["bytes"] == tuple((shop.folder / name).stat().st_size for name in ("in.onnx", "out.onnx"))


def test_a_node_says_why_it_kept_float32(shop):
    model = parse("g (float[2,2] x) => (float[2,2] y) { a = MatMul(x, w) y = Sin(a) }", w=reals(2, 2))
    data = page_of(shop, model, "--dtype", "fp16", "--keep-fp32", "Sin").data
    assert [node["op"] for node in data["after"]["nodes"] if "float32" in node] == ["Sin"]
    assert "stayed in float32" in data["explanation"]


def test_a_model_that_replaces_itself_and_its_data_still_has_a_before(shop):
    shop.save(conv_bn(), save_as_external_data=True, location="in.onnx.data", size_threshold=0)
    assert shop.run("in.onnx", "in.onnx", "--html", "page.html").returncode == 0
    data = Page(shop.folder / "page.html").data
    assert operators(data["before"]) == ["Conv", "BatchNormalization", "Identity", "Relu"]
    assert ["c", "float[batch,4,h,w]"] in data["before"]["values"]
    assert operators(data["after"]) == [node.op_type for node in onnx.load(shop.folder / "in.onnx").graph.node]


def test_the_page_needs_no_output_and_may_be_piped(shop):
    shop.save(conv_bn())
    done = shop.run("in.onnx", "--html", "-")
    assert done.stdout.startswith("<!DOCTYPE html>")
    assert done.stdout.endswith("</html>\n")
    assert operators(json.loads(re.search('id="data">([^<]*)', done.stdout)[1])["after"]) == ["Conv", "Relu"]


@pytest.mark.parametrize(
    "flags", [["in.onnx"], ["out.onnx"], ["out.onnx.data"], ["a", "--report", "a"], ["a", "--depfile", "a"]]
)
def test_the_page_takes_no_other_file_s_place(shop, flags):
    shop.save(conv_bn())
    assert flags[0] in shop.fail(2, "--html", *flags)


def test_a_failure_leaves_the_old_page(shop):
    shop.save(conv_bn())
    (shop.folder / "page.html").write_text("old")
    shop.fail(1, "--html", "page.html", "--require-static")
    assert "missing/page.html" in shop.fail(1, "--html", "missing/page.html")
