#include "src/check/feed.h"

#include "src/base/checked.h"
#include "src/job/given.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_SUMMED_SYMBOLS = 5, MOST_FED_ELEMENTS = 1 << 30, SEQUENCE_ITEMS = 3 };

typedef enum Plan {
    PLAN_DISTINCT, /* 2, 3, 5, 7, ..., and 64, 96, ... for the sides of an image */
    PLAN_BY_AXIS,  /* the same, but unnamed dimensions on one axis are equal */
    PLAN_SUMS,     /* one is the sum of two others, as a mask's length is of a cache's and a sequence's */
    PLAN_EQUAL,    /* all 2, and square images of 224 */
    PLAN_LONG,     /* thousands, for audio */
    PLAN_ONES,
    PLAN_COUNT,
} Plan;

typedef struct Symbol {
    const char *name;
    int axis;
    bool named, image_side, last_axis;
} Symbol;

typedef struct Supply {
    const Value *input;   /* for a sequence or an optional, a stand-in with the fact of one item */
    const Fact *declared; /* of the input itself */
    const Tensor *tensor; /* if one was given */
    Fact shape;
} Supply;

struct Feeder {
    const Job *job;
    VEC(Supply) supplies;
    VEC(Symbol) symbols;
    Table given_sizes;
    Plan plan;
    int sum; /* which three symbols, as the digits of a number */
    Names sizes_used;
};

static const char *symbol_name(Arena *arena, const Supply *supply, int axis)
{
    const char *name = dim_name(arena, supply->shape.dims[axis]);
    return name ? name : arena_format(arena, "%s[%d]", supply->input->name, axis);
}

/* A size that is given for a named dimension holds in the other inputs too. */
static void take_given(Feeder *feeder, Supply *supply, const char *text)
{
    const Job *job = feeder->job;
    const Value *input = supply->input;
    supply->tensor = names_a_file(text) ? parse_tensor(job, input, text) : NULL;
    supply->shape = supply->tensor ? fact_of_tensor(job->arena, supply->tensor) : parse_shape(job, input, text);
    int64_t *dims = NEW(job->arena, int64_t, supply->shape.rank);
    for (int axis = 0; axis < supply->shape.rank; axis++) {
        Dim *dim = &supply->shape.dims[axis];
        *dim = dim_is_constant(*dim) ? *dim : fact_dim(&input->fact, axis);
        dims[axis] = dim->offset;
        const char *name = dim_name(job->arena, fact_dim(&input->fact, axis));
        if (!name || !dim_is_constant(*dim))
            continue;
        const int64_t *earlier = names_get(&feeder->given_sizes, name);
        if (earlier && *earlier != dims[axis] && !job->options->distinct_dims)
            job_refuse(job,
                       "the check's inputs make %s both %" PRId64 " and %" PRId64 "; if they may differ, use "
                       "--distinct-dims",
                       name, *earlier, dims[axis]);
        *names_slot(&feeder->given_sizes, name) = &dims[axis];
    }
    require_fit(job, input, (Ints){dims, supply->shape.rank}, "the check's input");
}

static void list_symbols(Feeder *feeder, const Supply *supply, Table *seen)
{
    Arena *arena = feeder->job->arena;
    const Fact *shape = &supply->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = dim_is_constant(shape->dims[axis]) ? NULL : symbol_name(arena, supply, axis);
        if (!name || names_get(&feeder->given_sizes, name) || names_get(seen, name))
            continue;
        *names_slot(seen, name) = (void *)name;
        bool open_beside = (axis > 1 && !dim_is_constant(shape->dims[axis - 1])) ||
                           (axis + 1 < shape->rank && !dim_is_constant(shape->dims[axis + 1]));
        bool integer = shape->type == TYPE_INT64 || shape->type == TYPE_INT32 || shape->type == TYPE_BOOL;
        Symbol symbol = {name, axis, dim_name(arena, shape->dims[axis]) != NULL,
                         shape->rank >= 3 && axis > 0 && open_beside && !integer, axis == shape->rank - 1};
        VEC_PUSH(arena, &feeder->symbols, symbol);
    }
}

static Supply supply_for(const Job *job, const Value *input)
{
    Value *item = COPY(job->arena, Value, input, 1);
    if (input->fact.element)
        item->fact = recorded_item_fact(job->model, input->info);
    return (Supply){item, &input->fact, NULL, item->fact};
}

