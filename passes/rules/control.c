/* Outputs of If and Loop that need not pass through them. Measure: the number of their outputs that are read. */
#include "passes/match/match.h"

#include "passes/hazards.h"
#include "src/ir/edit.h"

/* If(c, x, x) => x */
static bool bypass_branches(Rewriter *rw, Node *node)
{
    bool changed = false;
    for (int i = 0; i < node->output_count; i++) {
        Value *first = graph_output(node_subgraph(node, 0), i);
        if (first == graph_output(node_subgraph(node, 1), i))
            changed |= rewrite_value(rw, node->outputs[i], first);
    }
    return changed;
}

static bool cannot_broadcast(const Fact *a, const Fact *b)
{
    for (int back = 1; back <= a->rank; back++) {
        Dim one = fact_dim(a, -back);
        Dim other = fact_dim(b, -back);
        if (dim_is_constant(one) && dim_is_constant(other) && !dim_same(one, other) && !dim_is(one, 1) &&
            !dim_is(other, 1))
            return true;
    }
    return false;
}

static bool has_misfit_operands(const Node *node)
{
    for (int i = 1; i < node->input_count && i < MAX_SIBLINGS; i++)
        for (int j = 0; j < i && node_input(node, i); j++)
            if (node_input(node, j) && cannot_broadcast(&node_input(node, i)->fact, &node_input(node, j)->fact))
                return true;
    return false;
}

static bool has_misfit_target(Rewriter *rw, const Node *expand)
{
    Dims target;
    if (!input_dims(call_of(rw, expand), 1, &target))
        return false;
    Fact wanted = fact_of_shape(rw->arena, TYPE_UNKNOWN, target);
    return cannot_broadcast(&wanted, &node_input(expand, 0)->fact);
}

static bool squeezes_a_long_axis(Rewriter *rw, const Node *node)
{
    Ints axes;
    if (ints_argument(call_of(rw, node), "axes", 1, &axes) != GIVEN_KNOWN)
        return false;
    for (int i = 0; i < axes.count; i++)
        if (dim_equal(fact_dim(&node_input(node, 0)->fact, axes.at[i]), dim_of(1)) == ANSWER_NO)
            return true;
    return false;
}

static bool parts_are_empty_together(const Node *concat)
{
    Dim first = fact_count(&node_input(concat, 0)->fact);
    for (int i = 1; i < concat->input_count; i++) {
        Dim other = fact_count(&node_input(concat, i)->fact);
        if (!dim_zero_implies_zero(first, other) || !dim_zero_implies_zero(other, first))
            return false;
    }
    return !dim_is(first, 0);
}

/* With no part that has elements, ONNX Runtime has none to take the shape from. */
static bool joins_misfit_empties(const Node *concat)
{
    const Fact *first = &node_input(concat, 0)->fact;
    int64_t joined = attr_int(concat->attributes, "axis", 1);
    bool misfit = false;
    for (int i = 0; i < concat->input_count; i++) {
        const Fact *part = &node_input(concat, i)->fact;
        if (!dim_is(fact_count(part), 0) || part->rank != first->rank)
            return false;
        for (int axis = 0; axis < part->rank; axis++)
            misfit |= axis != joined && axis != joined + part->rank &&
                      dim_equal(part->dims[axis], first->dims[axis]) == ANSWER_NO;
    }
    return misfit;
}

/* Being invalid is not enough: runtimes forgive some things, such as an axis that is named twice. */
static bool has_misfit_shapes(Rewriter *rw, const Node *node)
{
    if (node->kind == OP_IF && !node->stale && node_input(node, 0))
        return dim_equal(fact_count(&node_input(node, 0)->fact), dim_of(1)) == ANSWER_NO;
    if (node->stale || !node->traits) /* none if it does not fit its signature */
        return false;
    if (node->kind == OP_EXPAND) /* which only declines a negative length */
        return has_misfit_target(rw, node);
    if (node->kind == OP_CONCAT && joins_misfit_empties(node))
        return true;
    if (node->state != NODE_INVALID)
        return false;
    if (is_pointwise(node))
        return has_misfit_operands(node);
    return node->kind == OP_RESHAPE || node->kind == OP_MATMUL ||
           (node->kind == OP_CONCAT &&
            (!has_quirk(rw->target, QUIRK_CONCAT_SKIPS_EMPTY) || parts_are_empty_together(node))) ||
           (node->kind == OP_SQUEEZE && squeezes_a_long_axis(rw, node));
}

