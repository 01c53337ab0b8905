#include "host_kernels/loops/quantized_product.h"

#include "host_kernels/loops/working.h"
#include "src/tensor/walk.h"

#include <math.h>

static bool parameter_fits(Call *call, const Tensor *parameter, const Tensor *x)
{
    bool fits = parameter->rank <= x->rank || parameter->count == 1;
    for (int back = 1; fits && back <= parameter->rank; back++) {
        int64_t length = parameter->dims[parameter->rank - back];
        fits = length == 1 || length == x->dims[x->rank - back];
    }
    return fits || decline(call, "a scale or zero point has the wrong shape");
}

const Tensor *without_zero_point(Call *call, const Tensor *x, const Tensor *zero)
{
    if (zero && !parameter_fits(call, zero, x))
        return NULL;
    Tensor *centred = tensor_new(call->arena, working_type(x->type), tensor_dims(x));
    convert_into(centred, x);
    scale_and_add(call->arena, 1, centred, -1, zero);
    return centred;
}

bool requantize(Call *call, const Tensor *sums, Requantization by, Tensor *y)
{
    const Tensor *parameters[] = {by.a_scale, by.b_scale, by.y_scale, by.y_zero};
    const double *values[COUNT_OF(parameters)];
    for (int i = 0; i < COUNT_OF(parameters); i++) {
        if (!parameter_fits(call, parameters[i], y))
            return false;
        values[i] = tensor_reals(call->arena, parameters[i]);
    }
    bool whole = is_integer(y->type);
    double highest = whole ? (double)integer_max(y->type) : real_max(y->type);
    double lowest = whole ? (double)integer_min(y->type) : -highest;
    Walk *walk = walk_broadcast(call->arena, tensor_dims(y), COUNT_OF(parameters), parameters);
    for (Row row = walk_rows(walk, 0, y->count, 0); walk_next(&row);) {
        for (int64_t i = 0; i < row.length; i++) {
            float p[COUNT_OF(parameters)];
            for (int j = 0; j < COUNT_OF(parameters); j++)
                p[j] = (float)values[j][row.offsets[j] + i * row.steps[j]];
            /* In float, as runtimes do: it decides which way a near tie goes. */
            float scaled = (float)tensor_real(sums, row.position + i) * (p[0] * p[1] / p[2]);
            if (isnan(scaled))
                return decline(call, "NaN cannot be quantized");
            double level = (double)(whole ? rintf(scaled) : scaled) + p[3];
            tensor_set_real(y, row.position + i, fmin(fmax(level, lowest), highest));
        }
    }
    return true;
}
