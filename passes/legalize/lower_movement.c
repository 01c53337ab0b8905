/* Operators that move, pick or make elements. */
#include "passes/legalize/lowering.h"

#define IMAGE "b = blocksize; n = dim(input, 0); c = dim(input, 1); h = dim(input, 2); w = dim(input, 3);"

#define FOR_EACH_PADDED_AXIS                                              \
    "over = otherwise(axes, range(0, rank(data))); count = dim(over, 0);" \
    "for i < count { a = forward(data, over[i]); before = pads[i]; after = pads[i + count]; size = dim(data, a);"
#define FILLED(length) "Expand(fill, [Shape(data, end=a), Max(" length ", 0), Shape(data, start=a + 1)])"

/* Binds `shape` to the input's dimensions, with the 1s of a Squeeze left out or those of an Unsqueeze put in. */
static bool bind_output_shape(Form *form)
{
    const Fact *in = &form_input(form, 0)->fact, *out = &form->node->outputs[0]->fact;
    if (!fact_has_rank(in) || !fact_has_rank(out))
        return give_up(form, "its axes or the rank of its input are not known");
    Terms dims = {0};
    for (int i = 0, from = 0; i < out->rank; i++) {
        Term size = int_term(out->dims[i].offset);
        if (!dim_is_constant(out->dims[i])) {
            while (from < in->rank && !dim_same(in->dims[from], out->dims[i]))
                from++;
            if (from == in->rank)
                return give_up(form, "its axes are not constant");
            bind(form, "from", int_term(from));
            size = run_formula(form, "dim(data, from)");
        }
        VEC_PUSH(form->arena, &dims, size);
    }
    bind(form, "shape", join_terms(form, dims));
    return true;
}

static bool slice_parts(Form *form)
{
    if (!run_steps(form, "to = 0; part = (dim(input, axis) + (OUTPUTS - 1)) / OUTPUTS"))
        return false;
    for (int i = 0; i < form->node->output_count; i++) {
        bind(form, "i", int_term(i));
        form->results[i] = run_formula(form, "from = to; to = from + (given(split) ? split[i] : part);"
                                             "Slice(input, [from], [to], [axis])");
    }
    return true;
}

