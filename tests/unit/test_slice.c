/* Symbolic Slice, against the specification's clamping at every small size. */
#include "host_kernels/ops/slice.h"
#include "tests/unit/support.h"

static Dim n, m;

static void name_symbols(void)
{
    DimPool *pool = dim_pool_new(test_arena);
    n = dim_named(pool, "n");
    m = dim_named(pool, "m");
}

static const Fact *list_of(Dim element)
{
    Fact fact = fact_of_shape(test_arena, TYPE_INT64, DIMS(dim_of(1)));
    if (dim_is_constant(element))
        fact.constant = tensor_of_ints(test_arena, TYPE_INT64, INTS(1), &element.offset);
    else
        fact.symbolic = COPY(test_arena, Dim, &element, 1);
    return COPY(test_arena, Fact, &fact, 1);
}

/* The ranges of data[7, length] sliced along its last axis, or NULL. */
static const SliceRange *sliced(Dim length, Dim start, Dim end, Dim step)
{
    Fact data = fact_of_shape(test_arena, TYPE_FLOAT, DIMS(dim_of(7), length));
    const Fact *in[] = {&data, list_of(start), list_of(end), list_of(dim_of(-1)), list_of(step)};
    SliceRange *ranges;
    return slice_ranges(test_arena, NO_ATTRIBUTES, COUNT_OF(in), in, &ranges) ? ranges : NULL;
}

static int64_t value_at(Dim dim, int64_t n_value, int64_t m_value)
{
    Dim value = dim_substitute(dim_substitute(dim, n, dim_of(n_value)), m, dim_of(m_value));
    ck_assert(dim_is_constant(value));
    return value.offset;
}

static int64_t clamped(int64_t position, int64_t length, int64_t low, int64_t high)
{
    return min_int(max_int(position < 0 ? position + length : position, low), high);
}

static void check_at_small_sizes(SliceRange range, Dim length, Dim start, Dim end)
{
    for (int i = 0; i < 25; i++) {
        int64_t size = value_at(length, i / 5, i % 5);
        if (size < 0)
            continue;
        bool forward = range.step > 0;
        int64_t first = clamped(value_at(start, i / 5, i % 5), size, 0, size - !forward);
        int64_t stop = clamped(value_at(end, i / 5, i % 5), size, -!forward, size - !forward);
        int64_t count = 0;
        for (int64_t at = first; forward ? at < stop : at > stop; at += range.step)
            count++;
        if (value_at(range.length, i / 5, i % 5) != count || value_at(range.start, i / 5, i % 5) != first)
            ck_abort_msg("[%s : %s : %d] of %s at n=%d, m=%d", dim_text(test_arena, start), dim_text(test_arena, end),
                         (int)range.step, dim_text(test_arena, length), i / 5, i % 5);
    }
}

START_TEST(ranges_hold_at_every_size)
{
    name_symbols();
    Dim lengths[] = {n, dim_add(n, m), dim_sub(n, dim_of(2)), dim_of(3), dim_of(0)};
    Dim bounds[] = {dim_of(0),
                    dim_of(2),
                    dim_of(-1),
                    dim_of(-3),
                    n,
                    m,
                    dim_add(n, m),
                    dim_sub(n, dim_of(1)),
                    dim_sub(n, m),
                    dim_sub(dim_of(0), m),
                    dim_of(INT64_MIN),
                    dim_of(INT64_MAX - 1)};
    const int64_t steps[] = {1, 2, -1, -3};
    int known = 0;
    int cases = COUNT_OF(lengths) * COUNT_OF(bounds) * COUNT_OF(bounds);
    for (int i = 0; i < cases; i++) {
        Dim length = lengths[i % COUNT_OF(lengths)];
        Dim start = bounds[i / COUNT_OF(lengths) % COUNT_OF(bounds)];
        Dim end = bounds[i / COUNT_OF(lengths) / COUNT_OF(bounds)];
        for (int j = 0; j < COUNT_OF(steps); j++) {
            const SliceRange *ranges = sliced(length, start, end, dim_of(steps[j]));
            ck_assert_ptr_nonnull(ranges);
            if (!dim_is_unknown(ranges[1].length) && !dim_is_unknown(ranges[1].start)) {
                check_at_small_sizes(ranges[1], length, start, end);
                known++;
            }
        }
    }
    ck_assert_int_ge(known, cases * COUNT_OF(steps) * 9 / 10);
}
END_TEST

static void assert_length(Dim length, Dim start, Dim end, int64_t step, Dim expected)
{
    Dim actual = sliced(length, start, end, dim_of(step))[1].length;
    ck_assert_msg(dim_same(actual, expected), "%s, not %s", dim_text(test_arena, actual),
                  dim_text(test_arena, expected));
}

START_TEST(common_slices_have_simple_lengths)
{
    name_symbols();
    Dim zero = dim_of(0);
    Dim far = dim_of(INT64_MAX);
    Dim total = dim_add(n, m);
    Dim shrunk = dim_sub(n, dim_of(2));
    Dim all_but_one = dim_max(dim_sub(n, dim_of(1)), zero);
    assert_length(total, zero, dim_of(INT32_MAX), 1, total);
    assert_length(total, n, far, 1, m);
    assert_length(total, n, total, 1, m);
    assert_length(total, zero, n, 1, n);
    assert_length(shrunk, zero, far, 1, shrunk);
    assert_length(shrunk, dim_of(-1), dim_of(INT64_MIN), -1, shrunk);
    assert_length(n, dim_of(-1), dim_of(-INT64_MAX), -1, n);
    assert_length(n, dim_of(1), far, 1, all_but_one);
    assert_length(n, zero, dim_of(-1), 1, all_but_one);
    assert_length(n, zero, dim_sub(n, dim_of(1)), 1, all_but_one);
    assert_length(n, dim_of(-3), far, 1, dim_min(n, dim_of(3)));
    assert_length(dim_of(512), zero, n, 1, dim_min(n, dim_of(512)));
    assert_length(dim_mul(n, dim_of(2)), zero, far, 2, n);
    assert_length(dim_mul(n, dim_of(2)), dim_of(1), far, 2, n);
}
END_TEST

START_TEST(unknown_bounds_leave_other_axes_known)
{
    name_symbols();
    const SliceRange *ranges = sliced(n, dim_unknown(), m, dim_of(1));
    ck_assert(dim_is(ranges[0].start, 0) && dim_is(ranges[0].length, 7) && ranges[0].step == 1);
    ck_assert(dim_is_unknown(ranges[1].length));
    ck_assert_ptr_null(sliced(n, dim_of(0), m, m));
    ck_assert_ptr_null(sliced(n, dim_of(0), m, dim_of(0)));
}
END_TEST

SUITE(slice, ranges_hold_at_every_size, common_slices_have_simple_lengths, unknown_bounds_leave_other_axes_known)
