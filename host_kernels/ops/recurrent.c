/* RNN, GRU and LSTM: one driver, and a step for each. All arithmetic is in double. */
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/product.h"
#include "host_kernels/loops/real_math.h"

#include <string.h>

enum { IN_X, IN_W, IN_R, IN_BIAS, IN_LENGTHS, IN_HIDDEN, IN_CELL, IN_PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

/* Those up to SCALED_TANH take an alpha and a beta, and those up to ELU an alpha. */
typedef enum Curve {
    AFFINE,
    HARD_SIGMOID,
    SCALED_TANH,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    RELU,
    TANH,
    SIGMOID,
    SOFTSIGN,
    SOFTPLUS,
    CURVE_COUNT
} Curve;

static const struct {
    const char *name;
    double alpha, beta; /* the defaults of the operator of that name */
} curves[CURVE_COUNT] = {
    {"Affine", 1, 0},
    {"HardSigmoid", 0.2f, 0.5},
    {"ScaledTanh", 1, 1},
    {"LeakyRelu", 0.01f},
    {"ThresholdedRelu", 1},
    {"Elu", 1},
    {"Relu"},
    {"Tanh"},
    {"Sigmoid"},
    {"Softsign"},
    {"Softplus"},
};

typedef struct Activation {
    Curve curve;
    double alpha, beta;
} Activation;

/* One direction of one sequence. */
typedef struct Cell {
    Call *call;
    int64_t size;
    const double *r, *r_bias, *peepholes;
    const Activation *activations;
    double clip;
    double *gates;   /* at each step, starts as W x + bias */
    double *scratch; /* as long as `gates` */
    double *hidden, *memory;
} Cell;

typedef struct Network {
    int gates, activation_count;
    Curve defaults[3];
    bool (*step)(const Cell *cell);
} Network;

static double curve_at(Activation f, double x)
{
    switch (f.curve) {
    case AFFINE:
        return f.alpha * x + f.beta;
    case HARD_SIGMOID:
        return fmin(fmax(f.alpha * x + f.beta, 0), 1);
    case SCALED_TANH:
        return f.alpha * real_tanh(f.beta * x);
    case LEAKY_RELU:
        return x < 0 ? f.alpha * x : x;
    case THRESHOLDED_RELU:
        return x > f.alpha ? x : 0;
    case ELU:
        return x < 0 ? f.alpha * real_expm1(x) : x;
    case RELU:
        return fmax(x, 0);
    case TANH:
        return real_tanh(x);
    case SIGMOID:
        return real_sigmoid(x);
    case SOFTSIGN:
        return x / (1 + fabs(x));
    default:
        return real_log_add_exp(x, 0);
    }
}

static double activate(const Cell *cell, int which, double x)
{
    return curve_at(cell->activations[which], fmin(fmax(x, -cell->clip), cell->clip));
}

/* y = matrix vector + bias */
static void transform(Arena *arena, const double *matrix, int64_t rows, int64_t depth, const double *vector,
                      const double *bias, double *y)
{
    multiply(arena, &(Product){TYPE_DOUBLE, .rows = rows, .depth = depth, .columns = 1, .a = {matrix, depth, 1},
                               .b = {vector, 1, 1}, .y = y});
    for (int64_t i = 0; bias && i < rows; i++)
        y[i] += bias[i];
}

/* R state + bias for `count` gates, into their part of the scratch. */
static void recur(const Cell *cell, int first, int count, const double *state)
{
    int64_t at = first * cell->size;
    transform(cell->call->arena, cell->r + at * cell->size, count * cell->size, cell->size, state,
              cell->r_bias ? cell->r_bias + at : NULL, cell->scratch + at);
}

static double gate_input(const Cell *cell, int gate, int64_t i)
{
    return cell->gates[gate * cell->size + i] + cell->scratch[gate * cell->size + i];
}

static bool step_rnn(const Cell *cell)
{
    recur(cell, 0, 1, cell->hidden);
    for (int64_t i = 0; i < cell->size; i++)
        cell->hidden[i] = activate(cell, 0, gate_input(cell, 0, i));
    return true;
}

static bool step_gru(const Cell *cell)
{
    enum { UPDATE, RESET, CANDIDATE };
    bool reset_last = attr_int(cell->call->attributes, "linear_before_reset", 0);
    double *reset = cell->memory;
    recur(cell, UPDATE, 2, cell->hidden);
    for (int64_t i = 0; i < cell->size; i++)
        reset[i] = activate(cell, 0, gate_input(cell, RESET, i)) * (reset_last ? 1 : cell->hidden[i]);
    recur(cell, CANDIDATE, 1, reset_last ? cell->hidden : reset);
    for (int64_t i = 0; i < cell->size; i++) {
        cell->scratch[CANDIDATE * cell->size + i] *= reset_last ? reset[i] : 1;
        double update = activate(cell, 0, gate_input(cell, UPDATE, i));
        cell->hidden[i] = (1 - update) * activate(cell, 1, gate_input(cell, CANDIDATE, i)) + update * cell->hidden[i];
    }
    return true;
}

static double peeping_gate(const Cell *cell, int gate, int64_t i)
{
    double peep = cell->peepholes ? cell->peepholes[gate * cell->size + i] * cell->memory[i] : 0;
    return activate(cell, 0, gate_input(cell, gate, i) + peep);
}

static bool step_lstm(const Cell *cell)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    bool coupled = attr_int(cell->call->attributes, "input_forget", 0);
    recur(cell, INPUT, 4, cell->hidden);
    for (int64_t i = 0; i < cell->size; i++) {
        double input = peeping_gate(cell, INPUT, i);
        double forget = coupled ? 1 - input : peeping_gate(cell, FORGET, i);
        cell->memory[i] = forget * cell->memory[i] + input * activate(cell, 1, gate_input(cell, CANDIDATE, i));
        if (fabs(cell->memory[i]) > cell->clip && disputed(cell->call, "whether clip bounds an LSTM's cell state"))
            return false;
        cell->hidden[i] = peeping_gate(cell, OUTPUT, i) * activate(cell, 2, cell->memory[i]);
    }
    return true;
}

