/* TfIdfVectorizer. A token is known by its position in the pool, and an n-gram by the list of those. */
#include "host_kernels/loops/lookup.h"

enum { COUNTS, PRESENCE_WEIGHTED, COUNTS_WEIGHTED };

static int weighting_of(const Call *call)
{
    return attr_choice(call->attributes, "mode", CHOICES("TF", "IDF", "TFIDF"));
}

static bool infer_tf_idf(Call *call)
{
    const Fact *tokens = call->in[0];
    Ints columns = attr_ints(call->attributes, "ngram_indexes");
    int64_t last = -1;
    for (int i = 0; i < columns.count; i++)
        last = max_int(last, columns.at[i] < 0 ? INT64_MAX : columns.at[i]);
    int64_t shortest = attr_int(call->attributes, "min_gram_length", 0);
    if (last < 0 || last == INT64_MAX || weighting_of(call) < 0 || shortest < 1 ||
        attr_int(call->attributes, "max_gram_length", 0) < shortest ||
        attr_int(call->attributes, "max_skip_count", 0) < 0)
        return invalid(call, "its attributes are out of range");
    if (tokens->rank == 1)
        output_shape(call, 0, DIMS(dim_of(last + 1)));
    else if (tokens->rank == 2)
        output_shape(call, 0, DIMS(tokens->dims[0], dim_of(last + 1)));
    return tokens->rank == UNKNOWN_RANK || tokens->rank == 1 || tokens->rank == 2 ||
           decline(call, "its input must have one or two axes");
}

typedef struct Vocabulary {
    Lookup tokens;
    Lookup columns; /* of each n-gram */
    int longest;
} Vocabulary;

static bool read_vocabulary(Call *call, Vocabulary *vocabulary)
{
    const Tensor *pool = FIRST_ATTRIBUTE(call, call->x[0]->type == TYPE_STRING ? "pool_strings" : "pool_int64s");
    if (!pool)
        return decline(call, "it has no pool of its input's type");
    Ints starts = attr_ints(call->attributes, "ngram_counts");
    Ints columns = attr_ints(call->attributes, "ngram_indexes");
    *vocabulary = (Vocabulary){lookup_of_elements(call->arena, pool), lookup_new(call->arena), starts.count};
    int64_t *tokens = NEW(call->arena, int64_t, pool->count);
    for (int64_t i = 0; i < pool->count; i++)
        tokens[i] = lookup_element(&vocabulary->tokens, pool, i);
    int count = 0;
    for (int length = 1; length <= starts.count; length++) {
        int64_t first = starts.at[length - 1];
        int64_t end = length < starts.count ? starts.at[length] : pool->count;
        if (first < 0 || first > end || end > pool->count || (end - first) % length != 0 ||
            (end - first) / length > columns.count - count)
            return decline(call, "its lists do not fit its pool");
        for (int64_t at = first; at < end; at += length)
            lookup_add(&vocabulary->columns, key_of_ints((Ints){tokens + at, length}), columns.at[count++]);
    }
    return !vocabulary->columns.repeats || decline(call, "an n-gram is in the pool twice");
}

static bool count_ngrams(Call *call, const Vocabulary *vocabulary, const int64_t *tokens, int64_t count, float *counts)
{
    enum { STEPS_PER_LOOKUP = 16 };
    int64_t shortest = attr_int(call->attributes, "min_gram_length", 0);
    int64_t longest = min_int(attr_int(call->attributes, "max_gram_length", 0), vocabulary->longest);
    int64_t skips = longest > 1 ? min_int(attr_int(call->attributes, "max_skip_count", 0), count) : 0;
    if (!spend_work(call, ints_product(INTS(count, skips + 1, longest + 1, longest + STEPS_PER_LOOKUP))))
        return false;
    ArenaMark mark = arena_mark(call->arena);
    int64_t *ngram = NEW(call->arena, int64_t, min_int(longest, count));
    for (int64_t step = 1; step <= skips + 1; step++) {
        for (int64_t first = 0; first < count; first++) {
            int length = 0;
            for (int64_t at = first; at < count && length < longest && tokens[at] != NOT_FOUND; at += step) {
                ngram[length++] = tokens[at];
                int64_t column = lookup_find(&vocabulary->columns, key_of_ints((Ints){ngram, length}));
                if (column != NOT_FOUND && length >= shortest && (length > 1 || step == 1))
                    counts[column]++;
            }
        }
    }
    arena_rewind(call->arena, mark);
    return true;
}

static bool apply_weights(Call *call, Tensor *y)
{
    Ints columns = attr_ints(call->attributes, "ngram_indexes");
    Floats given = attr_floats(call->attributes, "weights");
    int64_t width = y->dims[y->rank - 1];
    if (given.count != 0 && given.count != columns.count)
        return decline(call, "it needs one weight for each n-gram");
    float *weights = NEW(call->arena, float, width);
    for (int i = 0; i < columns.count; i++) {
        int64_t column = columns.at[i];
        weights[column] = given.count ? given.at[i] : 1;
        if (given.count && (column >= given.count || given.at[column] != given.at[i]) &&
            disputed(call, "whether TfIdfVectorizer's weights follow the pool or the output"))
            return false;
    }
    float *counts = y->data;
    bool presence = weighting_of(call) == PRESENCE_WEIGHTED;
    for (int64_t i = 0; i < y->count; i++)
        if (counts[i] > 0)
            counts[i] = (presence ? 1 : counts[i]) * weights[i % width];
    return true;
}

static bool eval_tf_idf(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    Vocabulary vocabulary = {0};
    if (!read_vocabulary(call, &vocabulary))
        return false;
    int64_t length = x->dims[x->rank - 1];
    int64_t width = y->dims[y->rank - 1];
    int64_t *tokens = NEW(call->arena, int64_t, length);
    float *counts = y->data;
    for (int64_t i = 0; i < y->count; i++)
        counts[i] = 0;
    for (int64_t row = 0; row < y->count / width; row++) {
        for (int64_t i = 0; i < length; i++)
            tokens[i] = lookup_element(&vocabulary.tokens, x, row * length + i);
        if (!count_ngrams(call, &vocabulary, tokens, length, counts + row * width))
            return false;
    }
    return weighting_of(call) == COUNTS || apply_weights(call, y);
}

const Operator ngram_operators[] = {
    {OP_TF_IDF_VECTORIZER, 9, 0, infer_tf_idf, eval_tf_idf},
    {0},
};
