"""A page of --html, opened from a file."""

import onnx
import pytest
from command_support import MODELS, conv_bn, parse
from page_support import HOSTILE, hostile_model, page_of
from selenium.webdriver import ActionChains, Keys


def open_page(browser, shop, model, *flags):
    browser.get(page_of(shop, model, *flags).path.as_uri())


def click_middle(browser, side):
    ActionChains(browser).click(browser.one(f"#{side} canvas")).perform()


def picture(browser, side):
    browser.next_frame()
    return browser.execute_script("return arguments[0].toDataURL()", browser.one(f"#{side} canvas"))


def test_markup_in_names_stays_text(browser, shop):
    open_page(browser, shop, hostile_model())
    browser.one("#search").send_keys("</script>", Keys.ENTER, Keys.ENTER)
    assert HOSTILE + "0" in browser.one("#sidebar").text
    assert not browser.all("img")
    assert browser.title.startswith("in.onnx")


def test_a_node_leads_to_its_counterparts(browser, shop):
    open_page(browser, shop, conv_bn())
    browser.one("#search").send_keys("batchnormalization", Keys.ENTER)
    assert "Fused by" in browser.one("#sidebar").text
    assert "float[batch,4,h,w]" in browser.one("#sidebar").text
    click_middle(browser, "after")
    assert browser.one("#sidebar h2").text == "Conv"
    next(row for row in browser.all("#sidebar .node") if "Identity" in row.text).click()
    assert "Removed by remove-identity" in browser.one("#sidebar").text


def test_a_drag_pans_and_a_key_zooms(browser, shop):
    open_page(browser, shop, conv_bn())
    canvas = browser.one("#before canvas")
    browser.one("#search").send_keys("relu", Keys.ENTER, Keys.ESCAPE)
    ActionChains(browser).drag_and_drop_by_offset(canvas, 120, 90).perform()
    assert browser.one("#sidebar h2").text == "relu"
    canvas.send_keys("+")
    ActionChains(browser).move_to_element_with_offset(canvas, 120 * 1.4, 90 * 1.4).click().perform()
    assert browser.one("#sidebar h2").text == "Relu"


@pytest.mark.parametrize("name", ["llama_past_ts17", "maskrcnn_ts11"])
def test_blocks_open_and_fold_on_both_sides(browser, shop, name):
    open_page(browser, shop, onnx.load(MODELS / name / "model.onnx"))
    first = [picture(browser, side) for side in ("before", "after")]
    browser.one("#open-all").click()
    assert not {picture(browser, side) for side in ("before", "after")} & set(first)
    browser.one("#fold").click()
    restored = [picture(browser, side) for side in ("before", "after")] == first
    assert restored


def point_at(browser, canvas, key):
    """Moves down the middle of the canvas until the tooltip names the block."""
    for offset in range(10 - canvas.size["height"] // 2, 0, 20):
        ActionChains(browser, duration=0).move_to_element_with_offset(canvas, 0, offset).perform()
        if canvas.get_attribute("title") == key:
            return True
    return False


def test_a_click_opens_a_block_on_both_sides_and_another_folds_it(browser, shop):
    model = parse(f"g (float[1] v0) => (float[1] v60) {{ {' '.join(f'v{i + 1} = Sin(v{i})' for i in range(60))} }}")
    for index, node in enumerate(model.graph.node):
        node.name = f"/layer.{index // 30}/Sin_{index}"
    open_page(browser, shop, model)
    before, after = browser.all("canvas")
    assert point_at(browser, before, "layer.0")
    ActionChains(browser).click().perform()
    assert point_at(browser, after, "/layer.0/Sin_1")
    assert point_at(browser, after, "layer.0")
    ActionChains(browser).click().perform()
    assert point_at(browser, before, "layer.1")


def test_a_conversion_says_what_was_lowered_and_kept(browser, shop):
    flags = ["--target-opset", "13", "--dtype", "fp16", "--keep-fp32", "Softmax"]
    model = onnx.load(MODELS / "bert_dy18" / "model.onnx")
    open_page(browser, shop, model, *flags)
    norms = sum(node.op_type == "LayerNormalization" for node in model.graph.node)
    assert f"{norms} LayerNormalization to " in browser.one("#sidebar").text
    next(chip for chip in browser.all("#legend button") if "float32" in chip.text).click()
    next(row for row in browser.all("#sidebar .node") if "Softmax" in row.text).click()
    assert "It stayed in float32 because" in browser.one("#sidebar").text
