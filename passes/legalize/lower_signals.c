#include "passes/legalize/lowering.h"

#define WINDOW_ANGLE \
    "n = cast(size, INT64); angle = cast(range(0, n), FLOAT) * (2 * PI) / cast(periodic ? n : n - 1, FLOAT);"

/* clang-format off */
const Lowering signal_lowerings[] = {
    {OP_HANN_WINDOW, WINDOW_ANGLE "0.5 - Cos(angle) * 0.5"},
    {OP_HAMMING_WINDOW, WINDOW_ANGLE "25.0 / 46 - Cos(angle) * (21.0 / 46)"},
    {OP_BLACKMAN_WINDOW, WINDOW_ANGLE "0.42 - Cos(angle) * 0.5 + Cos(angle * 2) * 0.08"},
    {0},
};
/* clang-format on */
