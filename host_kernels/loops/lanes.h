/* A vector of floats, in AVX2 or NEON. It may be used where HAVE_LANES is defined, above CPU_BASELINE.
 * Operators act on each lane. What they cannot say is in one header for each family, under the same names. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_LANES_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_LANES_H

#include "host_kernels/loops/elementary.h"

#include <stdint.h>

#define INLINED __attribute__((always_inline)) inline

#if defined(__x86_64__)
#define HAVE_LANES
#include "host_kernels/loops/lanes_avx2.h"
#elif defined(__aarch64__)
#define HAVE_LANES
#include "host_kernels/loops/lanes_neon.h"
#endif

#if defined(HAVE_LANES) && !defined(HAVE_SLEEF)
#define OF_LANES(name, error, x) each_lane(name##f, x)

SIMD static INLINED Lanes each_lane(float (*function)(float), Lanes x)
{
    for (int i = 0; i < LANES; i++)
        x[i] = function(x[i]);
    return x;
}
#endif

#endif
