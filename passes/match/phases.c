#include "passes/match/phases.h"

#include "passes/match/slicing.h"

enum { MAX_STEP = 8, MAX_SLICES = 2 };

/* The tensor that one or two Slices take a phase of, and their bounds on it. */
static Value *sliced_image(Rewriter *rw, Value *part, SliceBounds **bounds)
{
    int rank = part->fact.rank;
    const Node *slice;
    *bounds = NULL;
    for (int i = 0; i < MAX_SLICES && (slice = producer_of(part, OP_SLICE)); i++) {
        SliceBounds *own;
        if (!slice_bounds(rw, slice, rank, &own))
            break;
        bool strides = false, fits = true;
        for (int axis = 0; axis < rank; axis++) {
            if (dim_at_most(fact_dim(&node_input(slice, 0)->fact, axis), dim_of(own[axis].end)))
                own[axis].end = INT64_MAX;
            if (takes_all(own[axis]) && *bounds)
                own[axis] = (*bounds)[axis];
            else if (!takes_all(own[axis]))
                strides = fits &= own[axis].end == INT64_MAX && own[axis].start >= 0 &&
                                  own[axis].start < own[axis].step && own[axis].step <= MAX_STEP &&
                                  (!*bounds || takes_all((*bounds)[axis]));
        }
        if (!strides)
            break;
        *bounds = own;
        part = node_input(slice, 0);
    }
    return *bounds ? part : NULL;
}

static bool find_axes(const SliceBounds *bounds, Phases *phases)
{
    int count = 0;
    for (int axis = 0; axis < phases->image->fact.rank; axis++) {
        if (bounds[axis].step == 1)
            continue;
        if (count == 2)
            return false;
        phases->axes[count] = axis;
        phases->steps[count++] = (int)bounds[axis].step;
    }
    return count == 2;
}

bool phases_of(Rewriter *rw, const Node *concat, Phases *phases)
{
    int joined;
    if (!concat || concat->kind != OP_CONCAT || concat->input_count > MAX_STEP * MAX_STEP ||
        !axis_of(concat, 1, &joined))
        return false;
    Phase *parts = NEW(rw->arena, Phase, concat->input_count);
    bool seen[MAX_STEP][MAX_STEP] = {0};
    for (int i = 0; i < concat->input_count; i++) {
        SliceBounds *bounds;
        Value *part = node_input(concat, i);
        Phases own = {part->fact.rank > 2 ? sliced_image(rw, part, &bounds) : NULL, .parts = parts};
        if (!own.image || own.image->fact.rank != part->fact.rank || !find_axes(bounds, &own))
            return false;
        *phases = i == 0 ? own : *phases;
        for (int j = 0; j < 2; j++)
            if (own.axes[j] != phases->axes[j] || own.steps[j] != phases->steps[j] || own.axes[j] == joined)
                return false;
        parts[i] = (Phase){(int)bounds[own.axes[0]].start, (int)bounds[own.axes[1]].start};
        if (own.image != phases->image || seen[parts[i].row][parts[i].column])
            return false;
        seen[parts[i].row][parts[i].column] = true;
    }
    return concat->input_count == phases->steps[0] * phases->steps[1];
}
