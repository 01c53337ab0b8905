"""The page of web/, built into the folder that ONNXFOLD_SITE names. ONNX Runtime judges what is downloaded."""

import functools
import gzip
import http.server
import os
import pathlib
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from command_support import MODELS, conv_bn, parse, reals, shapes
from page_support import HOSTILE, Page, hostile_model
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select
from support import assert_agree, operations
from test_models import feeds

SITE = pathlib.Path(os.environ["ONNXFOLD_SITE"])


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.add(f"{self.command} {self.path}")


@pytest.fixture(scope="module")
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=SITE)) as server:
        server.requests = set()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(browser, server):
    browser.get(f"http://127.0.0.1:{server.server_port}/")
    yield browser
    assert server.requests <= {"GET /", *(f"GET /{path.name}" for path in SITE.iterdir())}


def outcome(site):
    """The links to the result, and the messages."""
    site.wait(lambda: not site.one("#working").is_displayed() and site.all("#downloads a, #messages.failed"))
    return site.all("#downloads a"), site.one("#messages").text


def download_model(site, folder):
    links, messages = outcome(site)
    assert links, messages
    return [site.download(link, folder / "downloads") for link in links[:-1]][0]


def outputs(path, feed):
    return onnxruntime.InferenceSession(path).run(None, feed)


def test_the_module_is_under_a_megabyte_compressed():
    assert sum(len(gzip.compress(path.read_bytes())) for path in SITE.glob("onnxfold.*")) < 1_000_000
    assert (SITE / "onnxfold.wasm").exists()


@pytest.mark.parametrize("name", ["bert_dy18", "llama_past_ts17", "maskrcnn_ts11"])
def test_a_dropped_model_comes_back_smaller_and_right(site, tmp_path, name):
    source = MODELS / name / "model.onnx"
    site.drop(source)
    result = download_model(site, tmp_path)
    for feed in feeds(source.parent):
        assert_agree(outputs(source, feed), outputs(result, feed), 2e-4)
    left = len(operations(onnx.load(result)))
    assert left < len(operations(onnx.load(source)))
    site.switch_to.frame(site.one("#view"))
    assert f"{left:,} nodes" in site.wait(lambda: site.all("#after .bar"))[0].text


def test_pins_opset_precision_and_target(site, shop):
    shop.save(conv_bn())
    site.drop(shop.folder / "in.onnx")
    outcome(site)
    assert [label.text for label in site.all("#dimensions label")] == ["batch", "h", "w"]
    site.one("#dimensions input").send_keys("2")
    site.one("[name=input_shape]").send_keys("x: batch, 3, 5, 7")
    site.one("[name=target_opset]").send_keys("13")
    Select(site.one("[name=dtype]")).select_by_value("fp16")
    site.one("[name=keep_io_types]").click()
    Select(site.one("[name=target]")).select_by_visible_text("onnxruntime")
    site.one("#simplify").click()
    result = download_model(site, shop.folder)
    model, feed = onnx.load(result), {"x": reals(2, 3, 5, 7)}
    assert shapes(model.graph.input) == {"x": [2, 3, 5, 7]}
    assert model.opset_import[0].version == 13
    assert {weight.data_type for weight in model.graph.initializer} == {onnx.TensorProto.FLOAT16}
    assert_agree(outputs(shop.folder / "in.onnx", feed), outputs(result, feed), 1e-2)
    assert "onnxruntime" in Page(site.download(outcome(site)[0][-1], shop.folder)).data["verdict"]


@pytest.mark.parametrize("together", [True, False])
def test_a_data_file_comes_with_the_model_or_after_it(site, shop, together):
    model = parse("g (float[1,600] x) => (float[1,700] y) { t = Transpose(w) y = MatMul(x, t) }", w=reals(700, 600))
    source, data = shop.folder / "modèle (1).onnx", shop.folder / "poids été.bin"
    shop.save(model, source.name, save_as_external_data=True, location=data.name)
    if not together:
        site.drop(source)
        assert data.name in outcome(site)[1]
    site.drop(*([data, source] if together else [data]))
    result, x = download_model(site, shop.folder), reals(1, 600)
    assert operations(onnx.load(result)) == ["MatMul"]
    assert_agree([x @ reals(700, 600).T], outputs(result, {"x": x}))


def test_failures_name_their_cause_and_the_next_drop_works(site, shop):
    (shop.folder / "page.onnx").write_text("<!DOCTYPE html><html>Sign in</html>")
    shop.save(conv_bn())
    site.drop(shop.folder / "page.onnx")
    links, message = outcome(site)
    assert not links
    assert message.startswith("page.onnx: ")
    site.drop(shop.folder / "page.onnx", shop.folder / "in.onnx")
    assert "one model at a time" in outcome(site)[1]
    site.one("#files").send_keys(str(shop.folder / "in.onnx"))
    assert outcome(site)[0]
    site.one("[name=input_shape]").send_keys("nothing:1,2", Keys.ENTER)
    links, message = outcome(site)
    assert not links
    assert "nothing" in message


def test_a_file_past_the_limit_is_refused(site, tmp_path):
    with open(tmp_path / "large.onnx", "wb") as file:
        file.truncate(1 << 31)
    site.drop(tmp_path / "large.onnx")
    assert "large.onnx has 2 GiB or more" in outcome(site)[1]


def test_a_model_can_be_dropped_on_the_view_of_another(site, shop):
    shop.save(conv_bn(), "first.onnx")
    shop.save(hostile_model(), "second.onnx")
    site.drop(shop.folder / "first.onnx")
    outcome(site)
    site.switch_to.frame(site.one("#view"))
    site.wait(lambda: site.all("canvas"))
    site.switch_to.default_content()
    site.drop(shop.folder / "second.onnx")
    assert outcome(site)[0][0].text == "Download second.folded.onnx"
    assert site.one("#dimensions label").text == "</script>"
    site.switch_to.frame(site.one("#view"))
    site.wait(lambda: HOSTILE in site.execute_script("return document.body.innerText"))
    assert not site.all("img")


def test_a_long_run_shows_progress_and_can_be_cancelled(site, shop):
    steps = " ".join(f"w{index + 1} = Sin(w{index})" for index in range(2000))
    model = parse(
        f"g (float[N] x) => (float[N] y) {{ {steps} y = Add(x, w2000) }}", w0=np.ones(1 << 18, np.float32).cumsum()
    )
    shop.save(model)
    site.drop(shop.folder / "in.onnx")
    site.wait(lambda: site.one("#step").text == "optimizing…")
    site.one("#cancel").click()
    assert not site.one("#working").is_displayed()
    assert not site.all("#downloads a")
