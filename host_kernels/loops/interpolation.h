/* How much a sample weighs at a distance from the point that is wanted. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_INTERPOLATION_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_INTERPOLATION_H

#include <math.h>

/* A mode's number is also how far its samples reach. */
typedef enum Interpolation { NEAREST, LINEAR, CUBIC } Interpolation;

/* The cubic is Keys's, with coefficient `a`. */
static inline double sample_weight(Interpolation mode, double a, double distance)
{
    double d = fabs(distance);
    if (mode == LINEAR)
        return fmax(1 - d, 0);
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

#endif
