/* Joining, splitting and normalising strings. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/lookup.h"
#include "src/os/system.h"

#include <string.h>

static int64_t total_size(const Tensor *strings)
{
    int64_t size = 0;
    for (int64_t i = 0; i < strings->count; i++)
        size = saturating_add(size, (int64_t)((const String *)strings->data)[i].size);
    return size;
}

/* Room for the bytes of new elements. NULL after declining. */
static char *lasting_text(Call *call, int64_t size)
{
    const char *blank = spend_work(call, size) ? allocate_scratch(call, size, 1) : NULL;
    return blank ? (char *)tensor_string(call->arena->env, blank, (size_t)size).data : NULL;
}

static char *append(char *end, String text)
{
    if (text.size > 0)
        memcpy(end, text.data, text.size);
    return end + text.size;
}

static bool eval_string_concat(Call *call)
{
    Tensor *y = call->y[0];
    int64_t size = 0;
    for (int i = 0; i < 2; i++)
        size = saturating_add(size, saturating_mul(total_size(call->x[i]), y->count / call->x[i]->count));
    char *text = lasting_text(call, size);
    if (!text)
        return false;
    const String *left = call->x[0]->data;
    const String *right = call->x[1]->data;
    const Walk *walk = walk_broadcast(call->arena, tensor_dims(y), 2, call->x);
    for (Row row = walk_rows(walk, 0, y->count, 0); walk_next(&row);) {
        for (int64_t i = 0; i < row.length; i++) {
            String a = left[row.offsets[0] + i * row.steps[0]];
            String b = right[row.offsets[1] + i * row.steps[1]];
            ((String *)y->data)[row.position + i] = (String){text, a.size + b.size};
            text = append(append(text, a), b);
        }
    }
    return true;
}

