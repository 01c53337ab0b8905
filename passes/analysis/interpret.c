#include "passes/analysis/interpret.h"

enum { LOOP_STEPS = 1 << 20 };

Interpreter interpreter_new(Arena *arena)
{
    return (Interpreter){.evaluator = evaluator_new(arena), .bound = {arena}, .steps_left = LOOP_STEPS};
}

void bind_fact(Interpreter *interpreter, const Value *value, const Fact *fact)
{
    side_set(&interpreter->bound, value->id, fact);
}

const Fact *bound_fact(const Interpreter *interpreter, const Value *value)
{
    const Fact *bound = value ? side_get(&interpreter->bound, value->id) : NULL;
    return bound || !value ? bound : &value->fact;
}

static bool is_dequantization(const Node *node)
{
    return node->kind == OP_DEQUANTIZE_LINEAR || node->kind == OP_DEQUANTIZE_PACKED ||
           node->kind == OP_MS_DEQUANTIZE_LINEAR;
}

/* Runtimes pick their quantized kernels by these nodes, so both of a pair stay. */
static bool marks_quantization(const Node *node)
{
    if (node->kind == OP_QUANTIZE_LINEAR && node->output_count > 0)
        FOR_EACH_USE (use, node->outputs[0])
            if (is_dequantization(use->user))
                return true;
    return is_dequantization(node);
}

/* The shapes that its body gives. The node stays all the same. */
static bool infer_kept_call(Call *call)
{
    const Graph *body = ((const Function *)call->op->detail)->body;
    Fact *inputs = NEW(call->arena, Fact, body->inputs.count);
    for (int i = 0; i < call->input_count; i++)
        inputs[i] = *call->in[i];
    const Fact *outputs = interpret_graph(((NodeCall *)call)->interpreter, call->arena, body, inputs);
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = outputs[i];
    return decline(call, "--keep-function names it");
}

/* Only a body that takes no attribute, and gets all its inputs, can be run as it stands. */
static const Operator *kept_call_operator(Arena *arena, const Node *node)
{
    enum { MOST_BODY_NODES = 1 << 12 };
    const Function *callee = node->callee;
    bool fits = !callee->references && callee->expanded_nodes <= MOST_BODY_NODES &&
                (size_t)node->input_count == callee->body->inputs.count &&
                node->output_count <= callee->body->output_count;
    for (int i = 0; i < node->input_count; i++)
        fits &= node_input(node, i) != NULL;
    return fits ? COPY(arena, Operator, (&(Operator){.infer = infer_kept_call, .detail = callee}), 1) : NULL;
}

static const Operator *custom_operator(const Interpreter *interpreter, Arena *arena, const Node *node)
{
    const Extensions *extensions = &interpreter->extensions;
    if (node->signature || (node->callee && !node->callee->kept) || !node->output_count || node_subgraph(node, 0))
        return NULL;
    const Operator *own = extensions->operator_of ? extensions->operator_of(extensions->data, arena, node) : NULL;
    return own || !node->callee ? own : kept_call_operator(arena, node);
}

/* The results are forgotten, and not just left unstored: otherwise a reader's fold or a rule would take the node away.
 * What a rule has made of constants is that rule's business. */
static Outcome submit_to_veto(const Interpreter *interpreter, const Node *node, Call *call)
{
    const Extensions *extensions = &interpreter->extensions;
    if (!extensions->vetoes || !node->from_file || node->kind == OP_CONSTANT ||
        !extensions->vetoes(extensions->data, node, call))
        return OUTCOME_KNOWN;
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = fact_without_values(call->arena, &call->out[i]);
    call->reason = reason_of_text("its fold was vetoed");
    return OUTCOME_DECLINED;
}

Outcome interpret_node(Interpreter *interpreter, Arena *arena, const Node *node, NodeCall *result)
{
    const Fact **in = NEW(arena, const Fact *, node->input_count);
    bool *wanted = NEW(arena, bool, node->output_count);
    bool inputs_known = true;
    for (int i = 0; i < node->input_count; i++) {
        in[i] = bound_fact(interpreter, node_input(node, i));
        inputs_known &= !in[i] || fact_is_known(in[i]);
    }
    const Watcher *watcher = inputs_known ? interpreter->watcher : NULL;
    if (watcher && watcher->before)
        watcher->before(watcher->data, arena, node, in);
    bool just_made = node_is_dead(node); /* by a rule, which is about to read it */
    for (int i = 0; i < node->output_count; i++)
        wanted[i] = just_made || node->outputs[i]->uses;
    const Operator *control = control_operator(node->kind);
    *result = (NodeCall){{.signature = node->signature,
                          .attributes = node->attributes,
                          .input_count = node->input_count,
                          .output_count = node->output_count,
                          .in = in,
                          .wanted = wanted,
                          .op = control ? control : custom_operator(interpreter, arena, node)},
                         interpreter};
    bool withheld = !interpreter->dequantize && inputs_known && marks_quantization(node);
    Outcome outcome =
        evaluate(interpreter->evaluator, arena, &result->call, control || withheld ? INFER_ONLY : INFER_AND_COMPUTE);
    if (outcome == OUTCOME_KNOWN)
        outcome = submit_to_veto(interpreter, node, &result->call);
    if (watcher && outcome == OUTCOME_KNOWN)
        watcher->after(watcher->data, node, &result->call);
    if (withheld && outcome == OUTCOME_PARTIAL)
        result->call.reason = reason_of_kind(REASON_QUANTIZED);
    if (inputs_known && outcome != OUTCOME_KNOWN && !interpreter->stopped)
        interpreter->stopped = node;
    return outcome;
}

const Fact *interpret_graph(Interpreter *interpreter, Arena *arena, const Graph *graph, const Fact *inputs)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        bind_fact(interpreter, graph->inputs.at[i], &inputs[i]);
    FOR_EACH_NODE (node, graph) {
        if (node->state == NODE_KNOWN && !node->stale)
            continue;
        env_poll(arena->env);
        NodeCall result;
        interpret_node(interpreter, arena, node, &result);
        for (int i = 0; i < node->output_count; i++)
            bind_fact(interpreter, node->outputs[i], &result.call.out[i]);
    }
    Fact *outputs = NEW(arena, Fact, graph->output_count);
    for (int i = 0; i < graph->output_count; i++)
        outputs[i] = *bound_fact(interpreter, graph_output(graph, i));
    for (size_t i = 0; i < graph->inputs.count; i++)
        bind_fact(interpreter, graph->inputs.at[i], NULL);
    FOR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            bind_fact(interpreter, node->outputs[i], NULL);
    return outputs;
}
