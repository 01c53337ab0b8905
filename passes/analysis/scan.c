/* Inference and evaluation of Scan and SequenceMap. */
#include "passes/analysis/loops.h"

typedef struct Scan {
    Body body;
    int states, inputs, outputs;
    Ints input_axes, output_axes, input_reversed, output_reversed;
} Scan;

static int64_t entry(Ints list, int index)
{
    return index < list.count ? list.at[index] : 0;
}

static Tensor *slice_at(Call *call, const Tensor *whole, int64_t axis, int64_t index)
{
    return APPLY(call, OP_GATHER, ATTRIBUTES(int_attribute("axis", axis)), whole,
                 tensor_of_ints(call->arena, TYPE_INT64, NO_INTS, &index));
}

static Tensor *stack_along(Call *call, Slices slices, int64_t given_axis)
{
    Tensor *stacked = stack_slices(call, slices);
    int axis;
    if (!stacked || !checked_axis(call, given_axis, stacked->rank, &axis))
        return NULL;
    int64_t *order = NEW(call->arena, int64_t, stacked->rank);
    for (int i = 0; i < stacked->rank; i++)
        order[i] = i == axis ? 0 : i + (i < axis);
    return APPLY(call, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", (Ints){order, stacked->rank})), stacked);
}

/* `x` holds the states, then the scanned inputs; `y` gets the states, then the scanned outputs. */
static bool run_scan(Call *call, Scan *scan, const Tensor *const *x, int64_t length, const Tensor **y)
{
    Slices *slices = NEW(call->arena, Slices, scan->outputs);
    for (int i = 0; i < scan->states; i++)
        scan->body.inputs[i] = fact_of_tensor(call->arena, x[i]);
    for (int64_t trip = 0; trip < length; trip++) {
        for (int i = 0; i < scan->inputs; i++) {
            int64_t index = entry(scan->input_reversed, i) ? length - 1 - trip : trip;
            const Tensor *slice = slice_at(call, x[scan->states + i], entry(scan->input_axes, i), index);
            if (!slice)
                return false;
            scan->body.inputs[scan->states + i] = fact_of_tensor(call->arena, slice);
        }
        const Fact *outputs = body_run(&scan->body);
        if (!outputs)
            return false;
        for (int i = 0; i < scan->outputs; i++)
            VEC_PUSH(call->arena, &slices[i], outputs[scan->states + i].constant);
    }
    for (int i = 0; i < scan->states; i++)
        if (!(y[i] = scan->body.inputs[i].constant))
            return false;
    for (int i = 0; i < scan->outputs; i++) {
        for (size_t j = 0; entry(scan->output_reversed, i) && j < slices[i].count / 2; j++) {
            const Tensor *swapped = slices[i].at[j];
            slices[i].at[j] = slices[i].at[slices[i].count - 1 - j];
            slices[i].at[slices[i].count - 1 - j] = swapped;
        }
        if (!(y[scan->states + i] = stack_along(call, slices[i], entry(scan->output_axes, i))))
            return false;
    }
    return true;
}

/* Version 8 has a batch axis before everything else. */
static bool run_batches(Call *call, Scan *scan, const Tensor *const *x, const Tensor **y)
{
    int count = scan->states + scan->inputs;
    const Tensor *first = x[scan->states];
    for (int i = 0; i < count; i++)
        if (x[i]->rank < 1 + (i >= scan->states) || first->rank < 2 || x[i]->dims[0] != first->dims[0] ||
            first->count == 0 || (i >= scan->states && x[i]->dims[1] != first->dims[1]))
            return false;
    const Tensor **one = NEW(call->arena, const Tensor *, count);
    Slices *results = NEW(call->arena, Slices, call->output_count);
    for (int64_t batch = 0; batch < first->dims[0]; batch++) {
        for (int i = 0; i < count; i++)
            one[i] = slice_at(call, x[i], 0, batch);
        if (call->reason.kind || !run_scan(call, scan, one, first->dims[1], y))
            return false;
        for (int i = 0; i < call->output_count; i++)
            VEC_PUSH(call->arena, &results[i], y[i]);
    }
    for (int i = 0; i < call->output_count; i++)
        y[i] = stack_slices(call, results[i]);
    return !call->reason.kind;
}

/* True if it gave the outputs. */
static bool fold_scan(Call *call, Scan *scan, Dim length)
{
    bool batched = call->version == 8;
    const Tensor **x = NEW(call->arena, const Tensor *, call->input_count);
    const Tensor **y = NEW(call->arena, const Tensor *, call->output_count);
    for (int i = batched; i < call->input_count; i++)
        if (!(x[i] = call->in[i]->constant))
            return false;
    if (batched ? call->in[0] || !run_batches(call, scan, x + 1, y)
                : length.offset < 1 || !run_scan(call, scan, x, length.offset, y))
        return false;
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = fact_of_tensor(call->arena, y[i]);
    return true;
}

static Fact without_axis(Arena *arena, const Fact *whole, int64_t given_axis)
{
    int axis;
    if (!fact_has_rank(whole) || !normalize_axis(given_axis, whole->rank, &axis))
        return fact_of_type(whole->type);
    Fact slice = fact_of_rank(arena, whole->type, whole->rank - 1);
    for (int i = 0; i < slice.rank; i++)
        slice.dims[i] = whole->dims[i + (i >= axis)];
    return slice;
}

bool infer_scan(Call *call)
{
    Attributes attributes = call->attributes;
    bool batched = call->version == 8;
    int count = call->input_count - batched;
    int64_t inputs = attr_int(attributes, "num_scan_inputs", 0);
    if (inputs < 1 || inputs > count)
        return invalid(call, "num_scan_inputs is out of range");
    Scan scan = {.states = count - (int)inputs,
                 .inputs = (int)inputs,
                 .outputs = call->output_count - count + (int)inputs,
                 attr_ints(attributes, "scan_input_axes"),
                 attr_ints(attributes, "scan_output_axes"),
                 attr_ints(attributes, batched ? "directions" : "scan_input_directions"),
                 attr_ints(attributes, "scan_output_directions")};
    if (!body_of(call, count, call->output_count, 0, scan.states, &scan.body))
        return false;
    Dim length = dim_unknown();
    for (int i = 0; !batched && i < scan.inputs; i++)
        if (!unify(call, &length, fact_dim(call->in[scan.states + i], entry(scan.input_axes, i))))
            return false;
    if (fold_scan(call, &scan, length) || batched)
        return !call->is_invalid;
    for (int i = 0; i < count; i++)
        scan.body.inputs[i] = i < scan.states
                                  ? *call->in[i]
                                  : without_axis(call->arena, call->in[i], entry(scan.input_axes, i - scan.states));
    const Fact *outputs = body_assume(&scan.body);
    for (int i = 0; i < call->output_count; i++) {
        int64_t axis = i < scan.states ? 0 : entry(scan.output_axes, i - scan.states);
        if (i < scan.states)
            call->out[i] = scan.body.inputs[i];
        else if (dim_at_most(dim_of(1), length) && axis >= -INT32_MAX && axis <= INT32_MAX)
            call->out[i] = with_new_axis(call->arena, &outputs[i], (int)axis, length);
        else
            call->out[i] = fact_of_type(outputs[i].type);
    }
    return !call->is_invalid;
}

/* True if it gave the outputs. */
static bool fold_sequence_map(Call *call, Body *body)
{
    int length = call->in[0]->length;
    for (int i = 0; i < call->input_count; i++)
        if (length < 1 || !fact_is_known(call->in[i]) || (call->in[i]->element && call->in[i]->length != length))
            return false;
    Fact *items = NEW(call->arena, Fact, (int64_t)length * call->output_count);
    for (int trip = 0; trip < length; trip++) {
        for (int i = 0; i < call->input_count; i++)
            body->inputs[i] = call->in[i]->element ? call->in[i]->items[trip] : *call->in[i];
        const Fact *outputs = body_run(body);
        if (!outputs)
            return false;
        for (int i = 0; i < call->output_count; i++)
            items[(int64_t)i * length + trip] = outputs[i];
    }
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = fact_of_items(call->arena, FACT_SEQUENCE, fact_unknown(), items + (int64_t)i * length, length);
    return true;
}

bool infer_sequence_map(Call *call)
{
    Body body;
    if (!body_of(call, call->input_count, call->output_count, 0, 0, &body))
        return false;
    if (fold_sequence_map(call, &body))
        return true;
    for (int i = 0; i < call->input_count; i++)
        body.inputs[i] = call->in[i]->element ? *call->in[i]->element : *call->in[i];
    const Fact *outputs = body_assume(&body);
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = fact_of_container(call->arena, FACT_SEQUENCE, outputs[i]);
    return true;
}