typedef struct Sizes {
    Dim steps, batch, inputs, directions, hidden;
    int direction;
    bool batch_first;
} Sizes;

static bool match_state(Call *call, int input, Sizes *s)
{
    return s->batch_first ? MATCH(call, input, &s->batch, &s->directions, &s->hidden)
                          : MATCH(call, input, &s->directions, &s->batch, &s->hidden);
}

static bool read_sizes(Call *call, Sizes *s)
{
    const Network *network = call->op->detail;
    *s =
        (Sizes){dim_unknown(), dim_unknown(), dim_unknown(),
                .direction = attr_choice(call->attributes, "direction", CHOICES("forward", "reverse", "bidirectional")),
                .batch_first = attr_int(call->attributes, "layout", 0) != 0};
    s->directions = dim_of(s->direction == BIDIRECTIONAL ? 2 : 1);
    if (s->direction < 0)
        return decline(call, "the direction is not known");
    if (!count_attribute(call, "hidden_size", &s->hidden) || !MATCH(call, IN_R, &s->directions, NULL, &s->hidden))
        return false;
    Dim gates = dim_mul(s->hidden, dim_of(network->gates));
    return MATCH(call, IN_X, s->batch_first ? &s->batch : &s->steps, s->batch_first ? &s->steps : &s->batch,
                 &s->inputs) &&
           MATCH(call, IN_W, &s->directions, &gates, &s->inputs) && MATCH(call, IN_R, NULL, &gates, NULL) &&
           MATCH(call, IN_BIAS, &s->directions, LENGTH(dim_add(gates, gates))) && MATCH(call, IN_LENGTHS, &s->batch) &&
           match_state(call, IN_HIDDEN, s) && match_state(call, IN_CELL, s) &&
           MATCH(call, IN_PEEPHOLES, &s->directions, LENGTH(dim_mul(s->hidden, dim_of(3))));
}

static bool infer_recurrent(Call *call)
{
    Sizes s;
    if (!read_sizes(call, &s))
        return false;
    output_shape(call, 0,
                 s.batch_first ? DIMS(s.batch, s.steps, s.directions, s.hidden)
                               : DIMS(s.steps, s.directions, s.batch, s.hidden));
    for (int i = 1; i < call->output_count; i++)
        output_shape(call, i,
                     s.batch_first ? DIMS(s.batch, s.directions, s.hidden) : DIMS(s.directions, s.batch, s.hidden));
    /* An activation costs about as much as a row of 32 weights. */
    call->work = product_work(fixed_length(dims_product(DIMS(s.steps, s.batch, s.directions))),
                              fixed_length(fact_dim(call->in[IN_W], 1)),
                              fixed_length(dim_add(dim_add(s.inputs, s.hidden), dim_of(32))), 1);
    return true;
}

static bool next_parameter(Call *call, const char *name, int *used, double *value)
{
    Floats list = attr_floats(call->attributes, name);
    if (*used >= list.count)
        return !disputed(call, "the default alpha and beta of a recurrent activation");
    *value = list.at[(*used)++];
    return true;
}

static bool read_activations(Call *call, int count, Activation *activations)
{
    const Network *network = call->op->detail;
    Strings names = attr_strings(call->attributes, "activations");
    if (names.count != 0 && names.count < count)
        return decline(call, "there are too few activations");
    for (int i = 0, alphas = 0, betas = 0; i < count; i++) {
        Curve curve = names.count ? AFFINE : network->defaults[i % network->activation_count];
        while (names.count && curve < CURVE_COUNT && !string_equal(names.at[i], string_of(curves[curve].name)))
            curve++;
        if (curve == CURVE_COUNT)
            return decline(call, "an activation is not known");
        activations[i] = (Activation){curve, curves[curve].alpha, curves[curve].beta};
        if ((curve <= ELU && !next_parameter(call, "activation_alpha", &alphas, &activations[i].alpha)) ||
            (curve <= SCALED_TANH && !next_parameter(call, "activation_beta", &betas, &activations[i].beta)))
            return false;
    }
    return true;
}

