/* Many pieces are often taken from one large tensor. To read or compute it anew for each would take quadratic time. */
#include "host_kernels/stages.h"

/* The three parts of a fused projection are not worth the memory. */
enum { LOADS_NOT_KEPT = 3, MAX_KEPT = 8 };

typedef struct Kept {
    Tensor *original, *loaded;
} Kept;

struct KeptInputs {
    Kept queue[MAX_KEPT];
    int first, count;
    int64_t bytes, most_bytes;
    bool loading; /* one that is to be kept, whose own inputs then need not be */
};

void keep_busy_inputs(Evaluator *evaluator, Arena *arena, int64_t most_bytes)
{
    evaluator->kept = NEW(arena, KeptInputs, 1);
    evaluator->kept->most_bytes = most_bytes;
}

static Kept *place(KeptInputs *kept, int index)
{
    return &kept->queue[(kept->first + index) % MAX_KEPT];
}

static int64_t bytes_of(const Tensor *tensor)
{
    return tensor->count * element_width(tensor->type);
}

static void forget_oldest(KeptInputs *kept)
{
    const Kept *oldest = place(kept, 0);
    kept->bytes -= bytes_of(oldest->original);
    tensor_release(oldest->original);
    tensor_release(oldest->loaded);
    kept->first = (kept->first + 1) % MAX_KEPT;
    kept->count--;
}

void forget_kept_inputs(const Evaluator *evaluator)
{
    while (evaluator->kept && evaluator->kept->count)
        forget_oldest(evaluator->kept);
}

static Tensor *load_and_keep(KeptInputs *kept, Arena *arena, const Tensor *input)
{
    while (kept->count == MAX_KEPT || (kept->count && kept->bytes + bytes_of(input) > kept->most_bytes))
        forget_oldest(kept);
    kept->loading = true;
    Tensor *loaded = tensor_load(arena, input);
    kept->loading = false;
    *place(kept, kept->count++) = (Kept){tensor_retain(input), tensor_retain(loaded)};
    kept->bytes += bytes_of(input);
    return loaded;
}

Tensor *load_input(const Evaluator *evaluator, Arena *arena, const Tensor *input)
{
    KeptInputs *kept = evaluator->kept;
    if (input->data || !kept)
        return tensor_load(arena, input);
    for (int i = 0; i < kept->count; i++)
        if (place(kept, i)->original->buffer == input->buffer)
            return tensor_view(arena, place(kept, i)->loaded, tensor_dims(input));
    if (input->buffer->loads < LOADS_NOT_KEPT) {
        input->buffer->loads++;
        return tensor_load(arena, input);
    }
    return kept->loading ? tensor_load(arena, input) : load_and_keep(kept, arena, input);
}
