/* What is claimed of elements that are known only in part must be what the kernel gives once they are known. */
#include "tests/unit/support.h"

enum { TRIALS = 6000, MOST_OPERANDS = 3 };

static Dim n;

static Fact holding(ElementType type, Dims elements)
{
    Fact fact = fact_of_shape(test_arena, type, DIMS(dim_of(elements.count)));
    fact.symbolic = COPY(test_arena, Dim, elements.at, elements.count);
    return fact;
}

static Fact constant(ElementType type, int64_t value)
{
    return fact_of_tensor(test_arena, tensor_of_ints(test_arena, type, NO_INTS, &value));
}

static Fact result_of(OpKind kind, Attributes attributes, int count, const Fact *inputs)
{
    const Fact *in[MOST_OPERANDS];
    for (int i = 0; i < count; i++)
        in[i] = &inputs[i];
    Call call = {.signature = newest_signature(kind),
                 .attributes = attributes,
                 .input_count = count,
                 .output_count = 1,
                 .in = in};
    evaluate(evaluator_new(test_arena), test_arena, &call, INFER_AND_COMPUTE);
    return call.out[0];
}
#define RESULT(kind, attributes, ...) \
    result_of(kind, attributes, COUNT_OF(((Fact[]){__VA_ARGS__})), (Fact[]){__VA_ARGS__})

static Dim first_element(Fact fact)
{
    Dims elements;
    return fact_elements(test_arena, &fact, MAX_SYMBOLIC_ELEMENTS, &elements) ? elements.at[0] : dim_unknown();
}

static Dim random_element(ElementType type)
{
    if (random_below(6) == 0)
        return dim_unknown();
    if (type == TYPE_BOOL)
        return dim_of(random_below(2));
    return dim_add(dim_mul(n, dim_of(random_below(4) - 1)), dim_of(random_below(7) - 3));
}

START_TEST(symbolic_elements_are_those_computed)
{
    const struct {
        OpKind kind;
        int operands, booleans; /* the booleans come first */
        Attributes attributes;
    } cases[] = {
        {OP_ADD, 2},
        {OP_SUB, 2},
        {OP_MUL, 2},
        {OP_DIV, 2},
        {OP_MOD, 2},
        {OP_POW, 2},
        {OP_NEG, 1},
        {OP_ABS, 1},
        {OP_SIGN, 1},
        {OP_RELU, 1},
        {OP_MIN, 3},
        {OP_MAX, 3},
        {OP_SUM, 3},
        {OP_CLIP, 2},
        {OP_CLIP, 3},
        {OP_EQUAL, 2},
        {OP_LESS, 2},
        {OP_GREATER, 2},
        {OP_LESS_OR_EQUAL, 2},
        {OP_GREATER_OR_EQUAL, 2},
        {OP_AND, 2, 2},
        {OP_OR, 2, 2},
        {OP_XOR, 2, 2},
        {OP_NOT, 1, 1},
        {OP_WHERE, 3, 1},
        {OP_CAST_LIKE, 2, 1},
        {OP_MOD, 2, 0, ATTRIBUTES(int_attribute("fmod", 1))},
        {OP_CAST, 1, 0, ATTRIBUTES(int_attribute("to", TYPE_BOOL))},
        {OP_CAST, 1, 0, ATTRIBUTES(int_attribute("to", TYPE_INT32))},
    };
    n = dim_named(dim_pool_new(test_arena), "n");
    int claims[COUNT_OF(cases)] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        int c = trial % COUNT_OF(cases);
        Dim size = dim_of(random_below(6));
        Fact symbolic[MOST_OPERANDS], known[MOST_OPERANDS];
        for (int i = 0; i < cases[c].operands; i++) {
            ElementType type = i < cases[c].booleans ? TYPE_BOOL : TYPE_INT64;
            Dim element = random_element(type);
            symbolic[i] = holding(type, DIMS(element));
            known[i] =
                constant(type, dim_is_unknown(element) ? random_below(5) - 2 : dim_substitute(element, n, size).offset);
        }
        Fact claimed = result_of(cases[c].kind, cases[c].attributes, cases[c].operands, symbolic);
        Dim computed = first_element(result_of(cases[c].kind, cases[c].attributes, cases[c].operands, known));
        if (dim_is_unknown(first_element(claimed)) || dim_is_unknown(computed))
            continue;
        claims[c]++;
        ck_assert_msg(dim_same(dim_substitute(first_element(claimed), n, size), computed), "%s, trial %d",
                      op_name(cases[c].kind), trial);
        ck_assert(!claimed.nonnegative || computed.offset >= 0);
    }
    for (int c = 0; c < COUNT_OF(cases); c++)
        ck_assert_msg(claims[c] > 0, "%s proved nothing", op_name(cases[c].kind));
}
END_TEST