Feeder *feeder_new(const Job *job)
{
    const Settings *settings = job->settings;
    const Graph *graph = job->model->graph;
    Feeder *feeder = NEW(job->arena, Feeder, 1);
    *feeder = (Feeder){job, .given_sizes = {job->arena}};
    Names items = {0};
    for (size_t i = 0; settings->dynamic_input_shape && i < settings->input_shapes.count; i++)
        VEC_PUSH(job->arena, &items, settings->input_shapes.at[i]);
    for (size_t i = 0; i < settings->check_inputs.count; i++)
        VEC_PUSH(job->arena, &items, settings->check_inputs.at[i]);
    Assignments given = split_assignments(job->arena, items, input_names(job));
    Table texts = {job->arena};
    for (size_t i = 0; i < given.count; i++) {
        void **slot = names_slot(&texts, require_input(job, given.at[i].name)->name);
        *slot = *slot && names_a_file(*slot) ? *slot : (void *)given.at[i].text;
    }
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        const char *text = names_get(&texts, input->name);
        Supply supply = supply_for(job, input);
        if (text)
            take_given(feeder, &supply, text);
        bool makeable = supply.shape.kind == FACT_TENSOR && fact_has_rank(&supply.shape) &&
                        element_info(supply.shape.type)->class != CLASS_COMPLEX;
        if (makeable && (text || !input->has_default))
            VEC_PUSH(job->arena, &feeder->supplies, supply);
        else if (!input->has_default && input->uses)
            env_fail(job->model->env, STATUS_CHECK_FAILED, "the check cannot make up the input %s, which is %s%s",
                     input->name, shape_text(job->arena, &input->fact),
                     supply.shape.kind == FACT_TENSOR ? "; give it with --test-input-shape" : "");
    }
    Table seen = {job->arena};
    for (size_t i = 0; i < feeder->supplies.count; i++)
        list_symbols(feeder, &feeder->supplies.at[i], &seen);
    return feeder;
}

static int summed_symbol(const Feeder *feeder, int which)
{
    int count = (int)feeder->symbols.count, digits = feeder->sum;
    while (which--)
        digits /= count;
    return count - 1 - digits % count; /* the first is most often the batch, so it is tried last */
}

bool next_plan(Feeder *feeder)
{
    int count = (int)min_int((int64_t)feeder->symbols.count, MOST_SUMMED_SYMBOLS + 1);
    feeder->plan += feeder->plan != PLAN_SUMS;
    while (feeder->plan == PLAN_SUMS) {
        if (count > MOST_SUMMED_SYMBOLS || ++feeder->sum >= count * count * count)
            feeder->plan++;
        else if (summed_symbol(feeder, 1) < summed_symbol(feeder, 2) &&
                 summed_symbol(feeder, 0) != summed_symbol(feeder, 1) &&
                 summed_symbol(feeder, 0) != summed_symbol(feeder, 2))
            break;
    }
    return count && feeder->plan < PLAN_COUNT;
}

static int64_t planned_size(const Feeder *feeder, int number)
{
    static const int64_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    const Symbol *symbol = &feeder->symbols.at[number];
    Plan plan = feeder->plan;
    if (symbol->image_side)
        return plan >= PLAN_EQUAL ? 224 : 32 + 32 * (1 + symbol->axis % 2);
    if (plan >= PLAN_EQUAL)
        return plan == PLAN_EQUAL ? 2 : plan == PLAN_LONG && symbol->last_axis && symbol->axis ? 4096 : 1;
    if (plan == PLAN_SUMS && number == summed_symbol(feeder, 0))
        return planned_size(feeder, summed_symbol(feeder, 1)) + planned_size(feeder, summed_symbol(feeder, 2));
    return primes[(plan == PLAN_BY_AXIS && !symbol->named ? symbol->axis : number) % COUNT_OF(primes)];
}

