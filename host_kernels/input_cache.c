/* Many pieces are often taken from one large tensor. To read or compute it anew for each would take quadratic time. */
#include "host_kernels/stages.h"

/* The three parts of a fused projection are not worth the memory. */
enum { LOADS_NOT_CACHED = 3, MAX_CACHED = 8 };

typedef struct Cached {
    Tensor *original, *loaded;
} Cached;

struct InputCache {
    Cached queue[MAX_CACHED];
    int first, count;
    int64_t bytes, most_bytes;
    bool loading; /* one that is to be cached, whose own inputs then need not be */
};

void cache_busy_inputs(Evaluator *evaluator, Arena *arena, int64_t most_bytes)
{
    evaluator->cache = NEW(arena, InputCache, 1);
    evaluator->cache->most_bytes = most_bytes;
}

static Cached *place(InputCache *cache, int index)
{
    return &cache->queue[(cache->first + index) % MAX_CACHED];
}

static int64_t bytes_of(const Tensor *tensor)
{
    return tensor->count * element_width(tensor->type);
}

static void forget_oldest(InputCache *cache)
{
    const Cached *oldest = place(cache, 0);
    cache->bytes -= bytes_of(oldest->original);
    tensor_release(oldest->original);
    tensor_release(oldest->loaded);
    cache->first = (cache->first + 1) % MAX_CACHED;
    cache->count--;
}

void clear_input_cache(const Evaluator *evaluator)
{
    while (evaluator->cache && evaluator->cache->count)
        forget_oldest(evaluator->cache);
}

static Tensor *load_and_cache(InputCache *cache, Arena *arena, const Tensor *input)
{
    while (cache->count == MAX_CACHED || (cache->count && cache->bytes + bytes_of(input) > cache->most_bytes))
        forget_oldest(cache);
    cache->loading = true;
    Tensor *loaded = tensor_load(arena, input);
    cache->loading = false;
    *place(cache, cache->count++) = (Cached){tensor_retain(input), tensor_retain(loaded)};
    cache->bytes += bytes_of(input);
    return loaded;
}

Tensor *load_input(const Evaluator *evaluator, Arena *arena, const Tensor *input)
{
    InputCache *cache = evaluator->cache;
    if (input->data || !cache)
        return tensor_load(arena, input);
    for (int i = 0; i < cache->count; i++)
        if (place(cache, i)->original->buffer == input->buffer)
            return tensor_view(arena, place(cache, i)->loaded, tensor_dims(input));
    if (input->buffer->loads < LOADS_NOT_CACHED) {
        input->buffer->loads++;
        return tensor_load(arena, input);
    }
    return cache->loading ? tensor_load(arena, input) : load_and_cache(cache, arena, input);
}