START_TEST(shapes_reduce_symbolically)
{
    n = dim_named(dim_pool_new(test_arena), "n");
    Fact shape = holding(TYPE_INT64, DIMS(n, dim_of(3), dim_add(n, dim_of(1))));
    Dim product = dim_mul(dim_mul(n, dim_of(3)), dim_add(n, dim_of(1)));
    ck_assert(dim_same(first_element(RESULT(OP_REDUCE_PROD, NO_ATTRIBUTES, shape)), product));
    ck_assert(dim_same(first_element(RESULT(OP_REDUCE_SUM, NO_ATTRIBUTES, shape)), dim_add(dim_add(n, n), dim_of(4))));
    ck_assert(dim_is(dim_substitute(first_element(RESULT(OP_REDUCE_MAX, NO_ATTRIBUTES, shape)), n, dim_of(7)), 8));
    ck_assert(dim_is(dim_substitute(first_element(RESULT(OP_REDUCE_MIN, NO_ATTRIBUTES, shape)), n, dim_of(7)), 3));
}
END_TEST

static int64_t fill_of(Fact fact)
{
    return fact.fill ? tensor_int(fact.fill, 0) : -1;
}

START_TEST(indices_decide_comparisons_and_masks)
{
    Fact anything = fact_of_rank(test_arena, TYPE_INT64, 1);
    Fact indices = anything;
    indices.nonnegative = true;
    Fact zero = constant(TYPE_INT64, 0);
    Fact shifted = RESULT(OP_ADD, NO_ATTRIBUTES, indices, constant(TYPE_INT64, 5));
    Fact all = RESULT(OP_GREATER_OR_EQUAL, NO_ATTRIBUTES, shifted, zero);
    Fact none = RESULT(OP_GREATER, NO_ATTRIBUTES, zero, indices);
    Fact some = RESULT(OP_GREATER, NO_ATTRIBUTES, indices, zero);
    ck_assert(fill_of(all) == 1 && fill_of(none) == 0 && fill_of(some) == -1);
    ck_assert_int_eq(fill_of(RESULT(OP_EQUAL, NO_ATTRIBUTES, indices, constant(TYPE_INT64, -1))), 0);
    ck_assert_int_eq(fill_of(RESULT(OP_LESS, NO_ATTRIBUTES, anything, zero)), -1);
    ck_assert_int_eq(fill_of(RESULT(OP_AND, NO_ATTRIBUTES, some, none)), 0);
    ck_assert_int_eq(fill_of(RESULT(OP_OR, NO_ATTRIBUTES, all, some)), 1);
    ck_assert_int_eq(fill_of(RESULT(OP_AND, NO_ATTRIBUTES, all, some)), -1);
    ck_assert_int_eq(fill_of(RESULT(OP_WHERE, NO_ATTRIBUTES, none, anything, zero)), 0);

    /* Each of these can wrap, or go, below zero. */
    ck_assert(!RESULT(OP_ADD, NO_ATTRIBUTES, indices, constant(TYPE_INT64, INT64_MAX)).nonnegative);
    ck_assert(!RESULT(OP_ADD, NO_ATTRIBUTES, indices, constant(TYPE_INT64, -1)).nonnegative);
    ck_assert(!RESULT(OP_CAST, ATTRIBUTES(int_attribute("to", TYPE_INT32)), indices).nonnegative);
}
END_TEST

SUITE(symbolic_arithmetic, symbolic_elements_are_those_computed, shapes_reduce_symbolically,
      indices_decide_comparisons_and_masks)
