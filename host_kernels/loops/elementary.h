/* Where exp, sin and their like come from. SLEEF's give the same bits on every CPU, which the C library's do not. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_ELEMENTARY_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_ELEMENTARY_H

#include "config.h"

#include <math.h>

#ifdef HAVE_SLEEF
#include <sleef.h>

/* Each names a function. `error` is SLEEF's bound, in tenths of an ULP. */
#define DOUBLE_FUNCTION(name) Sleef_cinz_##name##d1_u10purec
#define FLOAT_FUNCTION(name, error) Sleef_cinz_##name##f1_##error##purec

/* sin(pi * x) and cos(pi * x), exact at every quarter turn. */
#define real_sinpi Sleef_cinz_sinpid1_u05purec
#define real_cospi Sleef_cinz_cospid1_u05purec

#else
#define DOUBLE_FUNCTION(name) name
#define FLOAT_FUNCTION(name, error) name##f

/* Of `x` half turns and `more` quarter turns. Whole quarters are taken off before pi, which is inexact, comes in. */
static inline double sine_of_turns(double x, int more)
{
    int quarters;
    double rest = M_PI * remquo(x, 0.5, &quarters);
    quarters += more;
    return (quarters & 2 ? -1 : 1) * (quarters & 1 ? cos(rest) : sin(rest));
}

#define real_sinpi(x) sine_of_turns(x, 0)
#define real_cospi(x) sine_of_turns(x, 1)
#endif

#endif
