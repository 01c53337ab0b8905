/* The values of inputs, as users type them or save them. */
#include "src/job/given.h"

#include "src/os/locale.h"
#include "src/os/path.h"
#include "src/tensor/npy.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FILLED_ELEMENTS = 1 << 28 };

bool names_a_file(const char *text)
{
    const char *extension = strrchr(text, '.');
    return has_separator(text) ||
           (extension && isalpha((unsigned char)extension[1]) && isalpha((unsigned char)extension[2]));
}

/* Reals are rounded, as NumPy saves float64 unless told otherwise. An integer type must hold the number exactly. */
static bool store_real(Tensor *tensor, int64_t index, double real)
{
    if (!is_real(tensor->type) && !(real == floor(real) && real >= (double)integer_min(tensor->type) &&
                                    real < (double)integer_max(tensor->type) + 1))
        return false;
    tensor_set_real(tensor, index, real);
    return !isfinite(real) || isfinite(tensor_real(tensor, index));
}

/* `bits` is an int64 if it is `negative`, and otherwise a uint64. */
static bool store_integer(Tensor *tensor, int64_t index, uint64_t bits, bool negative)
{
    if (is_real(tensor->type))
        return store_real(tensor, index, negative ? (double)(int64_t)bits : (double)bits);
    tensor_set_int(tensor, index, (int64_t)bits);
    return negative ? (int64_t)bits >= integer_min(tensor->type) : bits <= integer_max(tensor->type);
}

Tensor *fit_to_input(const Job *job, const Value *input, Tensor *read, const char *path)
{
    note_dependency(job, path);
    require_fit(job, input, tensor_dims(read), path);
    ElementType type = input->fact.type;
    if (read->type == type)
        return read;
    Tensor *tensor = tensor_new(job->arena, type, tensor_dims(read));
    bool fits = type != TYPE_STRING && read->type != TYPE_STRING;
    for (int64_t i = 0; fits && i < read->count; i++) {
        double real = tensor_real(read, i);
        fits = is_integer(read->type) ? store_integer(tensor, i, (uint64_t)tensor_int(read, i), real < 0)
                                      : store_real(tensor, i, real);
    }
    if (!fits)
        job_refuse(job, "the input %s is %s, which cannot hold the %s values of %s", input->name, element_name(type),
                   element_name(read->type), path);
    return tensor;
}

static bool store_word(Tensor *tensor, int64_t index, const char *word)
{
    bool truth = strcasecmp(word, "true") == 0;
    if (truth || strcasecmp(word, "false") == 0)
        return store_integer(tensor, index, truth, false);
    char *end;
    errno = 0;
    uint64_t bits = *word == '-' ? (uint64_t)strtoll(word, &end, 10) : strtoull(word, &end, 10);
    if (!*end && !errno)
        return store_integer(tensor, index, bits, *word == '-' && bits);
    const char *rest;
    double real = leading_number(word, &rest);
    /* Past 2^53, reading it may have rounded it, unless it is as short as 25e17. */
    bool exact = fabs(real) < 0x1p53 || strcspn(word, "eE") <= 3;
    return !*rest && (exact || is_real(tensor->type)) && store_real(tensor, index, real);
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
                   input->name, shape_text(job->arena, &input->fact));
    Ints shape = {dims, rank};
    if (open_count && ints_product(shape))
        dims[open_axis] = count / ints_product(shape);
    if (ints_product(shape) != count && (count != 1 || open_count || ints_product(shape) > MOST_FILLED_ELEMENTS))
        job_refuse(job, "the input %s is %s, which does not take %s", input->name, shape_text(job->arena, &input->fact),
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
        return fit_to_input(job, input, read_npy(job->arena, source_open(job->model->env, text, false)), text);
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
