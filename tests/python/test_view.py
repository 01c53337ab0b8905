"""What the page's script makes of its data, run in Node: the fate of each node, the scopes and the layout."""

import collections
import itertools
import random

import onnx
import pytest
from command_support import MODELS, conv_bn, parse, reals
from onnx import TensorProto, helper
from page_support import page_of

SLACK = 1e-6


def fates(view, side):
    nodes = [node for node in view[side]["nodes"] if node["isOperator"]]
    return [(node["op"], node["status"], node["rule"], sorted(node["counterparts"])) for node in nodes]


def test_a_fusion_and_a_removal(shop):
    view = page_of(shop, conv_bn()).view()
    conv, norm, identity, relu = fates(view, "before")
    assert "batch" in norm[2]
    assert (conv[1:], norm[1:]) == (("fused", norm[2], ["Conv"]),) * 2
    assert identity[1:3] == ("removed", "remove-identity")
    assert relu == ("Relu", "kept", "", ["Relu"])
    assert fates(view, "after")[0] == ("Conv", "fused", norm[2], ["BatchNormalization", "Conv", "Identity"])


def test_what_is_folded_merged_or_dead_is_removed_by_its_own_rule(shop):
    model = parse(
        """g (float[2,2] x) => (float[2,2] y) {
            unread = Cos(x) e = Exp(w) t = Transpose(e) a = Sin(x) b = Sin(x) c = MatMul(a, t) y = Sub(c, b) }""",
        w=reals(2, 2),
    )
    assert fates(page_of(shop, model).view(), "before") == [
        ("Cos", "removed", "remove-dead-code", []),
        ("Exp", "removed", "fold-constants", ["MatMul"]),
        ("Transpose", "removed", "fold-constants", ["MatMul"]),
        ("Sin", "kept", "", ["Sin"]),
        ("Sin", "removed", "merge-nodes", ["Sin"]),
        ("MatMul", "kept", "", ["MatMul"]),
        ("Sub", "kept", "", ["Sub"]),
    ]


def test_a_lowered_node_leads_to_all_that_it_became(shop):
    view = page_of(shop, parse("g (float[2] x) => (float[2] y) { y = Softsign(x) }"), "--forbid-op", "Softsign").view()
    made = [node.op_type for node in onnx.load(shop.folder / "out.onnx").graph.node]
    assert fates(view, "before") == [("Softsign", "changed", "lower-operators", sorted(made))]
    assert fates(view, "after") == [(op, "new", "lower-operators", ["Softsign"]) for op in made]


def test_a_call_leads_to_its_body(shop):
    model = parse(
        """g (float[2] x) => (float[2] y) { y = custom.F(x) }
        <domain: "custom", opset_import: ["": 17]> F (p) => (r) { q = Sin(p) r = Cos(q) }"""
    )
    assert fates(page_of(shop, model).view(), "before") == [("custom.F", "changed", "inline-functions", ["Cos", "Sin"])]


def test_what_a_cut_removes_is_put_down_to_it(shop):
    model = parse("g (float[2] x) => (float[2] y) { i = Identity(x) a = Sin(i) y = Cos(a) }")
    view = page_of(shop, model, "--outputs", "a").view()
    assert fates(view, "before")[2][:3] == ("Cos", "removed", "specialize")
    assert [(node["name"], node["status"]) for node in view["after"]["nodes"] if node["op"] == "output"] == [
        ("a", "new")
    ]


def model_of(sources, names):
    """Of custom operators, which stay. Node i reads the values that `sources[i]` numbers, and gives value i + 1."""
    nodes = [
        helper.make_node("Op", [f"v{source}" for source in read], [f"v{index + 1}"], name, domain="custom")
        for index, (read, name) in enumerate(zip(sources, names, strict=True))
    ]
    unread = set(range(len(nodes) + 1)) - set(itertools.chain(*sources))
    ports = [helper.make_tensor_value_info(f"v{number}", TensorProto.FLOAT, [1]) for number in (0, *sorted(unread))]
    model = parse("g (float[1] x) => (float[1] x) {}")
    model.graph.CopyFrom(helper.make_graph(nodes, "g", ports[:1], ports[1:]))
    return model