/* clang-format off */
const Lowering movement_lowerings[] = {
    {OP_IDENTITY, "input"},
    {OP_SHAPE, "require(start != 0 | given(end), NONE); Slice(Shape(data), [start], [otherwise(end, END)])"},
    {OP_SIZE, "dim(Reshape(data, [-1]), 0)"},
    /* With no elements, one 0 can be inferred, and the others come from expanding a 1. */
    {OP_RESHAPE, "require(allowzero, NONE); zero = shape == 0;"
                 "first = range(0, dim(shape, 0)) == ArgMax(cast(zero, FLOAT));"
                 "Expand(Reshape(data, Where(zero, Where(first, -1, 1), shape)), Where(zero, 0, 1))"},
    {OP_FLATTEN, "Reshape(input, [ReduceProd(Shape(input, end=axis)), ReduceProd(Shape(input, start=axis))], allowzero=1)"},
    {OP_SQUEEZE, "Reshape(data, shape, allowzero=1)", .prepare = bind_output_shape},
    {OP_UNSQUEEZE, "Reshape(data, shape, allowzero=1)", .prepare = bind_output_shape},
    /* Axes that are known only at run time. */
    {OP_SQUEEZE, "require(!empty(axes), 'runtimes disagree on an empty list of axes');"
                 "r = rank(data); gone = ScatterElements(repeat(0, r), axes, repeat(1, dim(axes, 0)));"
                 "Reshape(data, Compress(Shape(data), gone == 0), allowzero=1)"},
    {OP_UNSQUEEZE, "r = rank(data) + dim(axes, 0); old = ScatterElements(repeat(1, r), axes, repeat(0, dim(axes, 0)));"
                   "Reshape(data, [1, Shape(data)][CumSum(old, 0) * old], allowzero=1)"},
    {OP_SPLIT, .prepare = slice_parts},
    {OP_SLICE, "require(dim(starts, 0) == 1 & given(axes) & known(axes), 'it slices several axes');"
               "Gather(data, Slice(range(0, dim(data, axes[0])), starts, ends, like([0], starts), steps), axis=axes[0])"},
    {OP_EXPAND, "input * like(ConstantOfShape(shape, value=cast([1], FLOAT)), input)"},
    {OP_EXPAND, "extra = dim(shape, 0) - rank(input); x = extra > 0 ? Unsqueeze(input, range(0, extra)) : input;"
                "Tile(x, Where(Shape(x) == 1, [extra < 0 ? repeat(1, -extra) : NONE, shape], 1))"},
    {OP_CONSTANT_OF_SHAPE, "Expand(given(value) ? Reshape(value, []) : cast(0, FLOAT), input)"},
    {OP_TILE, "r = rank(input); pairs = Reshape(Transpose(Reshape(range(0, 2 * r), [2, r])), [-1]);"
              "spread = Expand(Unsqueeze(input, range(0, r) * 2), [repeats, repeat(1, r)][pairs]);"
              "Reshape(spread, Shape(input) * repeats, allowzero=1)"},
    /* The positions of the elements of a vector of ones. ONNX Runtime counts them in doubles. */
    {OP_RANGE, "span = cast(limit, DOUBLE) - cast(start, DOUBLE); count = Max(cast(Ceil(span / cast(delta, DOUBLE)), INT64), 0);"
               "steps = Reshape(NonZero(ConstantOfShape([count], value=cast([1], FLOAT))), [-1]);"
               "like(steps, start) * delta + start", IN_FLOAT},

    {OP_TRILU, "above = range(0, dim(input, -1)) - Unsqueeze(range(0, dim(input, -2)), [1]); edge = otherwise(k, 0);"
               "Where(upper ? above >= edge : above <= edge, input, 0)"},
    {OP_EYE_LIKE, "Unsqueeze(range(0, dim(input, 0)) + k, [1]) == range(0, dim(input, 1))"},
    {OP_ONE_HOT, "n = cast(Reshape(depth, []), INT64); at = Unsqueeze(cast(indices, INT64), [axis]);"
                 "hot = Where(at < 0, at + n, at) == along(range(0, n), axis, rank(indices) + 1);"
                 "values[cast(hot, INT64)]"},
    {OP_DEPTH_TO_SPACE,
     IMAGE "c = c / (b * b); blocks = Reshape(input, mode == 'DCR' ? [n, b, b, c, h, w] : [n, c, b, b, h, w], allowzero=1);"
     "blocks = Transpose(blocks, perm=mode == 'DCR' ? [0, 3, 4, 1, 5, 2] : [0, 1, 4, 2, 5, 3]);"
     "Reshape(blocks, [n, c, h * b, w * b], allowzero=1)"},
    {OP_SPACE_TO_DEPTH,
     IMAGE "blocks = Reshape(input, [n, c, h / b, b, w / b, b], allowzero=1);"
     "blocks = Transpose(blocks, perm=mode == 'DCR' ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4]);"
     "Reshape(blocks, [n, c * b * b, h / b, w / b], allowzero=1)"},
    {OP_CENTER_CROP_PAD,
     "over = otherwise(axes, range(0, rank(input_data))); have = Shape(input_data)[over]; want = cast(shape, INT64);"
     "from = Max(have - want, 0) / 2; missing = Max(want - have, 0);"
     "Pad(Slice(input_data, from, from + want, over), [missing / 2, missing - missing / 2], NONE, over)"},
    /* Each padded axis becomes a Gather of the positions that the mode repeats. */
    {OP_PAD,
     "require(mode != 'constant', NONE);" FOR_EACH_PADDED_AXIS
     "  first = Max(-before, 0); n = size - first - Max(-after, 0);"
     "  at = range(-before, size + after) - first; period = Max(2 * n - 2, 1);"
     "  at = mode == 'wrap' ? Mod(at, n) : mode == 'edge' ? Clip(at, 0, n - 1)"
     "     : Min(Mod(at, period), period - Mod(at, period));"
     "  data = surely(before == 0 & after == 0) ? data : Gather(data, at + first, axis=a)"
     "}; data"},
    /* It crops last, since one side may take away what the other adds. */
    {OP_PAD,
     "require(mode == 'constant', NONE); fill = given(constant_value) ? Reshape(constant_value, []) : like(0, data);"
     FOR_EACH_PADDED_AXIS
     "  data = surely(before <= 0) ? data : Concat(" FILLED("before") ", data, axis=a);"
     "  data = surely(after <= 0) ? data : Concat(data, " FILLED("after") ", axis=a);"
     "  first = Max(-before, 0);"
     "  data = surely(before >= 0 & after >= 0) ? data : Slice(data, [first], [first + size + before + after], [a])"
     "}; data"},
    {0},
};
/* clang-format on */
