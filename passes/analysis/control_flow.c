/* Inference and evaluation of If and Loop. */
#include "passes/analysis/loops.h"

enum { MAX_TRIPS = 1 << 16 };

static Graph *branch(Attributes attributes, const char *name, int output_count)
{
    Graph *graph = attr_graph(attributes, name);
    return graph && graph->inputs.count == 0 && graph->output_count == output_count ? graph : NULL;
}

static Answer truth_of(const Fact *condition)
{
    const Tensor *known = condition ? condition->constant : NULL;
    if (!known || known->type != TYPE_BOOL || known->count != 1)
        return ANSWER_UNKNOWN;
    return tensor_int(known, 0) ? ANSWER_YES : ANSWER_NO;
}

Graph *chosen_branch(Attributes attributes, const Fact *condition, int output_count)
{
    Answer truth = truth_of(condition);
    return truth == ANSWER_UNKNOWN ? NULL : branch(attributes, truth ? "then_branch" : "else_branch", output_count);
}

static bool infer_if(Call *call)
{
    Interpreter *interpreter = ((NodeCall *)call)->interpreter;
    const Graph *chosen = chosen_branch(call->attributes, call->in[0], call->output_count);
    const Graph *first = chosen ? chosen : branch(call->attributes, "then_branch", call->output_count);
    const Graph *second = branch(call->attributes, "else_branch", call->output_count);
    if (!first || !second)
        return invalid(call, "a branch has inputs, or the wrong number of outputs");
    if (chosen && interpreter->branches_run && !interpreter->loops_assumed)
        side_set(interpreter->branches_run, chosen->sink->id, chosen);
    const Fact *one = interpret_graph(interpreter, call->arena, first, NULL);
    const Fact *other = chosen ? NULL : interpret_graph(interpreter, call->arena, second, NULL);
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = other ? fact_join(call->arena, &one[i], &other[i]) : one[i];
    return true;
}

/* ONNX Runtime passes the trip's number and the first condition in the rank that the body declares. */
static Fact counter(Call *call, const Body *body, int input, ElementType type, int64_t value)
{
    Ints dims = body->graph->declared_inputs[input].rank > 0 ? INTS(1) : NO_INTS;
    return fact_of_tensor(call->arena, tensor_of_ints(call->arena, type, dims, &value));
}

static void start_loop(Call *call, Body *body)
{
    body->inputs[0] = counter(call, body, 0, TYPE_INT64, 0);
    body->inputs[1] = counter(call, body, 1, TYPE_BOOL, 1);
    for (int i = 2; i < call->input_count; i++)
        body->inputs[i] = *call->in[i];
}

/* A body may take an optional, and hand on what it is to hold. */
static void wrap_optionals(Call *call, Body *body)
{
    for (int i = 2; i < call->input_count; i++)
        if (call->in[i]->kind == FACT_OPTIONAL && body->inputs[i].kind != FACT_OPTIONAL)
            body->inputs[i] = fact_of_items(call->arena, FACT_OPTIONAL, body->inputs[i], &body->inputs[i], 1);
}

/* True if it gave the outputs. */
static bool run_loop(Call *call, Body *body)
{
    int64_t limit = INT64_MAX;
    Answer going = call->in[1] ? truth_of(call->in[1]) : ANSWER_YES;
    if ((call->in[0] && !input_int(call, 0, &limit)) || going == ANSWER_UNKNOWN)
        return false;
    int carried = body->carried - 1;
    Slices *scanned = NEW(call->arena, Slices, call->output_count);
    start_loop(call, body);
    for (int64_t trip = 0; trip < limit && going; trip++) {
        body->inputs[0] = counter(call, body, 0, TYPE_INT64, trip);
        if (trip == MAX_TRIPS)
            return decline(call, "it makes more than %d trips", MAX_TRIPS);
        wrap_optionals(call, body);
        const Fact *outputs = body_run(body);
        if (!outputs || (going = truth_of(&outputs[0])) == ANSWER_UNKNOWN)
            return false;
        if (!going && !call->in[1] && trip + 1 < limit) {
            if (disputed(call, "a Loop without a condition whose body says to stop"))
                return false;
            going = ANSWER_YES;
        }
        for (int i = carried; i < call->output_count; i++)
            VEC_PUSH(call->arena, &scanned[i], outputs[i + 1].constant);
    }
    for (int i = carried; i < call->output_count; i++)
        if (!scanned[i].count || !(scanned[i].at[0] = stack_slices(call, scanned[i])))
            return false;
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = i < carried ? body->inputs[i + 2] : fact_of_tensor(call->arena, scanned[i].at[0]);
    return true;
}

/* With no trip there is no slice to tell the shape, and runtimes make one up. */
static bool surely_runs(Call *call)
{
    Dims limit = DIMS(dim_of(1));
    return (!call->in[0] || (input_dims(call, 0, &limit) && limit.count == 1)) && dim_at_most(dim_of(1), limit.at[0]) &&
           (!call->in[1] || truth_of(call->in[1]) == ANSWER_YES);
}

static bool infer_loop(Call *call)
{
    Body body;
    int carried = call->input_count - 2;
    /* The condition is carried too. */
    if (!body_of(call, call->input_count, call->output_count + 1, 1, carried + 1, &body))
        return false;
    if (run_loop(call, &body))
        return true;
    start_loop(call, &body);
    body.inputs[0] = fact_without_values(call->arena, &body.inputs[0]);
    body.inputs[0].nonnegative = true;
    const Fact *outputs = body_assume(&body);
    for (int i = 0; i < call->output_count; i++) {
        if (i < carried)
            call->out[i] = body.inputs[i + 2];
        else if (surely_runs(call))
            call->out[i] = with_new_axis(call->arena, &outputs[i + 1], 0, dim_unknown());
        else
            call->out[i] = fact_of_type(outputs[i + 1].type);
    }
    return true;
}

const Operator *control_operator(OpKind kind)
{
    static const Operator rows[] = {
        {OP_IF, 1, 0, infer_if},
        {OP_LOOP, 1, 0, infer_loop},
        {OP_SCAN, 8, 0, infer_scan},
        {OP_SEQUENCE_MAP, 17, 0, infer_sequence_map},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].kind == kind)
            return &rows[i];
    return NULL;
}
