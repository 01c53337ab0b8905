#include "host_kernels/loops/targets.h"

#include "src/tensor/walk.h"

#include <inttypes.h>

bool checked_index(Call *call, int64_t index, int64_t length, int64_t *normal)
{
    if (index < -length || index >= length) {
        decline(call, "index %" PRId64 " is out of range for length %" PRId64, index, length);
        return false;
    }
    *normal = index < 0 ? index + length : index;
    return true;
}

bool check_element_indices(Call *call, Fact *indices)
{
    const Fact *data = call->in[0];
    if (!fact_has_rank(data))
        return true;
    int axis;
    if (!require_rank(call, 1, data->rank, data->rank) ||
        !checked_axis(call, attr_int(call->attributes, "axis", 0), data->rank, &axis))
        return false;
    if (!fact_has_rank(indices))
        *indices = fact_of_rank(call->arena, indices->type, data->rank);
    for (int i = 0; i < data->rank; i++)
        if (i != axis && dim_less(data->dims[i], indices->dims[i]) == ANSWER_YES)
            return decline(call, "the indices are longer than the data along axis %d", i);
    return true;
}

bool element_targets(Call *call, Targets *targets)
{
    const Tensor *data = call->x[0];
    const Tensor *indices = call->x[1];
    int axis = attribute_axis(call, 0, data->rank);
    int64_t *slices = allocate_scratch(call, indices->count, sizeof *slices);
    if (!slices)
        return false;
    load_ints(indices->type, indices->data, 1, indices->count, slices);
    int64_t *strides = dense_strides(call->arena, tensor_dims(data));
    int64_t axis_stride = strides[axis];
    strides[axis] = 0;
    const Walk *walk = walk_new(call->arena, tensor_dims(indices), 1, (const int64_t *[]){strides});
    for (Row row = walk_rows(walk, 0, indices->count, 0); walk_next(&row);) {
        for (int64_t i = 0; i < row.length; i++) {
            int64_t *slice = &slices[row.position + i];
            if (!checked_index(call, *slice, data->dims[axis], slice))
                return false;
            *slice = row.offsets[0] + i * row.steps[0] + *slice * axis_stride;
        }
    }
    *targets = (Targets){slices, indices->count, 1};
    return true;
}

bool selected_by_tuples(Call *call, Fact *selected)
{
    const Fact *data = call->in[0];
    const Fact *indices = call->in[1];
    *selected = fact_of_type(data->type);
    if (!require_rank(call, 0, 1, INT32_MAX) || !require_rank(call, 1, 1, INT32_MAX))
        return false;
    Dim tuple = fact_dim(indices, -1);
    if (!fact_has_rank(data) || !dim_is_constant(tuple))
        return true;
    int64_t batch = attr_int(call->attributes, "batch_dims", 0);
    if (batch < 0 || batch >= min_int(data->rank, indices->rank) || tuple.offset > data->rank - batch)
        return invalid(call, "the indices do not fit data of rank %d", data->rank);
    int leading = indices->rank - 1;
    int indexed = (int)(batch + tuple.offset);
    Fact shape = fact_of_rank(call->arena, data->type, leading + data->rank - indexed);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i < leading ? indices->dims[i] : data->dims[indexed + i - leading];
    for (int i = 0; i < batch; i++)
        if (dim_equal(shape.dims[i], data->dims[i]) == ANSWER_NO)
            return decline(call, "the batch dimensions differ");
    *selected = shape;
    return true;
}

bool tuple_targets(Call *call, Targets *targets)
{
    const Tensor *data = call->x[0];
    const Tensor *indices = call->x[1];
    int batch = (int)attr_int(call->attributes, "batch_dims", 0);
    int tuple = (int)indices->dims[indices->rank - 1];
    int64_t count = tensor_span(indices, 0, indices->rank - 1);
    int64_t per_batch = tensor_span(indices, batch, indices->rank - 1);
    int64_t *slices = allocate_scratch(call, count, sizeof *slices);
    if (!slices)
        return false;
    for (int64_t i = 0; i < count; i++) {
        slices[i] = i / per_batch;
        for (int k = 0; k < tuple; k++) {
            int64_t index;
            if (!checked_index(call, tensor_int(indices, i * tuple + k), data->dims[batch + k], &index))
                return false;
            slices[i] = slices[i] * data->dims[batch + k] + index;
        }
    }
    *targets = (Targets){slices, count, tensor_span(data, batch + tuple, data->rank)};
    return true;
}
