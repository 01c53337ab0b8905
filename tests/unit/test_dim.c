#include "tests/unit/support.h"

enum { SYMBOLS = 3, SIZES = 5, POINTS = SIZES * SIZES * SIZES, TRIALS = 4000 };
static const int64_t sizes[SIZES] = {0, 1, 2, 7, 20};

/* A Dim beside its value, by plain arithmetic, at every choice of sizes where it has one. */
typedef struct Sample {
    Dim dim;
    int64_t values[POINTS];
    bool defined[POINTS];
} Sample;

static Dim symbols[SYMBOLS];

static void make_symbols(void)
{
    DimPool *pool = dim_pool_new(test_arena);
    symbols[0] = dim_named(pool, "n");
    symbols[1] = dim_named(pool, "m");
    symbols[2] = dim_fresh(pool);
}

static int64_t size_at(int point, int symbol)
{
    return sizes[(symbol == 0 ? point : symbol == 1 ? point / SIZES : point / SIZES / SIZES) % SIZES];
}

typedef enum Function { ADD, SUB, MUL, FLOOR, CEIL, TRUNC, MOD, MIN, MAX, BROADCAST, FUNCTIONS } Function;

static bool by_arithmetic(Function function, int64_t a, int64_t b, int64_t *result)
{
    if (function >= FLOOR && function <= MOD && (b == 0 || (b < 0 && function != TRUNC)))
        return false;
    int64_t divisor = b > 0 ? b : 1;
    const int64_t results[] = {a + b,
                               a - b,
                               a * b,
                               floor_div(a, divisor),
                               ceil_div(a, divisor),
                               b ? a / b : 0,
                               a - divisor * floor_div(a, divisor),
                               min_int(a, b),
                               max_int(a, b),
                               a == 1 ? b : a};
    *result = results[function];
    return function != BROADCAST || (a >= 0 && b >= 0 && (a == b || a == 1 || b == 1));
}

static Sample random_sample(int depth)
{
    static Dim (*const functions[])(Dim, Dim) = {dim_add,       dim_sub, dim_mul, dim_floor_div, dim_ceil_div,
                                                 dim_trunc_div, dim_mod, dim_min, dim_max,       dim_broadcast};
    Sample sample;
    if (depth == 0 || random_below(5) == 0) {
        int symbol = (int)random_below(2 * (int64_t)SYMBOLS);
        sample.dim = symbol < SYMBOLS ? symbols[symbol] : dim_of(random_below(10) - 2);
        for (int point = 0; point < POINTS; point++) {
            sample.values[point] = symbol < SYMBOLS ? size_at(point, symbol) : sample.dim.offset;
            sample.defined[point] = true;
        }
        return sample;
    }
    Function function = (Function)random_below(FUNCTIONS);
    Sample a = random_sample(depth - 1);
    Sample b = random_sample(depth - 1);
    sample.dim = functions[function](a.dim, b.dim);
    for (int point = 0; point < POINTS; point++) {
        sample.values[point] = 0;
        sample.defined[point] = a.defined[point] && b.defined[point] &&
                                by_arithmetic(function, a.values[point], b.values[point], &sample.values[point]);
    }
    return sample;
}

START_TEST(expressions_keep_their_value)
{
    make_symbols();
    int checked = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Sample sample = random_sample(3);
        for (int point = trial % 7; point < POINTS && !dim_is_unknown(sample.dim); point += 7) {
            Dim value = sample.dim;
            for (int symbol = 0; symbol < SYMBOLS; symbol++)
                value = dim_substitute(value, symbols[symbol], dim_of(size_at(point, symbol)));
            if (!sample.defined[point] || dim_is_unknown(value))
                continue;
            if (!dim_is(value, sample.values[point]))
                ck_abort_msg("%s at point %d", dim_text(test_arena, sample.dim), point);
            checked++;
        }
    }
    ck_assert_int_gt(checked, TRIALS);
}
END_TEST

static bool contradicts(Answer answer, bool truth)
{
    return answer != ANSWER_UNKNOWN && (answer == ANSWER_YES) != truth;
}