/* With a stored dividend too, nothing can hide the zero from a runtime that folds constants. */
static bool divides_constant_by_zero(Rewriter *rw, const Node *node)
{
    return node->input_count == 2 && node_input(node, 0) && node_input(node, 1) && node_input(node, 0)->fact.constant &&
           is_zero_divisor(rw->arena, rw->target, &node->inputs[1]);
}

static bool always_fails(Rewriter *rw, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        bool branches = node->kind == OP_IF && node->state == NODE_INFERRED;
        if (has_misfit_shapes(rw, node) || divides_constant_by_zero(rw, node) ||
            (branches && always_fails(rw, node_subgraph(node, 0)) && always_fails(rw, node_subgraph(node, 1))))
            return true;
    }
    return false;
}

/* If(c, fails, b) => If(false, fails, b). A runtime that could see the shapes now would refuse to load the model. */
static bool drop_failing_branch(Rewriter *rw, Node *node)
{
    bool then_fails = always_fails(rw, attr_graph(node->attributes, "then_branch"));
    return then_fails != always_fails(rw, attr_graph(node->attributes, "else_branch")) &&
           !node_input(node, 0)->fact.constant && rewrite_input(node, 0, emit_scalar(rw, TYPE_BOOL, !then_fails));
}

/* An If's output, or a Loop's scanned output, that nothing reads => nothing */
static bool drop_unread_outputs(Rewriter *rw, Node *node)
{
    bool loops = node->kind == OP_LOOP;
    bool *doomed = NEW(rw->arena, bool, 1 + node->output_count) + 1; /* a body's first output is its condition */
    bool any = false;
    for (int i = loops ? node->input_count - 2 : 0; i < node->output_count; i++)
        any |= doomed[i] = !node->outputs[i]->uses;
    if (!any)
        return false;
    Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++)
        graph_remove_outputs(inner, doomed - loops);
    node_remove_outputs(node, doomed);
    return true;
}

/* The first value of this output, if it is a carried tensor that no trip changes. */
static Value *unchanged_state(const Node *loop, int output, bool idle)
{
    const Graph *body = node_subgraph(loop, 0);
    Value *first = node_input(loop, output + 2);
    if (!first || first->fact.kind != FACT_TENSOR)
        return NULL;
    return idle || graph_output(body, output + 1) == body->inputs.at[output + 2] ? first : NULL;
}

/* A carried value that the body hands on unchanged, or that of a Loop that can make no trip => its first value */
static bool bypass_loop(Rewriter *rw, Node *node)
{
    const Graph *body = node_subgraph(node, 0);
    double trips;
    bool idle = (known_fill(rw, node_input(node, 0), &trips) && trips <= 0) ||
                is_filled_with(rw, node_input(node, 1), 0) || always_fails(rw, body);
    bool stays = false, changed = false;
    for (int i = 0; i < node->output_count; i++)
        stays |= node->outputs[i]->uses && !unchanged_state(node, i, idle);
    for (int i = 0; i < node->output_count; i++) {
        Value *first = unchanged_state(node, i, idle);
        /* An output's name would take an Identity, and no node would go. */
        if (first && (!stays || first->fact.constant || !value_is_output(node->outputs[i])))
            changed |= rewrite_value(rw, node->outputs[i], first);
    }
    return changed;
}

const Rule control_rules[] = {
    {"bypass-branches", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IF), bypass_branches,
     "An output that both branches take from the same outer value becomes that value."},
    {"drop-failing-branch", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IF), drop_failing_branch,
     "An If with a branch that can only fail, as by shapes that never fit, takes the other."},
    {"bypass-loop", LEVEL_EXACT, STAGE_CLEAN, ON(OP_LOOP), bypass_loop,
     "A carried value that no trip changes becomes its first value."},
    {"drop-unread-outputs", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IF, OP_LOOP), drop_unread_outputs,
     "An If loses its unread outputs, and a Loop its unread scanned ones."},
    {0},
};
