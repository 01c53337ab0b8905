/* Builds a call of any operator from bytes, and evaluates it. String attributes reach the parsers of Einsum equations
 * and regular expressions. A result that is promised must be computable, in the shape that was promised. */
#include "tests/fuzz/fuzz.h"

#include "host_kernels/evaluator.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANK = 5, MAX_LIST = 9, VARIABLES = 32 };

typedef struct Bytes {
    Arena *arena;
    DimPool *dims;
    const uint8_t *at;
    size_t left;
    ElementType bound[VARIABLES];
} Bytes;

static int next(Bytes *bytes, int below)
{
    if (!bytes->left)
        return 0;
    bytes->left--;
    return *bytes->at++ % below;
}

static int64_t next_int(Bytes *bytes)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MIN + 1,    INT64_MAX,        INT32_MAX,
                                       INT32_MIN, (int64_t)1 << 32, (int64_t)1 << 62, 65536};
    int choice = next(bytes, 256);
    return choice < 200   ? choice % 5
           : choice < 224 ? -1 - choice % 4
           : choice < 248 ? choice - 216
                          : extremes[choice - 248];
}

static double next_real(Bytes *bytes)
{
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 1e-40, -0.0, 1e300};
    int choice = next(bytes, 256);
    return choice < 248 ? (choice < 128 ? choice : 128 - choice) / 8.0 : extremes[choice - 248];
}

static String next_string(Bytes *bytes)
{
    size_t size = (size_t)min_int(next(bytes, 32), (int64_t)bytes->left);
    String text = {arena_text(bytes->arena, (const char *)bytes->at, size), size};
    bytes->at += size;
    bytes->left -= size;
    return text;
}

static Tensor *next_tensor(Bytes *bytes, ElementType type)
{
    int64_t dims[MAX_RANK];
    int rank = next(bytes, MAX_RANK + 1);
    for (int i = 0; i < rank; i++)
        dims[i] = (next(bytes, rank > 2 ? 4 : MAX_LIST) + 1) % (rank > 2 ? 4 : MAX_LIST);
    Tensor *tensor = tensor_zeros(bytes->arena, type, (Ints){dims, rank});
    for (int64_t i = 0; i < tensor->count && element_info(type)->class != CLASS_COMPLEX; i++) {
        if (type == TYPE_STRING)
            ((String *)tensor->data)[i] = next_string(bytes);
        else if (is_real(type))
            tensor_set_real(tensor, i, i < 16 ? next_real(bytes) : (double)(i % 7));
        else
            tensor_set_int(tensor, i, i < 16 ? next_int(bytes) : i % 3);
    }
    return tensor;
}

static ElementType next_type(Bytes *bytes, const Parameter *parameter)
{
    ElementType *bound = &bytes->bound[parameter->variable % VARIABLES];
    if (parameter->variable && *bound)
        return *bound;
    int type = next(bytes, TYPE_COUNT);
    for (int tries = 0; tries < TYPE_COUNT && !parameter_accepts(parameter, (ElementType)type); tries++)
        type = (type + 1) % TYPE_COUNT;
    return *bound = type ? (ElementType)type : TYPE_FLOAT;
}

/* Mostly constant; otherwise of symbolic shape, or of unknown rank. */
static const Fact *next_input(Bytes *bytes, const Parameter *parameter)
{
    int form = next(bytes, 16);
    if (parameter->arity == ARITY_OPTIONAL && form < 6)
        return NULL;
    Fact fact = fact_of_tensor(bytes->arena, next_tensor(bytes, next_type(bytes, parameter)));
    if (form >= 13)
        fact = form == 15 ? fact_of_type(fact.type) : fact_without_values(bytes->arena, &fact);
    for (int i = 0; form == 14 && i < fact.rank; i++)
        fact.dims[i] = next(bytes, 2) ? dim_fresh(bytes->dims) : dim_of(max_int(next_int(bytes), 0));
    if (parameter->types & ACCEPTS_SEQUENCE && (!parameter_accepts(parameter, fact.type) || form == 12))
        fact = fact_of_items(bytes->arena, FACT_SEQUENCE, fact, (const Fact[]){fact, fact, fact}, next(bytes, 4));
    return COPY(bytes->arena, Fact, &fact, 1);
}

