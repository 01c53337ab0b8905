/* Names, shapes and values as users type them. */
#include "src/api/job.h"

#include "src/base/checked.h"
#include "src/tensor/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_NAMES_LISTED = 8, LONGEST_EXPRESSION = 256, MOST_FILLED_ELEMENTS = 1 << 28 };

void job_refuse(const Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(job->arena, format, arguments);
    va_end(arguments);
    env_fail(job->model->env, STATUS_BAD_ARGUMENT, "%s", message);
}

void job_refuse_name(const Job *job, const char *what, const char *name, Names candidates)
{
    const char *hint = suggest_names(job->arena, name, candidates);
    if (!*hint && candidates.count)
        hint = arena_format(job->arena, "; it has %s", join_names(job->arena, candidates, MOST_NAMES_LISTED));
    job_refuse(job, "the model has no %s \"%s\"%s", what, name, hint);
}

Names input_names(const Job *job)
{
    const Graph *graph = job->model->graph;
    Names names = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->record)
            VEC_PUSH(job->arena, &names, graph->inputs.at[i]->name);
    return names;
}

Value *input_named(const Job *job, const char *name)
{
    const Graph *graph = job->model->graph;
    for (size_t i = 0; name && i < graph->inputs.count; i++)
        if (strcmp(graph->inputs.at[i]->name, name) == 0)
            return graph->inputs.at[i];
    return NULL;
}

Value *require_input(const Job *job, const char *name)
{
    Names names = input_names(job);
    if (!name && names.count != 1)
        job_refuse(job, "name the input that is meant: the model has %s",
                   names.count ? join_names(job->arena, names, MOST_NAMES_LISTED) : "none");
    Value *input = input_named(job, name ? name : names.at[0]);
    if (!input)
        job_refuse_name(job, "input", name, names);
    return input;
}

static const char *trimmed(Arena *arena, const char *text, size_t length)
{
    for (; length && strchr(" ,", *text); length--)
        text++;
    while (length && strchr(" ,", text[length - 1]))
        length--;
    return arena_text(arena, text, length);
}

/* At the separator that leaves the longest known name, or else at the last one. */
static Assignment split_one(Arena *arena, const char *item, Names known)
{
    const char *split = NULL;
    bool found = false;
    for (const char *at = item; (at = strpbrk(at, ":=[")); at++) {
        bool is_known = names_contain(known, trimmed(arena, item, (size_t)(at - item)));
        split = is_known || (!found && *at != '[') ? at : split;
        found |= is_known;
    }
    const char *text = split ? split + (*split != '[') : item;
    return (Assignment){split ? trimmed(arena, item, (size_t)(split - item)) : NULL,
                        trimmed(arena, text, strlen(text))};
}

/* Where another "NAME:" or "NAME=" starts after a comma or a space; NULL if none does. */
static const char *next_assignment(Arena *arena, const char *item, Names known)
{
    const char *at = strpbrk(item, ":=");
    while (at && (at = strpbrk(at, ", "))) {
        at += strspn(at, ", ");
        size_t length = strcspn(at, ", ");
        if (strcspn(at, ":=") < length && !names_contain(known, arena_text(arena, item, (size_t)(at - item) + length)))
            return at;
    }
    return NULL;
}

Assignments split_assignments(Arena *arena, Names items, Names known)
{
    Assignments all = {0};
    for (size_t i = 0; i < items.count; i++) {
        for (const char *item = items.at[i], *next; item; item = next) {
            Assignment whole = split_one(arena, item, known);
            bool single = whole.name && names_contain(known, whole.name) && !strpbrk(whole.text, ":=");
            next = single ? NULL : next_assignment(arena, item, known);
            VEC_PUSH(arena, &all,
                     next ? split_one(arena, arena_text(arena, item, (size_t)(next - item)), known) : whole);
        }
    }
    return all;
}

/* "1x3x224x224" and "Nx3x224x224" get commas. A lone name such as "max2" does not. */
static Names split_dims(Arena *arena, const char *text)
{
    Names words = split_text(arena, text, "[](), ");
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

static const char *declared_text(const Job *job, const Value *input)
{
    return shape_text(job->arena, &input->fact);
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
        else if (strcmp(word, "-1") == 0 || strcmp(word, "?") == 0 || strcmp(word, "None") == 0)
            fact.dims[axis] = dim_name(job->arena, fact_dim(old, axis)) ? old->dims[axis] : dim_unknown();
        else if (!strchr("0123456789+-.", *word))
            fact.dims[axis] = dim_named(job->model->dims, arena_format(job->model->arena, "%s", word));
        else
            job_refuse(job, "\"%s\" in the shape of %s is not a size, a name or -1", word, input->name);
    }
    if (fact_has_rank(old) && fact.rank != old->rank)
        job_refuse(job, "the input %s is %s, but \"%s\" has %s", input->name, declared_text(job, input), text,
                   counted(job->arena, fact.rank, "dimension"));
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
        job_refuse(job, "the input %s is %s, but %s gives %s", input->name, declared_text(job, input), origin,
                   fact_text(job->arena, &given));
}

bool names_a_file(const char *text)
{
    const char *extension = strrchr(text, '.');
    return strchr(text, '/') ||
           (extension && isalpha((unsigned char)extension[1]) && isalpha((unsigned char)extension[2]));
}

