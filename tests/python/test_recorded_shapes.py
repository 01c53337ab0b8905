"""--record-shapes, and the names that inferred dimensions get."""

import numpy as np
import pytest
from command_support import parse, shapes
from support import assert_agree, run


def padded():
    return parse(
        """g (float[n,3] x) => (float[?,?] y, float[7] z) <int64[4] p = {0, 0, 1, 0}, float[rows,3] a, float[7] c>
        { a = Pad(x, p)  b = Relu(a)  y = Neg(b)  c = custom.Op(b)  z = custom.Op(c) }"""
    )


@pytest.mark.parametrize(
    ("flags", "inferred", "output"),
    [
        (["--record-shapes", "all"], {"a": ["n + 1", 3], "b": ["n + 1", 3]}, ["n + 1", 3]),
        (["--record-shapes", "fixed"], {"a": [None, 3], "b": [None, 3]}, [None, 3]),
        ([], {"a": [None, 3], "b": [None, 3]}, [None, 3]),
        (["--record-shapes", "None"], {}, [None, 3]),
    ],
)
def test_what_is_recorded(shop, flags, inferred, output):
    shop.save(padded())
    graph = shop.simplify(*flags).graph
    assert shapes(graph.value_info) == {**inferred, "c": [7]}, "what only the file knows always stays"
    assert shapes(graph.output)["y"] == output


def test_another_word_is_refused(shop):
    shop.save(padded())
    assert "one of all, fixed, none" in shop.fail(2, "--record-shapes", "some")


def test_a_formula_gives_way_to_an_input_of_that_name(shop):
    before = parse(
        """g (float[past] x, float["past + 1"] m) => (float[1] y) <int64[2] p = {0, 1}>
        { a = Pad(x, p)  s = ReduceSum(a)  b = Mul(m, s)  c = Softmax(b)  d = Mul(c, m)  y = ReduceSum(d) }"""
    )
    shop.save(before)
    after = shop.simplify("--record-shapes=all")
    recorded = shapes(after.graph.value_info)
    assert (recorded["a"], recorded["b"]) == ([None], ["past + 1"])
    feed = {"x": np.float32([1, 2]), "m": np.arange(6, dtype=np.float32)}
    assert_agree(run(before, feed), run(after, feed))