START_TEST(comparisons_hold_at_every_size)
{
    make_symbols();
    int decided = 0;
    for (int trial = 0; trial < 5 * TRIALS; trial++) {
        Sample a = random_sample(1 + trial % 3);
        Sample b = random_sample(trial % 3);
        Answer less = dim_less(a.dim, b.dim);
        Answer equal = dim_equal(a.dim, b.dim);
        bool implies = dim_zero_implies_zero(a.dim, b.dim);
        decided += less != ANSWER_UNKNOWN && !dim_is_constant(a.dim);
        for (int point = 0; point < POINTS; point++) {
            int64_t x = a.values[point];
            int64_t y = b.values[point];
            if (a.defined[point] && b.defined[point] &&
                (contradicts(less, x < y) || contradicts(equal, x == y) || (implies && x == 0 && y != 0)))
                ck_abort_msg("%s against %s at point %d", dim_text(test_arena, a.dim), dim_text(test_arena, b.dim),
                             point);
        }
    }
    ck_assert_int_gt(decided, TRIALS / 4);
}
END_TEST

START_TEST(exporters_idioms_are_proved)
{
    make_symbols();
    Dim n = symbols[0];
    Dim m = symbols[1];
    Dim seven = dim_of(7);
    Dim padding = dim_mod(dim_sub(seven, dim_mod(n, seven)), seven);
    ck_assert(dim_same(dim_add(n, padding), dim_mul(seven, dim_ceil_div(n, seven))));
    ck_assert(dim_at_most(dim_of(0), padding));
    ck_assert(dim_zero_implies_zero(dim_ceil_div(n, seven), n));
    ck_assert(dim_same(dim_broadcast(n, dim_min(n, dim_of(64))), n));
    ck_assert(dim_same(dim_floor_div(dim_mul(dim_add(n, m), dim_mul(m, seven)), dim_add(m, n)), dim_mul(seven, m)));
    ck_assert(dim_same(dim_floor_div(dim_floor_div(n, dim_of(2)), dim_of(2)), dim_floor_div(n, dim_of(4))));
    ck_assert(dim_same(dim_min(dim_mul(n, m), dim_of(INT64_MAX)), dim_mul(n, m)));
    ck_assert(dim_same(dim_add(dim_min(n, seven), dim_max(n, seven)), dim_add(n, seven)));
    ck_assert(dim_zero_implies_zero(dim_floor_div(n, seven), dim_ceil_div(dim_floor_div(n, seven), dim_of(4))));
    ck_assert_int_eq(dim_equal(dim_broadcast(n, m), n), ANSWER_UNKNOWN);
    ck_assert_str_eq(dim_text(test_arena, dim_sub(dim_mul(n, dim_of(2)), dim_of(1))), "2*n - 1");
}
END_TEST

START_TEST(a_derived_length_equals_only_its_like)
{
    make_symbols();
    Dim derived = dim_derived(symbols[0], INTS(2, 3));
    ck_assert(dim_same(derived, dim_derived(symbols[0], INTS(2, 3))));
    ck_assert_int_eq(dim_equal(derived, dim_derived(symbols[0], INTS(3, 2))), ANSWER_UNKNOWN);
    ck_assert_int_eq(dim_equal(derived, dim_derived(symbols[1], INTS(2, 3))), ANSWER_UNKNOWN);
    ck_assert(!dim_is_nameable(derived));
    ck_assert(dim_is_unknown(dim_derived(dim_unknown(), INTS(2, 3))));
}
END_TEST

START_TEST(overflow_gives_the_unknown)
{
    make_symbols();
    Dim power = dim_add(symbols[0], dim_of(1));
    for (int i = 0; i < 60; i++)
        power = dim_mul(power, power);
    ck_assert(dim_is_unknown(power));
    ck_assert(dim_is_unknown(dim_add(dim_of(INT64_MAX), dim_of(1))));
    ck_assert(!dim_same(power, power));
}
END_TEST

SUITE(dim, expressions_keep_their_value, comparisons_hold_at_every_size, exporters_idioms_are_proved,
      a_derived_length_equals_only_its_like, overflow_gives_the_unknown)