static bool holds_integer(ElementType type, int64_t integer)
{
    return integer >= integer_min(type) && (integer < 0 || (uint64_t)integer <= integer_max(type));
}

/* Reals are rounded, as NumPy saves float64 unless told otherwise. An integer type must hold the number exactly. */
static bool store_number(Tensor *tensor, int64_t index, double real, const int64_t *integer)
{
    if (is_real(tensor->type)) {
        tensor_set_real(tensor, index, real);
        return !isfinite(real) || isfinite(tensor_real(tensor, index));
    }
    if (!integer && !(fabs(real) < 0x1p63 && real == floor(real)))
        return false;
    int64_t whole = integer ? *integer : (int64_t)real;
    tensor_set_int(tensor, index, whole);
    return holds_integer(tensor->type, whole);
}

static Tensor *tensor_from_file(const Job *job, const Value *input, const char *path)
{
    Tensor *read = read_npy(job->arena, path);
    Arena *lasting = job->model->env->lasting;
    if (!names_contain(job->handle->files, path))
        VEC_PUSH(lasting, &job->handle->files, arena_format(lasting, "%s", path));
    require_fit(job, input, tensor_dims(read), path);
    ElementType type = input->fact.type;
    if (read->type == type)
        return read;
    Tensor *tensor = tensor_new(job->arena, type, tensor_dims(read));
    bool fits = type != TYPE_STRING && read->type != TYPE_STRING;
    for (int64_t i = 0; fits && i < read->count; i++) {
        int64_t integer = is_signed(read->type) ? tensor_int(read, i) : 0;
        fits = store_number(tensor, i, tensor_real(read, i), is_signed(read->type) ? &integer : NULL);
    }
    if (!fits)
        job_refuse(job, "the input %s is %s, which cannot hold the %s values of %s", input->name, element_name(type),
                   element_name(read->type), path);
    return tensor;
}

static bool store_word(Tensor *tensor, int64_t index, const char *word)
{
    int64_t integer = strcasecmp(word, "true") == 0;
    if (integer || strcasecmp(word, "false") == 0)
        return store_number(tensor, index, (double)integer, &integer);
    char *end;
    errno = 0;
    integer = strtoll(word, &end, 10);
    if (!*end && !errno)
        return store_number(tensor, index, (double)integer, &integer);
    const char *rest;
    double real = leading_number(word, &rest);
    return !*rest && store_number(tensor, index, real, NULL);
}

/* The declared shape, where the count settles a sole open dimension. One value fills a fixed shape. */
static Ints shape_for_count(const Job *job, const Value *input, int64_t count)
{
    const Fact *fact = &input->fact;
    int rank = fact_has_rank(fact) ? fact->rank : count != 1;
    int64_t *dims = NEW(job->arena, int64_t, rank);
    int open_count = 0, open_axis = 0;
    for (int axis = 0; axis < rank; axis++) {
        bool open = !dim_is_constant(fact_dim(fact, axis));
        dims[axis] = open ? 1 : fact->dims[axis].offset;
        open_axis = open ? axis : open_axis;
        open_count += open;
    }
    if (open_count > 1)
        job_refuse(job, "the input %s is %s: pin its shape with --dim or --input-shape, or give a .npy file",
                   input->name, declared_text(job, input));
    Ints shape = {dims, rank};
    if (open_count && ints_product(shape))
        dims[open_axis] = count / ints_product(shape);
    if (ints_product(shape) != count && (count != 1 || open_count || ints_product(shape) > MOST_FILLED_ELEMENTS))
        job_refuse(job, "the input %s is %s, which does not take %s", input->name, declared_text(job, input),
                   counted(job->arena, count, "value"));
    return shape;
}

Tensor *parse_tensor(const Job *job, const Value *input, const char *text)
{
    ElementType type = input->fact.type;
    if (input->fact.kind != FACT_TENSOR || !type || element_info(type)->class == CLASS_COMPLEX)
        job_refuse(job, "the input %s is not a tensor of numbers or strings, so it cannot be given", input->name);
    const char *extension = strrchr(text, '.');
    if (type == TYPE_STRING ? extension && strcasecmp(extension, ".npy") == 0 : names_a_file(text))
        return tensor_from_file(job, input, text);
    Names words = type == TYPE_STRING ? (Names){&text, 1, 1} : split_text(job->arena, text, "[](), ");
    Tensor *tensor = tensor_new(job->arena, type, shape_for_count(job, input, (int64_t)words.count));
    for (int64_t i = 0; i < tensor->count; i++) {
        if (i >= (int64_t)words.count)
            memcpy(tensor_at(tensor, i), tensor->data, (size_t)element_width(type));
        else if (type == TYPE_STRING)
            *(String *)tensor->data = tensor_string(job->model->env, text, strlen(text));
        else if (!store_word(tensor, i, words.at[i]))
            job_refuse(job, "the input %s is %s, which cannot hold \"%s\"", input->name, element_name(type),
                       words.at[i]);
    }
    return tensor;
}

const char *dim_name(Arena *arena, Dim dim)
{
    return !dim_is_constant(dim) && dim_is_nameable(dim) ? dim_text(arena, dim) : NULL;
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