static Attribute next_attribute(Bytes *bytes, const AttributeDeclaration *declared)
{
    Attribute attribute = {.name = declared->name, .type = declared->type};
    int count = declared->type >= ATTRIBUTE_FLOATS ? next(bytes, MAX_LIST) : 1;
    int64_t *ints = NEW(bytes->arena, int64_t, count);
    float *floats = NEW(bytes->arena, float, count);
    String *strings = NEW(bytes->arena, String, count);
    switch (declared->type) {
    case ATTRIBUTE_INT:
        return int_attribute(declared->name, next_int(bytes));
    case ATTRIBUTE_FLOAT:
        return float_attribute(declared->name, (float)round_to(TYPE_FLOAT, next_real(bytes)));
    case ATTRIBUTE_STRING:
        attribute.s = next_string(bytes);
        return attribute;
    case ATTRIBUTE_TENSOR:
        return tensor_attribute(declared->name, next_tensor(bytes, (ElementType)(1 + next(bytes, TYPE_COUNT - 1))));
    case ATTRIBUTE_INTS:
        for (int i = 0; i < count; i++)
            ints[i] = next_int(bytes);
        return ints_attribute(declared->name, (Ints){ints, count});
    case ATTRIBUTE_FLOATS:
        for (int i = 0; i < count; i++)
            floats[i] = (float)round_to(TYPE_FLOAT, next_real(bytes));
        attribute.floats = (Floats){floats, count};
        return attribute;
    case ATTRIBUTE_STRINGS:
        for (int i = 0; i < count; i++)
            strings[i] = next_string(bytes);
        attribute.strings = (Strings){strings, count};
        return attribute;
    default:
        return int_attribute(declared->name, 0);
    }
}

static Call next_call(Bytes *bytes)
{
    int high = next(bytes, 256);
    const OpInfo *info = &op_infos[1 + (high * 256 + next(bytes, 256)) % (OP_COUNT - 1)];
    const Signature *signature = &signatures[info->first_signature + next(bytes, info->signature_count)];
    Call call = {.signature = signature};
    call.input_count =
        signature->input_count + (signature_input(signature, signature->input_count) ? next(bytes, 3) : 0);
    call.output_count = (int)max_int(signature->min_outputs, 1);
    for (int more = next(bytes, 4); more > 0 && signature_output(signature, call.output_count); more--)
        call.output_count++;
    for (int i = 0; i < signature->attribute_count; i++)
        if (signature->attributes[i].required || next(bytes, 2))
            call.attributes =
                attributes_with(bytes->arena, call.attributes, next_attribute(bytes, &signature->attributes[i]));
    const Fact **in = NEW(bytes->arena, const Fact *, call.input_count);
    for (int i = 0; i < call.input_count; i++)
        in[i] = next_input(bytes, signature_input(signature, i));
    call.in = in;
    return call;
}

static void run(void *data)
{
    Bytes *bytes = data;
    Evaluator *evaluator = evaluator_new(bytes->arena);
    evaluator->budget = (Budget){1 << 20, 1 << 24, 1 << 22};
    evaluator->follow_specification = next(bytes, 2);
    evaluator->defer = true;
    bytes->dims = dim_pool_new(bytes->arena);
    Call call = next_call(bytes);
    evaluate(evaluator, bytes->arena, &call, INFER_AND_COMPUTE);
    for (int i = 0; i < call.output_count; i++) {
        const Tensor *result = call.out[i].constant ? tensor_load(bytes->arena, call.out[i].constant) : NULL;
        Fact loaded = result ? fact_of_tensor(bytes->arena, result) : fact_unknown();
        if (result && (loaded.type != call.out[i].type || !facts_same_shape(&loaded, &call.out[i])))
            env_fail(bytes->arena->env, STATUS_INTERNAL, "%s gave another result than it inferred",
                     op_name(call.signature->kind));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Env *env = env_new();
    env->threads = 1;
    Bytes bytes = {env->lasting, NULL, data, size};
    if (!env_try(env, run, &bytes)) {
        fprintf(stderr, "%s\n", env->message);
        abort();
    }
    env_free(env);
    return 0;
}
