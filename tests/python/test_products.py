import numpy as np
import pytest
from one_operator import check
from random_cases import check_random, inferred_shapes, integers, sometimes
from samples import BFLOAT16, REALS, check_declines, check_reference, check_values, sample

BYTES = [np.uint8, np.int8]


def product_shapes(rng):
    rows, depth, columns = (rng.choice([1, 2, 7, 19]) for _ in range(3))
    batch = integers(rng, 2, 2, 3)
    a, b = ([rng.choice([1, n]) for n in batch[rng.randint(0, 2) :]] for _ in range(2))
    return rng.choice([[depth], *[[*a, rows, depth]] * 3]), rng.choice([[depth], *[[*b, depth, columns]] * 3])


def test_matmul():
    def draw(rng):
        dtype = rng.choice([*REALS, np.int32, np.int64, np.uint32, np.uint64])
        return "MatMul", [sample(shape, dtype) for shape in product_shapes(rng)], {"opset": rng.choice([9, 13])}

    check_random(draw, 30)
    check("MatMul", [sample([2, 0]), sample([0, 3])], opset=13)
    check("MatMul", [sample([0, 2]), sample([2, 3])], opset=13)
    check("MatMul", [np.float32([[np.inf, 1], [np.nan, 1]]), np.float32([[0, 1], [1, 1]])], opset=13)
    check_reference("MatMul", [sample([3, 4], BFLOAT16), sample([4, 2], BFLOAT16)], opset=13)
    check_declines("MatMul", [sample([2, 3]), sample([2, 3])], opset=13)
    check_declines("MatMul", [sample([]), sample([1])], opset=13)
    assert inferred_shapes("MatMul", [sample([2, 3, 4]), sample([4, 5])], opset=13) == [["d0_0", "d0_1", 5]]


def test_a_product_large_enough_to_wait_for_the_writer():
    check("MatMul", [sample([400, 300]), sample([300, 270])], opset=13, dynamic=())


def test_gemm():
    def draw(rng):
        rows, depth, columns = integers(rng, 3, 1, 9)
        turn_a, turn_b, dtype = rng.randint(0, 1), rng.randint(0, 1), rng.choice(REALS)
        c = sample(rng.choice([[], [columns], [rows, 1], [rows, columns]]), dtype)
        inputs = [sample([rows, depth][:: 1 - 2 * turn_a], dtype), sample([depth, columns][:: 1 - 2 * turn_b], dtype)]
        factors = {"alpha": rng.choice([1.0, -0.5]), "beta": rng.choice([0.0, 1.0, 2.5])}
        return "Gemm", [*inputs, sometimes(rng, c)], {"opset": 13, "transA": turn_a, "transB": turn_b, **factors}

    check_random(draw, 20)
    check("Gemm", [sample([2, 0]), sample([0, 2]), sample([2])], opset=7, beta=2.0)
    check("Gemm", [sample([2, 1]), sample([1, 2]), np.float32([np.inf])], opset=13, beta=0.0)
    a, b, c = sample([2, 3], np.int64), sample([3, 2], np.int64), sample([2], np.int64)
    check_values("Gemm", [a, b, c], [3 * (a @ b) - c], opset=13, alpha=3.0, beta=-1.0)
    check_declines("Gemm", [a, b, c], opset=13, alpha=0.5)
    check_declines("Gemm", [sample([2, 3]), sample([3, 2]), sample([3])], opset=13)


def test_quantized_products():
    def draw(rng):
        shapes, dtype = product_shapes(rng), rng.choice(BYTES)
        # Halved, because ONNX Runtime's pairs of products saturate at 16 bits on some CPUs.
        a, b = sample(shapes[0], dtype), sample(shapes[1], dtype) // 2
        each = shapes[1][-1:] if len(shapes[1]) == 2 and len(shapes[0]) > 1 else []
        a_zero, b_zero = sample([], dtype), sample(each, dtype, 1) // 2
        if rng.random() < 0.5:
            return "MatMulInteger", [a, b, sometimes(rng, a_zero), sometimes(rng, b_zero)], {"opset": 10}
        b_scale = np.float32(abs(sample(each)) / 64 + 0.01)
        inputs = [a, np.float32(0.03), a_zero, b, b_scale, b_zero, np.float32(0.7), sample([], dtype, 2)]
        return "QLinearMatMul", inputs, {"opset": rng.choice([10, 21])}

    check_random(draw, 20, share=0.9)  # a result much wider than its operands is not stored
    a, b, rows = sample([3, 3], np.uint8), sample([3, 3], np.int8), sample([3], np.uint8)
    check_values("MatMulInteger", [a, b, rows], [(np.int32(a) - rows[:, None]) @ b], opset=10)
    check_declines("MatMulInteger", [a, b, rows[:2]], opset=10)


def test_grouped_matmul():
    x, w, bias, groups = sample([3, 4]), sample([2, 4, 5]), sample([2, 5]), np.int64([[0, 1], [1, 1], [1, 0]])
    expected = np.einsum("mk,mskn->msn", x, w[groups]) + bias[groups]
    check_values("GroupedMatMul", [x, w.swapaxes(1, 2), groups, bias], [expected], opset=29, transB=1)
    check_declines("GroupedMatMul", [x, w, -groups], opset=29)


EQUATIONS = ["ij,jk", "ii", "ii->i", "ij->", "bij, bjk -> bki", "i,j", "...ij,...jk->...ik", "i...,i", "ij,jk,kl->il"]


@pytest.mark.parametrize("equation", [*EQUATIONS, "iij,k->jk", "aB,aB->B", "Ba", ",i->i", "ij,kl->j"])
def test_einsum(equation):
    terms = equation.replace(" ", "").replace("...", "yz").split("->")[0].split(",")
    shapes = [[2 + ord(label) % 3 for label in term] for term in terms]
    inputs = [sample(shape, seed=i) for i, shape in enumerate(shapes)]
    if equation == "Ba":  # ONNX Runtime refuses capitals in an implicit output
        check_values("Einsum", inputs, [np.einsum(equation, *inputs)], opset=12, equation=equation)
    else:
        check("Einsum", inputs, opset=12, equation=equation)
    wrapping = [sample(shape, np.int16) for shape in shapes]
    check_values("Einsum", wrapping, [np.einsum(equation, *wrapping)], opset=12, equation=equation)


def test_einsum_corners():
    check("Einsum", [sample([1, 2, 3]), sample([4, 3])], opset=12, equation="...ij,...j->...i", dynamic=(0, 1))
    check("Einsum", [sample([2, 0]), sample([0, 3])], opset=12, equation="ij,jk")
    for equation in ["i", "ijk", "ii", "ij->k", "ij->ii", "ij,jk", "i.j", "......", "ij-", "i1"]:
        check_declines("Einsum", [sample([2, 3])], opset=12, equation=equation)


def test_det():
    check("Det", [sample([2, 5, 5])], opset=11)
    check("Det", [np.float32([[0, 1, 2], [0, 2, 4], [3, 1, 1]])], opset=22)
    check_values("Det", [sample([2, 0, 0], np.float64)], [np.ones(2)], opset=22)
    check_declines("Det", [sample([2, 3])], opset=22)