static const double *part_of(const double *elements, int64_t index, int64_t size)
{
    return elements ? elements + index * size : NULL;
}

static bool run_sequence(Call *call, const Sizes *s, const double *const *in, Cell cell, int64_t direction,
                         int64_t item)
{
    const Network *network = call->op->detail;
    int64_t steps = s->steps.offset, batch = s->batch.offset, inputs = s->inputs.offset,
            directions = s->directions.offset;
    int64_t size = cell.size, gates = network->gates * size;
    int64_t length = in[IN_LENGTHS] ? (int64_t)in[IN_LENGTHS][item] : steps;
    if (length < 0 || length > steps)
        return decline(call, "a sequence length is out of range");
    if (length == 0 && (in[IN_HIDDEN] || in[IN_CELL]) && disputed(call, "the final state of an empty sequence"))
        return false;
    cell.r = part_of(in[IN_R], direction, gates * size);
    cell.r_bias = part_of(in[IN_BIAS], 2 * direction + 1, gates);
    cell.peepholes = part_of(in[IN_PEEPHOLES], direction, 3 * size);
    cell.activations += direction * network->activation_count;
    int64_t state = (s->batch_first ? item * directions + direction : direction * batch + item) * size;
    for (int64_t i = 0; i < size; i++) {
        cell.hidden[i] = in[IN_HIDDEN] ? in[IN_HIDDEN][state + i] : 0;
        cell.memory[i] = in[IN_CELL] ? in[IN_CELL][state + i] : 0;
    }
    for (int64_t done = 0; done < length; done++) {
        int64_t t = direction == 1 || s->direction == REVERSE ? length - 1 - done : done;
        const double *x = part_of(in[IN_X], s->batch_first ? item * steps + t : t * batch + item, inputs);
        transform(call->arena, part_of(in[IN_W], direction, gates * inputs), gates, inputs, x,
                  part_of(in[IN_BIAS], 2 * direction, gates), cell.gates);
        if (!network->step(&cell))
            return false;
        int64_t row =
            s->batch_first ? (item * steps + t) * directions + direction : (t * directions + direction) * batch + item;
        store_reals(call->y[0]->type, tensor_at(call->y[0], row * size), 1, size, cell.hidden);
    }
    for (int i = 1; i < call->output_count; i++)
        if (call->y[i])
            store_reals(call->y[i]->type, tensor_at(call->y[i], state), 1, size, i == 1 ? cell.hidden : cell.memory);
    return true;
}

static bool eval_recurrent(Call *call)
{
    const Network *network = call->op->detail;
    Sizes s;
    Activation activations[2 * COUNT_OF(network->defaults)];
    if (!read_sizes(call, &s) ||
        !read_activations(call, (int)s.directions.offset * network->activation_count, activations))
        return false;
    const double *in[IN_PEEPHOLES + 1] = {0};
    for (int i = 0; i < call->input_count; i++) {
        in[i] = call->x[i] ? tensor_reals(call->arena, call->x[i]) : NULL;
        if (in[i] && !require_finite(call, in[i], call->x[i]->count))
            return false;
    }
    int64_t size = s.hidden.offset, gates = network->gates * size;
    Cell cell = {call,
                 size,
                 .activations = activations,
                 .clip = attr_float(call->attributes, "clip", INFINITY),
                 .gates = NEW(call->arena, double, gates),
                 .scratch = NEW(call->arena, double, gates),
                 .hidden = NEW(call->arena, double, size),
                 .memory = NEW(call->arena, double, size)};
    if (!(cell.clip > 0))
        return decline(call, "clip is not positive");
    memset(call->y[0]->data, 0, (size_t)(call->y[0]->count * element_width(call->y[0]->type)));
    for (int64_t i = 0; i < s.directions.offset * s.batch.offset; i++)
        if (!run_sequence(call, &s, in, cell, i / s.batch.offset, i % s.batch.offset))
            return false;
    return true;
}

static const Network rnn = {1, 1, {TANH}, step_rnn};
static const Network gru = {3, 2, {SIGMOID, TANH}, step_gru};
static const Network lstm = {4, 3, {SIGMOID, TANH, TANH}, step_lstm};

const Operator recurrent_operators[] = {
    {OP_RNN, 1, 0, infer_recurrent, eval_recurrent, &rnn},
    {OP_GRU, 1, 0, infer_recurrent, eval_recurrent, &gru},
    {OP_LSTM, 1, 0, infer_recurrent, eval_recurrent, &lstm},
    {0},
};
