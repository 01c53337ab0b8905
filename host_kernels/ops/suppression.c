/* NonMaxSuppression. Overlaps are worked out in float, as runtimes do: they decide which boxes stay. */
#include "host_kernels/loops/pattern.h"

#include <math.h>
#include <stdlib.h>

static bool infer_suppression(Call *call)
{
    Dim batch = dim_unknown(), boxes = dim_unknown();
    int64_t most = 0;
    bool none = !input_fact(call, 2) || (input_int(call, 2, &most) && most <= 0);
    output_shape(call, 0, DIMS(dim_unknown(), dim_of(3)));
    if (!MATCH(call, 0, &batch, &boxes, LENGTH(dim_of(4))) || !MATCH(call, 1, &batch, NULL, &boxes))
        return false;
    if (none || dim_is(fact_count(call->in[1]), 0))
        call->out[0].dims[0] = dim_of(0);
    call->out[0].nonnegative = true;
    return true;
}

typedef struct Candidate {
    float score;
    float low[2], high[2];
    int64_t index;
} Candidate;

static Candidate candidate_at(const float *boxes, int64_t index, float score, bool centred)
{
    const float *box = boxes + 4 * index;
    Candidate candidate = {.score = score, .index = index};
    for (int i = 0; i < 2; i++) {
        candidate.low[i] = centred ? box[i] - box[i + 2] / 2 : fminf(box[i], box[i + 2]);
        candidate.high[i] = centred ? box[i] + box[i + 2] / 2 : fmaxf(box[i], box[i + 2]);
    }
    return candidate;
}

static int best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->index > b->index) - (a->index < b->index);
}

static float area_of(const Candidate *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const Candidate *a, const Candidate *b, float threshold)
{
    float shared = 1;
    for (int i = 0; i < 2; i++)
        shared *= fmaxf(fminf(a->high[i], b->high[i]) - fmaxf(a->low[i], b->low[i]), 0);
    return shared > 0 && shared / (area_of(a) + area_of(b) - shared) > threshold;
}

/* Moves the boxes that survive to the front, best first, and counts them. -1 after declining. */
static int64_t suppress(Call *call, Candidate *boxes, int64_t count, int64_t most, float threshold)
{
    qsort(boxes, (size_t)count, sizeof *boxes, best_first);
    int64_t kept = 0;
    for (int64_t i = 0; i < count && kept < most; i++) {
        int64_t rival = 0;
        while (rival < kept && !overlaps(&boxes[i], &boxes[rival], threshold))
            rival++;
        if (!spend_work(call, 16 * rival))
            return -1;
        if (rival == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

static bool has_nan(const Tensor *floats)
{
    for (int64_t i = 0; i < floats->count; i++)
        if (isnan(((const float *)floats->data)[i]))
            return true;
    return false;
}

static bool eval_suppression(Call *call)
{
    const Tensor *boxes = call->x[0], *scores = call->x[1];
    int64_t most, centred = attr_int(call->attributes, "center_point_box", 0), count = boxes->dims[1];
    double threshold = 0, least = 0;
    if (!input_int(call, 2, &most) || (input_fact(call, 3) && !input_real(call, 3, &threshold)) ||
        (input_fact(call, 4) && !input_real(call, 4, &least)) || !(threshold >= 0 && threshold <= 1))
        return decline(call, "a limit is not one number in its range");
    if (has_nan(boxes) || has_nan(scores))
        return decline(call, "NaN has no place in the order");
    Candidate *candidates = allocate_scratch(call, count, sizeof *candidates);
    int64_t *rows = allocate_scratch(call, tensor_span(scores, 0, 2) * min_int(most, count), 3 * sizeof *rows);
    if (!candidates || !rows)
        return false;
    int64_t selected = 0;
    for (int64_t list = 0; list < tensor_span(scores, 0, 2); list++) {
        int64_t batch = list / scores->dims[1], eligible = 0;
        const float *score = tensor_at(scores, list * count);
        for (int64_t i = 0; i < count; i++)
            if (!input_fact(call, 4) || score[i] > least)
                candidates[eligible++] = candidate_at(tensor_at(boxes, batch * count * 4), i, score[i], centred);
        int64_t kept = suppress(call, candidates, eligible, most, (float)threshold);
        if (kept < 0)
            return false;
        for (int64_t i = 0; i < kept; i++, selected++) {
            rows[3 * selected] = batch;
            rows[3 * selected + 1] = list % scores->dims[1];
            rows[3 * selected + 2] = candidates[i].index;
        }
    }
    Tensor *y = allocate_output(call, 0, INTS(selected, 3));
    if (y)
        store_ints(y->type, y->data, 1, y->count, rows);
    return y != NULL;
}

const Operator suppression_operators[] = {
    {OP_NON_MAX_SUPPRESSION, 1, 0, infer_suppression, eval_suppression},
    {0},
};
