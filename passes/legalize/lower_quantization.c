/* Quantization in plain arithmetic, for the forms and types that an opset lacks. */
#include "passes/legalize/lowering.h"

/* Binds `scale` and `zero` in shapes that broadcast to x: from one per tensor, per axis or per block. */
#define SPREAD                                                                                   \
    "single = surely(Size($2) == 1) & !block_size; block = range(0, dim(x, axis)) / block_size;" \
    "scale = " SPREAD_ONE("$2") "; zero = !given($3) ? NONE : " SPREAD_ONE("$3") ";"
#define SPREAD_ONE(input)                                                                               \
    "single ? Reshape(" input ", []) : block_size ? Gather(" input ", block, axis=axis) : along(" input \
    ", axis, rank(x))"

/* clang-format off */
const Lowering quantization_lowerings[] = {
    {OP_DEQUANTIZE_LINEAR,
     "require(!real(x), 'it reads 8-bit or 4-bit reals');" SPREAD
     "(cast(x, FLOAT) - (given(zero) & !surely(zero == 0) ? cast(zero, FLOAT) : NONE)) * cast(scale, FLOAT)"},
    {OP_QUANTIZE_LINEAR,
     "require(!real(OUT) & highest(type(OUT)) > 100, 'it gives reals, or fewer than 8 bits');" SPREAD
     "wide = precision ? precision : FLOAT; steps = cast(Round(cast(x, wide) / cast(scale, wide)), FLOAT);"
     "Clip(steps + cast(zero, FLOAT), lowest(type(OUT)), highest(type(OUT)))"},
    {0},
};
/* clang-format on */
