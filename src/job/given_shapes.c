/* Shapes and the names of dimensions, as users type them. */
#include "src/job/given.h"

#include "src/base/checked.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_EXPRESSION = 256 };

/* "1x3x224x224" and "Nx3x224x224" get commas. A lone name such as "max2" does not. */
static Names split_dims(Arena *arena, const char *text)
{
    Names words = split_text(arena, text, "[](){}'\", ");
    if (words.count != 1)
        return words;
    char *word = arena_format(arena, "%s", words.at[0]);
    int crosses = 0;
    for (char *at = word + 1; *at; at++) {
        if (strchr("xX*", *at) && at[1] && (isdigit((unsigned char)at[-1]) || strchr("0123456789-?", at[1]))) {
            crosses += 1 + (isdigit((unsigned char)at[-1]) != 0);
            *at = ',';
        }
    }
    return crosses > 1 ? split_text(arena, word, ",") : words;
}

static bool means_open(const char *word)
{
    return strcmp(word, "-1") == 0 || strcmp(word, "?") == 0 || strcmp(word, "*") == 0 || strcasecmp(word, "None") == 0;
}

Fact parse_shape(const Job *job, const Value *input, const char *text)
{
    const Fact *old = &input->fact;
    if (old->kind != FACT_TENSOR)
        job_refuse(job, "the input %s is not a tensor of a known type, so it cannot be given a shape", input->name);
    Names words = split_dims(job->arena, text);
    Fact fact = fact_of_rank(job->arena, old->type, (int)words.count);
    for (int axis = 0; axis < fact.rank; axis++) {
        const char *word = words.at[axis];
        int64_t size;
        if (parse_count(word, &size))
            fact.dims[axis] = dim_of(size);
        else if (means_open(word))
            fact.dims[axis] = dim_name(job->arena, fact_dim(old, axis)) ? old->dims[axis] : dim_unknown();
        else if (!strchr("0123456789+-.", *word))
            fact.dims[axis] = dim_named(job->model->dims, arena_format(job->model->arena, "%s", word));
        else
            job_refuse(job, "\"%s\" in the shape of %s is not a size, a name or -1", word, input->name);
    }
    if (fact_has_rank(old) && fact.rank != old->rank)
        job_refuse(job, "the input %s is %s, but \"%s\" has %s", input->name, shape_text(job->arena, &input->fact),
                   text, counted(job->arena, fact.rank, "dimension"));
    return fact;
}

void require_fit(const Job *job, const Value *input, Ints dims, const char *origin)
{
    const Fact *fact = &input->fact;
    bool fits = !fact_has_rank(fact) || fact->rank == dims.count;
    Fact given = fact_of_rank(job->arena, fact->type, dims.count);
    for (int axis = 0; axis < dims.count; axis++) {
        given.dims[axis] = dim_of(dims.at[axis]);
        fits &= !dim_is_constant(fact_dim(fact, axis)) || dim_is(fact_dim(fact, axis), dims.at[axis]);
    }
    if (!fits)
        job_refuse(job, "the input %s is %s, but %s gives %s", input->name, shape_text(job->arena, &input->fact),
                   origin, fact_text(job->arena, &given));
}

static bool size_of_word(const Table *sizes, const char *word, int64_t *size)
{
    const int64_t *found = names_get(sizes, word);
    if (found)
        *size = *found;
    return found || parse_count(word, size);
}

bool size_of_name(Arena *arena, const Table *sizes, const char *name, int64_t *size)
{
    if (names_get(sizes, name))
        return size_of_word(sizes, name, size);
    if (!strpbrk(name, "+-*") || strlen(name) > LONGEST_EXPRESSION)
        return false;
    *size = 0;
    for (const char *term = name; *term;) {
        int64_t product = *term == '-' ? -1 : 1, factor;
        term += *term == '-' || *term == '+';
        size_t length = strcspn(term, "+-");
        const char *text = arena_text(arena, term, length);
        Names factors = split_text(arena, text, "* ");
        for (size_t i = 0; i < factors.count; i++)
            if (!size_of_word(sizes, factors.at[i], &factor) || !checked_mul(product, factor, &product))
                return false;
        if (!factors.count || strstr(text, "**") || !checked_add(*size, product, size))
            return false;
        term += length;
    }
    return *size >= 0;
}