def assert_readable(side):
    boxes = side["boxes"]
    families = collections.defaultdict(list)
    for box in boxes:
        families[box["parent"]].append(box)
        frame = boxes[box["parent"]] if box["parent"] is not None else None
        assert not frame or frame["left"] < box["left"] < box["right"] < frame["right"]
        assert not frame or frame["top"] < box["top"] < box["bottom"] < frame["bottom"]
    for one, other in itertools.chain(*(itertools.combinations(family, 2) for family in families.values())):
        assert any(
            a[end] < b[start]
            for a, b in ((one, other), (other, one))
            for start, end in (("left", "right"), ("top", "bottom"))
        )

    wanted = {(source, node["box"]) for node in side["nodes"] for source in node["sources"] if source != node["box"]}
    assert sorted((edge["from"], edge["to"]) for edge in side["edges"]) == sorted(wanted)
    for edge in side["edges"]:
        source, target, wires = boxes[edge["from"]], boxes[edge["to"]], sorted(edge["wires"])
        assert source["bottom"] < target["top"]
        if wires:
            assert wires[0][:2] == pytest.approx([source["bottom"], (source["left"] + source["right"]) / 2])
            assert wires[-1][2] == pytest.approx(target["top"])
            assert target["left"] < wires[-1][3] < target["right"]
            assert all(upper[2:] == pytest.approx(lower[:2]) for upper, lower in itertools.pairwise(wires))


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_with_tangled_scopes_are_readable(shop, seed):
    rng = random.Random(seed)
    sources = [[max(0, index - int(rng.expovariate(0.3))) for _ in range(rng.randint(1, 3))] for index in range(150)]
    scopes = ["/a.0/", "/a.0/p/", "/a.0/p/q/", "/a.1/", "/a.1/p/", "/b/", ""]
    names = [scope for _ in range(30) for scope in [rng.choice(scopes)] * 5]
    page = page_of(shop, model_of(sources, [f"{scope}n{index}" for index, scope in enumerate(names)]))
    for opened in ("first", "all"):
        assert_readable(page.view(opened)["after"])


@pytest.mark.parametrize("name", ["maskrcnn_ts11", "scripted_loop_ts17", "vit_functions_ts17"])
def test_exported_models_are_readable_and_every_change_has_a_rule(shop, name):
    view = page_of(shop, onnx.load(MODELS / name / "model.onnx")).view()
    for side in view:
        assert_readable(view[side])
        assert all(bool(rule) == (status != "kept") for _, status, rule, _ in fates(view, side))


def test_a_transformer_opens_on_its_layers(shop):
    view = page_of(shop, onnx.load(MODELS / "llama_past_ts17" / "model.onnx")).view("first")
    for side in view.values():
        assert len(side["boxes"]) < 50
        assert {f"layers.{number}" for number in range(16)} <= {box["name"] for box in side["boxes"] if box["folded"]}


def test_scopes_come_from_the_metadata_of_pytorch_s_exporter(shop):
    model = model_of([[index] for index in range(60)], [f"node_{index}" for index in range(60)])
    for index, node in enumerate(model.graph.node):
        modules = ["", "encoder", f"encoder.layer.{index // 20}", f"add_{index}"]
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(modules))
    boxes = page_of(shop, model).view("first")["after"]["boxes"]
    assert [box["name"] for box in boxes if box["folded"]] == ["layer.0", "layer.1", "layer.2"]


def test_a_chain_is_straight(shop):
    boxes = page_of(shop, model_of([[index] for index in range(100)], ["n"] * 100)).view()["after"]["boxes"]
    middles = [box["left"] + box["right"] for box in boxes]
    assert max(middles) - min(middles) < SLACK


def test_nested_skip_connections_do_not_make_the_scene_quadratic(shop):
    depth = 500
    sources = [[index] for index in range(depth)] + [[depth + index, depth - index] for index in range(depth)]
    side = page_of(shop, model_of(sources, ["n"] * len(sources))).view()["after"]
    assert side["wireCount"] < 40 * len(sources)
    assert len(side["edges"]) == 3 * depth


def test_a_graph_without_nodes(shop):
    view = page_of(shop, parse("g (float[1] x) => (float[1] x) {}")).view()
    assert [node["op"] for node in view["before"]["nodes"]] == ["input", "output"]
    assert_readable(view["before"])
