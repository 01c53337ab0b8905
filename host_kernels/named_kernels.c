#include "host_kernels/named_kernels.h"

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* "add_n" is "AddN". */
static bool spelled_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a == '_')
            a++;
        while (*b == '_')
            b++;
        if (!*a || lower_case(*a) != lower_case(*b))
            return *a == *b;
    }
}

static Outcome refuse(Call *call, const char *reason)
{
    call->reason = reason_of_text(reason);
    return OUTCOME_INVALID;
}

static const Tensor *take_attribute(Arena *arena, Call *call, const char *name)
{
    const Tensor *tensor = attr_tensor(call->attributes, name);
    call->attributes = attributes_without(arena, call->attributes, name);
    return tensor;
}

static bool is_one_number(const Tensor *tensor)
{
    return tensor->count == 1 && (is_real(tensor->type) || is_integer(tensor->type));
}

/* Scaling by exactly 1 shares the buffer, and so takes every type. */
static Outcome identity(Runner *run, Evaluator *evaluator, Arena *arena, Call *call)
{
    const Tensor *scale = attr_tensor(call->attributes, "scale");
    if (scale && is_one_number(scale) && tensor_real(scale, 0) == 1)
        take_attribute(arena, call, "scale");
    call->signature = newest_signature(attr_find(call->attributes, "scale") ? OP_SCALE : OP_IDENTITY);
    return run(evaluator, arena, call);
}

static Outcome merge_add(Runner *run, Evaluator *evaluator, Arena *arena, Call *call)
{
    call->signature = newest_signature(OP_SUM);
    return run(evaluator, arena, call);
}

static Fact as_indices(Arena *arena, Fact fact, ElementType type)
{
    const Tensor *wide = fact.constant;
    if (wide && wide->type != type)
        return fact_of_tensor(arena, tensor_of_ints(arena, type, tensor_dims(wide), tensor_ints(arena, wide)));
    fact.type = type;
    return fact;
}

/* Out, Index and Count are outputs 0, 2 and 3 of an unsorted Unique. */
static Outcome unique_with_counts(Runner *run, Evaluator *evaluator, Arena *arena, Call *call)
{
    const Tensor *asked = take_attribute(arena, call, "index_type");
    ElementType type = !asked                 ? TYPE_INT64
                       : is_one_number(asked) ? element_type_of(tensor_int(asked, 0))
                                              : TYPE_UNKNOWN;
    const Fact *x = input_fact(call, 0);
    int outputs = call->output_count;
    if (type != TYPE_INT32 && type != TYPE_INT64)
        return refuse(call, "index_type must be that of int32 or int64");
    if (type == TYPE_INT32 && x && x->constant && x->constant->count > INT32_MAX)
        return refuse(call, "int32 cannot count its elements");
    if (outputs > 3)
        return refuse(call, "it has at most 3 outputs");
    if (call->attributes.count)
        return refuse(call, "index_type is its only attribute");

    const bool wanted[] = {true, false, outputs > 1, outputs > 2};
    Call unique = {newest_signature(OP_UNIQUE),
                   ATTRIBUTES(tensor_attribute("sorted", tensor_zeros(arena, TYPE_INT64, NO_INTS))),
                   call->input_count,
                   COUNT_OF(wanted),
                   call->in,
                   wanted};
    Outcome outcome = run(evaluator, arena, &unique);
    const Fact out[] = {unique.out[0], as_indices(arena, unique.out[2], type), as_indices(arena, unique.out[3], type)};
    call->out = COPY(arena, Fact, out, outputs);
    call->reason = unique.reason;
    return outcome;
}

static bool is_transform(const Evaluator *evaluator, const Signature *signature)
{
    const Operator *row = find_operator(evaluator, signature);
    bool unary = signature->input_count == 1 && !signature_input(signature, 1);
    return row && unary && (row->traits & ELEMENTWISE || signature->kind == OP_IMAGE_SCALER);
}

static Outcome transform(Runner *run, Evaluator *evaluator, Arena *arena, Call *call)
{
    const Tensor *function = take_attribute(arena, call, "function");
    if (!function || function->type != TYPE_STRING || function->count != 1)
        return refuse(call, "the attribute function must name an operator");
    const String *given = function->data;
    const char *name = arena_text(arena, given->data, given->size);
    for (OpKind kind = OP_UNKNOWN + 1; kind < OP_COUNT; kind++) {
        if (spelled_alike(name, op_name(kind)) && is_transform(evaluator, newest_signature(kind))) {
            call->signature = newest_signature(kind);
            return run(evaluator, arena, call);
        }
    }
    return refuse(call, arena_format(arena, "%s is not an elementwise operator of one input", name));
}

NamedKernel *named_kernel(const char *name)
{
    static const struct {
        const char *name;
        NamedKernel *kernel;
    } kernels[] = {
        {"identity", identity},   {"mergeadd", merge_add},     {"mergesum", merge_add},
        {"add_n", merge_add},     {"accumulate_n", merge_add}, {"unique_with_counts", unique_with_counts},
        {"transform", transform},
    };
    for (int i = 0; i < COUNT_OF(kernels); i++)
        if (spelled_alike(name, kernels[i].name))
            return kernels[i].kernel;
    return NULL;
}