static bool infer_string_split(Call *call)
{
    const Fact *text = call->in[0];
    if (!fact_has_rank(text))
        return true;
    Dim *dims = output_rank(call, 0, text->rank + 1);
    for (int i = 0; i < text->rank; i++)
        dims[i] = text->dims[i];
    output_shape_like(call, 1, text);
    return attr_int(call->attributes, "maxsplit", 0) >= 0 || decline(call, "maxsplit is negative");
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static String string_from(String text, size_t first)
{
    return (String){text.data + first, text.size - first};
}

/* Each returns the number of pieces, and stores them unless `pieces` is NULL. */
static int64_t split_at_spaces(String text, int64_t most_splits, String *pieces)
{
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    int64_t count = 0;
    for (; text.size > 0; count++) {
        while (is_space(text.data[0]))
            text = string_from(text, 1);
        size_t size = 0;
        while (size < text.size && (count == most_splits || !is_space(text.data[size])))
            size++;
        if (pieces)
            pieces[count] = (String){text.data, size};
        text = string_from(text, size);
    }
    return count;
}

static int64_t split_at_delimiter(String text, String delimiter, int64_t most_splits, String *pieces)
{
    for (int64_t count = 0;; count++) {
        bool splits = count < most_splits && text.size > 0;
        const char *found = splits ? find_bytes(text.data, text.size, delimiter.data, delimiter.size) : NULL;
        size_t size = found ? (size_t)(found - text.data) : text.size;
        if (pieces)
            pieces[count] = (String){text.data, size};
        if (!found)
            return count + 1;
        text = string_from(text, size + delimiter.size);
    }
}

static int64_t split_string(const Call *call, String text, String *pieces)
{
    String delimiter = attr_string(call->attributes, "delimiter", "");
    int64_t most = attr_int(call->attributes, "maxsplit", INT64_MAX);
    return delimiter.size ? split_at_delimiter(text, delimiter, most, pieces) : split_at_spaces(text, most, pieces);
}

static bool splits_alike_everywhere(Call *call, String text)
{
    if (attr_string(call->attributes, "delimiter", "").size > 0)
        return text.size > 0 || !disputed(call, "StringSplit of an empty string at a delimiter");
    for (size_t i = 0; i < text.size; i++)
        if (is_space(text.data[i]) && text.data[i] != ' ')
            return !disputed(call, "StringSplit at whitespace other than spaces");
    return true;
}

static bool eval_string_split(Call *call)
{
    const Tensor *x = call->x[0];
    const String *texts = x->data;
    Tensor *counts = output_tensor(call, 1);
    if (!spend_work(call, total_size(x)))
        return false;
    int64_t widest = 0;
    for (int64_t i = 0; i < x->count; i++) {
        if (!splits_alike_everywhere(call, texts[i]))
            return false;
        int64_t count = split_string(call, texts[i], NULL);
        widest = max_int(widest, count);
        if (counts)
            tensor_set_int(counts, i, count);
    }
    int64_t *dims = NEW(call->arena, int64_t, x->rank + 1);
    for (int i = 0; i <= x->rank; i++)
        dims[i] = i < x->rank ? x->dims[i] : widest;
    Tensor *y = allocate_output(call, 0, (Ints){dims, x->rank + 1});
    if (!y)
        return false;
    fill_elements(y, 0, y->count, NULL);
    for (int64_t i = 0; i < x->count; i++)
        split_string(call, texts[i], tensor_at(y, i * widest));
    return true;
}

typedef enum CaseChange { KEEP_CASE, TO_LOWER, TO_UPPER } CaseChange;

static int case_change(const Call *call)
{
    return attr_choice(call->attributes, "case_change_action", CHOICES("NONE", "LOWER", "UPPER"));
}

static bool infer_string_normalizer(Call *call)
{
    const Fact *words = call->in[0];
    if (case_change(call) < 0)
        return invalid(call, "its case_change_action is not known");
    if (!require_rank(call, 0, 1, 2) || (words->rank == 2 && !unify(call, &(Dim){1, NULL}, words->dims[0])))
        return false;
    if (!fact_has_rank(words))
        return true;
    Dim *dims = output_rank(call, 0, words->rank);
    dims[0] = dim_of(1);
    bool keeps_all = attr_strings(call->attributes, "stopwords").count == 0;
    Dim count = fact_dim(words, -1);
    dims[words->rank - 1] = keeps_all && dim_at_most(dim_of(1), count) ? count : dim_unknown();
    return true;
}

/* A copy of the strings in another case, over `text`. NULL after declining where the locale would have a say. */
static const Tensor *recased(Call *call, const Tensor *strings, CaseChange change, char *text)
{
    if (!text)
        return NULL;
    if (attr_choice(call->attributes, "locale", CHOICES("", "C", "C.UTF-8", "en_US", "en_US.UTF-8", "en-US")) < 0) {
        decline(call, "its locale may have rules of its own for case");
        return NULL;
    }
    Tensor *result = tensor_new(call->arena, TYPE_STRING, tensor_dims(strings));
    char first = change == TO_LOWER ? 'A' : 'a';
    for (int64_t i = 0; i < strings->count; i++) {
        String word = ((const String *)strings->data)[i];
        ((String *)result->data)[i] = (String){text, word.size};
        for (size_t j = 0; j < word.size; j++) {
            char c = word.data[j];
            if ((unsigned char)c > 127) {
                decline(call, "the case of letters beyond ASCII depends on the locale");
                return NULL;
            }
            *text++ = (char)(c >= first && c <= first + ('z' - 'a') ? c ^ ('a' - 'A') : c);
        }
    }
    return result;
}

static const Tensor *comparable(Call *call, const Tensor *words)
{
    if (attr_int(call->attributes, "is_case_sensitive", 0))
        return words;
    return recased(call, words, TO_LOWER, allocate_scratch(call, total_size(words), 1));
}

/* NULL after declining. */
static const Tensor *without_stopwords(Call *call, const Tensor *words)
{
    const Tensor *stopwords = FIRST_ATTRIBUTE(call, "stopwords");
    if (!stopwords || stopwords->count == 0)
        return words;
    const Tensor *keys = comparable(call, stopwords);
    const Tensor *sought = keys ? comparable(call, words) : NULL;
    if (!sought)
        return NULL;
    Lookup stopped = lookup_of_elements(call->arena, keys);
    int64_t *picks = NEW(call->arena, int64_t, words->count);
    int64_t count = 0;
    for (int64_t i = 0; i < words->count; i++)
        if (lookup_element(&stopped, sought, i) == NOT_FOUND)
            picks[count++] = i;
    Tensor *kept = tensor_new(call->arena, TYPE_STRING, INTS(count));
    pick_slices(call->arena->env, kept, words, words->count, 1, picks, count);
    return kept;
}

static bool eval_string_normalizer(Call *call)
{
    const Tensor *x = call->x[0];
    if (x->count == 0)
        return decline(call, "the result for no words is not defined");
    const Tensor *words = spend_work(call, total_size(x)) ? without_stopwords(call, x) : NULL;
    if (words && case_change(call) != KEEP_CASE)
        words = recased(call, words, (CaseChange)case_change(call), lasting_text(call, total_size(words)));
    int64_t count = words ? max_int(words->count, 1) : 0;
    Tensor *y = words ? allocate_output(call, 0, x->rank == 1 ? INTS(count) : INTS(1, count)) : NULL;
    if (!y)
        return false;
    fill_elements(y, 0, 1, NULL);
    copy_elements(sizeof(String), y->data, 1, words->data, 1, words->count);
    return true;
}

const Operator string_operators[] = {
    {OP_STRING_CONCAT, 20, ELEMENTWISE, infer_broadcast, eval_string_concat},
    {OP_STRING_SPLIT, 20, 0, infer_string_split, eval_string_split},
    {OP_STRING_NORMALIZER, 10, 0, infer_string_normalizer, eval_string_normalizer},
    {0},
};