/* A name that spells arithmetic on the others comes last, and is what it spells. */
static Table plan_sizes(Feeder *feeder, Arena *arena)
{
    Table sizes = {arena};
    feeder->sizes_used = (Names){0};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < feeder->symbols.count; i++) {
            const Symbol *symbol = &feeder->symbols.at[i];
            if ((symbol->named && strpbrk(symbol->name, "+-*")) != round)
                continue;
            int64_t *size = NEW(arena, int64_t, 1);
            if (!size_of_name(arena, &feeder->given_sizes, symbol->name, size) &&
                !size_of_name(arena, &sizes, symbol->name, size))
                *size = planned_size(feeder, (int)i);
            *names_slot(&sizes, symbol->name) = size;
            VEC_PUSH(feeder->job->arena, &feeder->sizes_used,
                     arena_format(feeder->job->arena, "%s=%" PRId64, symbol->name, *size));
        }
    }
    return sizes;
}

const char *feed_sizes(const Feeder *feeder)
{
    Arena *arena = feeder->job->arena;
    return feeder->sizes_used.count ? arena_format(arena, " with %s", join_names(arena, feeder->sizes_used, 6)) : "";
}

/* Integers are 0 or 1, which any index or mask may be; bytes are pixels. Every second run has negative reals too. */
static double random_element(ElementType type, uint64_t bits, int64_t index, int64_t number)
{
    double unit = (double)(bits >> 11) * 0x1p-53;
    if (is_real(type))
        return number % 2 ? 2 * unit - 1 : unit;
    if (type == TYPE_UINT8 || type == TYPE_INT8)
        return (double)(bits >> 57);
    return index == 0 ? (double)(1 - number % 2) : unit < 0.75;
}

static void fill_tensor(Tensor *tensor, Fill fill, uint64_t seed, int64_t number)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        double element = fill == FILL_RANDOM   ? random_element(tensor->type, hash_bytes(&i, sizeof i, seed), i, number)
                         : fill == FILL_ARANGE ? (double)i
                                               : fill == FILL_ONES;
        if (tensor->type == TYPE_STRING)
            *(String *)tensor_at(tensor, i) = string_of(element ? "1" : "0");
        else
            tensor_set_real(tensor, i, element);
    }
}

static Ints planned_dims(const Feeder *feeder, Arena *arena, const Table *sizes, const Supply *supply)
{
    const Fact *shape = &supply->shape;
    int64_t *dims = NEW(arena, int64_t, shape->rank), count;
    for (int axis = 0; axis < shape->rank; axis++) {
        dims[axis] = shape->dims[axis].offset;
        if (!dim_is_constant(shape->dims[axis]) &&
            !size_of_name(arena, sizes, symbol_name(arena, supply, axis), &dims[axis]))
            size_of_name(arena, &feeder->given_sizes, symbol_name(arena, supply, axis), &dims[axis]);
    }
    if (!shape_count((Ints){dims, shape->rank}, &count) || count > MOST_FED_ELEMENTS)
        env_fail(arena->env, STATUS_CHECK_FAILED, "the check cannot make up the input %s, which is too large",
                 supply->input->name);
    return (Ints){dims, shape->rank};
}

/* What the tensors of one input are to be. */
typedef struct Order {
    const Supply *supply;
    Ints dims;
    Fill fill;
    int64_t number;
} Order;

/* An optional is always present. */
static Fact make_input(Arena *arena, const Order *order, const Fact *declared, uint64_t seed)
{
    if (declared->element) {
        int length = declared->kind == FACT_SEQUENCE ? SEQUENCE_ITEMS : 1;
        Fact *items = NEW(arena, Fact, length);
        for (int i = 0; i < length; i++)
            items[i] = make_input(arena, order, declared->element, hash_mix(seed, (uint64_t)i));
        return fact_of_items(arena, declared->kind, *declared->element, items, length);
    }
    if (order->supply->tensor)
        return fact_of_tensor(arena, order->supply->tensor);
    Tensor *tensor = tensor_new(arena, declared->type, order->dims);
    fill_tensor(tensor, order->fill, seed, order->number);
    return fact_of_tensor(arena, tensor);
}

Table make_feed(Feeder *feeder, Arena *arena, int64_t number)
{
    Table sizes = plan_sizes(feeder, arena);
    Table feed = {arena};
    for (size_t i = 0; i < feeder->supplies.count; i++) {
        const Supply *supply = &feeder->supplies.at[i];
        Order order = {supply, planned_dims(feeder, arena, &sizes, supply), feeder->job->settings->fill, number};
        Fact made = make_input(arena, &order, supply->declared, hash_mix(i, (uint64_t)number));
        *names_slot(&feed, supply->input->name) = COPY(arena, Fact, &made, 1);
    }
    return feed;
}
