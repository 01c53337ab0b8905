/* Quantization in plain arithmetic, for the forms and types that an opset lacks. */
#include "passes/legalize/lowering.h"

/* Binds `scale` and `zero` in shapes that broadcast to x: from one per tensor, per axis or per block. */
#define SPREAD                                                                                   \
    "single = surely(Size($2) == 1) & !block_size; block = range(0, dim(x, axis)) / block_size;" \
    "scale = " SPREAD_ONE("$2") "; zero = !given($3) ? NONE : " SPREAD_ONE("$3") ";"
#define SPREAD_ONE(input)                                                                               \
    "single ? Reshape(" input ", []) : block_size ? Gather(" input ", block, axis=axis) : along(" input \
    ", axis, rank(x))"

/* The sums of products, in `sum`, as steps of the result. */
#define REQUANTIZE(scale)                                                                            \
    "Clip(Round(cast(sum, FLOAT) * (" scale " / cast(y_scale, FLOAT))) + cast(y_zero_point, FLOAT)," \
    "     lowest(type(OUT)), highest(type(OUT)))"
/* A vector has one number for each row of `a`. */
#define BY_ROW(input) "(given(" input ") & rank(" input ") == 1 ? Unsqueeze(" input ", [1]) : " input ")"
#define CENTRED_CONVOLUTION                                                                                        \
    "sum = Conv(cast(x, FLOAT) - cast(x_zero_point, FLOAT), cast(w, FLOAT) - along(cast(w_zero_point, FLOAT), 0, " \
    "rank(w)), ...);"

/* The quirk saturating-products: two products of an unsigned and a signed byte may not fit 16 bits. */
static bool cannot_saturate(Form *form)
{
    enum { LARGEST_SAFE_FACTOR = 64 };
    const Value *a = form_input(form, 0), *b = form_input(form, form->node->kind == OP_QLINEAR_CONV ? 3 : 1);
    return a->fact.type == b->fact.type || !has_quirk(form->rw->target, QUIRK_SATURATING_PRODUCTS) ||
           largest_magnitude(form->rw, a->fact.type == TYPE_INT8 ? a : b) <= LARGEST_SAFE_FACTOR ||
           give_up(form, "exact sums would differ from ONNX Runtime's on some CPUs; a target without the quirk "
                         "saturating-products gets them");
}

/* clang-format off */
const Lowering quantization_lowerings[] = {
    {OP_DEQUANTIZE_LINEAR,
     "require(!real(x), 'it reads 8-bit or 4-bit reals');" SPREAD
     "(cast(x, FLOAT) - (given(zero) & !surely(zero == 0) ? cast(zero, FLOAT) : NONE)) * cast(scale, FLOAT)"},
    {OP_QUANTIZE_LINEAR,
     "require(!real(OUT) & highest(type(OUT)) > 100, 'it gives reals, or fewer than 8 bits');" SPREAD
     "wide = precision ? precision : FLOAT; steps = cast(Round(cast(x, wide) / cast(scale, wide)), FLOAT);"
     "Clip(steps + cast(zero, FLOAT), lowest(type(OUT)), highest(type(OUT)))"},
    {OP_DYNAMIC_QUANTIZE_LINEAR,
     "low = Min(ReduceMin(x, keepdims=0), 0); high = Max(ReduceMax(x, keepdims=0), 0);"
     "y_scale = Where(high == low, 1, (high - low) / 255); y_zero_point = cast(Round(Clip(0 - low / y_scale, 0, 255)), UINT8);"
     "QuantizeLinear(x, y_scale, y_zero_point)"},

    {OP_MATMUL_INTEGER,
     "zero = surely(Size(a_zero_point) == 1) ? Reshape(a_zero_point, []) : " BY_ROW("a_zero_point") ";"
     "MatMul(cast(A, INT32) - cast(zero, INT32), cast(B, INT32) - cast(b_zero_point, INT32))", .prepare = cannot_saturate},
    {OP_QLINEAR_MATMUL,
     "require(!real(a) & !real(b) & !real(OUT), 'it works on 8-bit reals');"
     "sum = MatMulInteger(a, b, a_zero_point, b_zero_point);"
     "scale = surely(Size(a_scale) == 1) ? Reshape(a_scale, []) : " BY_ROW("a_scale") ";"
     REQUANTIZE("cast(scale, FLOAT) * cast(b_scale, FLOAT)")},
    /* Conv has no integers, and a float holds only so many products of 255 and 255 exactly. */
    {OP_CONV_INTEGER,
     "require(Size(w) / dim(w, 0) <= 258, 'its sums are too long to be exact in float');" CENTRED_CONVOLUTION "Round(sum)",
     .prepare = cannot_saturate},
    {OP_QLINEAR_CONV,
     CENTRED_CONVOLUTION "sum = sum + along(cast(B, FLOAT), 1, rank(x));" REQUANTIZE("along(x_scale * w_scale, 1, rank(x))"),
     .prepare = cannot_saturate},
    {0},
};
/* clang-format on */
