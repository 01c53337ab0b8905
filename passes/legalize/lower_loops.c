/* Loops of a fixed length, with a copy of the body for each trip. */
#include "passes/legalize/lowering.h"

#include "passes/legalize/search.h"

/* What stands for a value of the body on this trip. */
static Value *copy_of(const Table *copies, const Graph *body, Value *value)
{
    if (!value)
        return OMITTED;
    bool is_own = value->graph == body && (value->kind == VALUE_RESULT || value->kind == VALUE_INPUT);
    return is_own ? address_get(copies, value) : value;
}

/* One trip. The body's outputs, or NULL. */
static Term *run_body(Form *form, Table *copies, const Term *inputs)
{
    const Graph *body = node_subgraph(form->node, 0);
    for (size_t i = 0; i < body->inputs.count; i++) {
        if (inputs[i].kind != TERM_VALUE) {
            give_up(form, "%s",
                    inputs[i].kind == TERM_FAILED && inputs[i].text ? inputs[i].text : "an input is missing");
            return NULL;
        }
        *address_slot(copies, body->inputs.at[i]) = inputs[i].value;
    }
    FOR_EACH_NODE (node, body) {
        if (!node->signature || node_subgraph(node, 0) || node->traits & RANDOM) {
            give_up(form, "its body holds %s", node->op_type);
            return NULL;
        }
        Value **operands = NEW(form->arena, Value *, node->input_count);
        for (int i = 0; i < node->input_count; i++)
            operands[i] = copy_of(copies, body, node_input(node, i));
        Value **outputs = emit_legal(form->search, node->signature, node->attributes, node->input_count, operands,
                                     node->output_count, &form->why);
        if (!outputs)
            return NULL;
        for (int i = 0; i < node->output_count; i++)
            *address_slot(copies, node->outputs[i]) = outputs[i];
    }
    Term *outputs = NEW(form->arena, Term, body->output_count);
    for (int i = 0; i < body->output_count; i++)
        outputs[i] = value_term(copy_of(copies, body, graph_output(body, i)));
    return outputs;
}

static bool count_trips(Form *form, Term count, int64_t *trips)
{
    if (!term_int(form, count, trips) || *trips < 1)
        return give_up(form, "its length is not fixed");
    return *trips <= MAX_TRIPS || give_up(form, "it makes more than %d trips", MAX_TRIPS);
}

/* Stacks one more slice on the output. */
static void scan_out(Form *form, int output, int64_t trip, Term slice)
{
    bind(form, "all", trip ? form->results[output] : NO_TERM);
    bind(form, "slice", slice);
    form->results[output] = run_formula(form, "append(all, Unsqueeze(slice, [0]))");
}

static bool unroll_loop(Form *form)
{
    enum { TRIP, CONDITION, STATES };
    int64_t trips;
    if (!count_trips(form, look_up(form, "M"), &trips))
        return false;
    const Graph *body = node_subgraph(form->node, 0);
    int states = (int)body->inputs.count - STATES;
    Term *inputs = NEW(form->arena, Term, STATES + states);
    Term goes_on = run_formula(form, "otherwise(cond, 1)");
    for (int i = 0; i < states; i++)
        inputs[STATES + i] = value_term(form_input(form, STATES + i));
    Table copies = {form->arena};
    for (int64_t trip = 0; trip < trips; trip++) {
        if (!term_holds(form, goes_on))
            return give_up(form, "it may end early");
        inputs[TRIP] = value_term(emit_loop_counter(form->rw, body->inputs.at[TRIP], TYPE_INT64, trip));
        inputs[CONDITION] = value_term(emit_loop_counter(form->rw, body->inputs.at[CONDITION], TYPE_BOOL, 1));
        const Term *outputs = run_body(form, &copies, inputs);
        if (!outputs)
            return false;
        goes_on = outputs[0];
        for (int i = 0; i < states; i++)
            form->results[i] = inputs[STATES + i] = outputs[1 + i];
        for (int i = states; i < form->node->output_count; i++)
            scan_out(form, i, trip, outputs[1 + i]);
    }
    return true;
}

static bool unroll_scan(Form *form)
{
    int count = (int)form->inputs.count, states = count - (int)attr_int(form->attributes, "num_scan_inputs", 0);
    int64_t trips;
    bind(form, "x", value_term(form_input(form, states)));
    if (!count_trips(form, run_formula(form, "n = dim(x, empty(scan_input_axes) ? 0 : scan_input_axes[0]); n"), &trips))
        return false;
    Term *inputs = NEW(form->arena, Term, count);
    for (int i = 0; i < states; i++)
        inputs[i] = value_term(form_input(form, i));
    Table copies = {form->arena};
    for (int64_t trip = 0; trip < trips; trip++) {
        bind(form, "t", int_term(trip));
        for (int i = states; i < count; i++) {
            bind(form, "i", int_term(i - states));
            bind(form, "x", value_term(form_input(form, i)));
            inputs[i] =
                run_formula(form, "Gather(x, !empty(scan_input_directions) & scan_input_directions[i] ? n - 1 - t : t,"
                                  "       axis=empty(scan_input_axes) ? 0 : scan_input_axes[i])");
        }
        const Term *outputs = run_body(form, &copies, inputs);
        if (!outputs)
            return false;
        for (int i = 0; i < states; i++)
            form->results[i] = inputs[i] = outputs[i];
        for (int i = states; i < form->node->output_count; i++)
            scan_out(form, i, trip, outputs[i]);
    }
    for (int i = states; i < form->node->output_count; i++) {
        bind(form, "i", int_term(i - states));
        bind(form, "y", form->results[i]);
        form->results[i] = run_formula(
            form, "y = !empty(scan_output_directions) & scan_output_directions[i] ? y[n - 1 - range(0, n)] : y;"
                  "empty(scan_output_axes) ? y : move(y, 0, scan_output_axes[i])");
    }
    return true;
}

/* clang-format off */
const Lowering loop_lowerings[] = {
    {OP_LOOP, .prepare = unroll_loop},
    {OP_SCAN, .prepare = unroll_scan},
    {0},
};
/* clang-format on */
