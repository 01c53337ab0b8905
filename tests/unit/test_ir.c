/* Edits of a graph, and the verifier that watches them. */
#include "tests/unit/support.h"

#include "src/ir/edit.h"

/* first = Neg(x); second = Abs(first); branch = If(first) { inner = Exp(first) }, and both results are outputs. */
typedef struct Sample {
    Model *model;
    Graph *graph, *body;
    Value *x;
    Node *first, *second, *branch, *inner;
} Sample;

static Node *add_node(Node *next, OpKind kind, Value *input)
{
    Node *node = node_new(next->graph, newest_signature(kind), 1, 1);
    node_set_input(node, 0, input);
    node_insert_before(node, next);
    return node;
}

static Sample sample(void)
{
    Sample s = {model_new(test_env)};
    s.graph = s.model->graph = graph_new(s.model, NULL);
    s.x = value_new(s.graph, VALUE_INPUT, "x");
    VEC_PUSH(test_arena, &s.graph->inputs, s.x);
    s.first = add_node(s.graph->sink, OP_NEG, s.x);
    s.second = add_node(s.graph->sink, OP_ABS, s.first->outputs[0]);
    s.branch = add_node(s.graph->sink, OP_IF, s.first->outputs[0]);
    s.body = graph_new(s.model, s.branch);
    Attribute body = {"then_branch", ATTRIBUTE_GRAPH, .graphs = {COPY(test_arena, Graph *, &s.body, 1), 1}};
    s.branch->attributes = (Attributes){COPY(test_arena, Attribute, &body, 1), 1};
    s.inner = add_node(s.body->sink, OP_EXP, s.first->outputs[0]);
    graph_add_output(s.body, s.inner->outputs[0], (Port){"out"});
    graph_add_output(s.graph, s.second->outputs[0], (Port){"y"});
    graph_add_output(s.graph, s.branch->outputs[0], (Port){"z"});
    return s;
}

static void verify(void *model)
{
    verify_model(model);
}

#define assert_sound(model) ck_assert_msg(env_try(test_env, verify, model), "%s", test_env->message)

START_TEST(order_and_scope)
{
    Sample s = sample();
    assert_sound(s.model);
    ck_assert(precedes(s.first, s.second) && precedes(s.second, s.inner));
    ck_assert(!precedes(s.second, s.first) && !precedes(s.first, s.first));
    ck_assert(!precedes(s.branch, s.inner) && !precedes(s.inner, s.graph->sink));
    ck_assert(available_at(s.x, s.inner) && !available_at(value_new(s.body, VALUE_INPUT, "i"), s.second));
    ck_assert_ptr_eq(common_ancestor(s.body, s.graph), s.graph);
    ck_assert_ptr_eq(common_ancestor(s.body, graph_new(s.model, s.second)), s.graph);
}

/* Each halves the gap between two labels, which is gone after 24. */
START_TEST(labels_stay_in_order_wherever_nodes_crowd)
{
    enum { AT_THE_FRONT, BEFORE_ONE_NODE, BEFORE_THE_LATEST, ANYWHERE, PLACES, NODES = 1500 };
    for (int place = 0; place < PLACES; place++) {
        Sample s = sample();
        Node *nodes[NODES] = {s.second};
        for (int i = 1; i < NODES; i++) {
            Node *choices[PLACES] = {s.graph->first, s.second, nodes[i - 1], nodes[random_below(i)]};
            nodes[i] = add_node(choices[place], OP_NEG, s.x);
            ck_assert(nodes[i]->next == choices[place] && env_try(test_env, verify, s.model));
        }
        ck_assert_int_eq(count_nodes(s.graph), NODES + 3);
    }
}

START_TEST(replacing_reaches_inner_graphs_and_outputs)
{
    Sample s = sample();
    s.second->outputs[0]->name = "y";
    value_replace(s.second->outputs[0], s.first->outputs[0]);
    ck_assert_str_eq(s.first->outputs[0]->name, "y");
    value_replace(s.first->outputs[0], s.x);
    ck_assert_str_eq(s.x->name, "x");
    ck_assert(graph_output(s.graph, 0) == s.x && node_input(s.inner, 0) == s.x);
    ck_assert(node_is_dead(s.first) && node_is_dead(s.second) && !node_is_dead(s.branch));
    node_remove(s.second);
    node_remove(s.first);
    ck_assert_int_eq(s.x->use_count, 3);
    assert_sound(s.model);
}

START_TEST(removing_an_owner_lets_go_of_what_its_graph_read)
{
    Sample s = sample();
    graph_remove_outputs(s.graph, (bool[]){false, true});
    node_remove(s.branch);
    ck_assert(s.inner->removed && s.first->outputs[0]->use_count == 1);
    assert_sound(s.model);
}

START_TEST(outputs_stay_ahead_of_pins)
{
    Sample s = sample();
    value_pin(s.x);
    value_pin(s.x);
    for (int i = 0; i < 20; i++)
        graph_add_output(s.graph, s.first->outputs[0], (Port){"more"});
    graph_remove_outputs(s.graph, (bool[22]){true});
    ck_assert(s.graph->output_count == 21 && s.graph->sink->input_count == 22);
    ck_assert(graph_output(s.graph, 0) == s.branch->outputs[0] && graph_output(s.graph, 21) == s.x);
    ck_assert_str_eq(s.graph->ports.at[0].name, "z");
    ck_assert_str_eq(s.graph->ports.at[21].name, "x");
    assert_sound(s.model);
}

START_TEST(inlining_moves_nodes_and_pins_out)
{
    Sample s = sample();
    value_pin(s.inner->outputs[0]);
    inline_subgraph(s.branch, s.body);
    ck_assert(s.branch->removed && s.second->next == s.inner);
    ck_assert(graph_output(s.graph, 1) == s.inner->outputs[0] && graph_output(s.graph, 2) == s.inner->outputs[0]);
    assert_sound(s.model);
}

START_TEST(a_constant_counts_while_it_is_read)
{
    Sample s = sample();
    input_make_constant(s.x, tensor_zeros(test_arena, TYPE_FLOAT, INTS(10)));
    ck_assert(s.graph->inputs.count == 0 && s.model->constant_bytes == 40);
    Value *other = constant_new(s.graph, tensor_zeros(test_arena, TYPE_FLOAT, INTS(3)));
    value_replace(s.x, other);
    value_replace(other, s.x);
    release_orphans(s.model);
    ck_assert(s.model->constant_bytes == 40 && s.x->kind == VALUE_CONSTANT && other->kind == VALUE_GONE);
    assert_sound(s.model);
}

START_TEST(edits_feed_the_worklist)
{
    Sample s = sample();
    s.model->sweep = s.inner->sweep = 1;
    s.branch->stale = false;
    value_replace(s.first->outputs[0], s.x);
    ck_assert(s.first->queued && s.inner->queued && s.branch->stale);
    ck_assert(!s.second->queued); /* the sweep has yet to reach it */
    ck_assert_uint_eq(s.model->pending.count, 2);
}

#define assert_caught(breakage, complaint)                                            \
    do {                                                                              \
        Sample s = sample();                                                          \
        (breakage);                                                                   \
        ck_assert(!env_try(test_env, verify, s.model));                               \
        ck_assert_int_eq(test_env->status, STATUS_INTERNAL);                          \
        ck_assert_msg(strstr(test_env->message, complaint), "%s", test_env->message); \
    } while (0)

START_TEST(the_verifier_catches_broken_values)
{
    assert_caught(s.first->inputs[0].user = s.second, "another user");
    assert_caught(node_set_input(s.graph->sink, 0, NULL), "has no value");
    assert_caught(s.x->uses = NULL, "not in its value's list");
    assert_caught(s.first->inputs[0].next = &s.second->inputs[0], "list of uses is broken");
    assert_caught(node_set_input(s.first, 0, s.second->outputs[0]), "gone, later or out of scope");
    assert_caught(node_set_input(s.graph->sink, 0, s.inner->outputs[0]), "gone, later or out of scope");
    assert_caught(node_set_input(s.inner, 0, s.branch->outputs[0]), "gone, later or out of scope");
    assert_caught(node_remove(s.first), "gone, later or out of scope");
    assert_caught(s.x->kind = VALUE_CONSTANT, "has no tensor");
    assert_caught(s.first->outputs[0]->producer = s.second, "another producer");
    assert_caught(s.inner->outputs[0]->graph = s.graph, "lies in another graph");
    assert_caught(s.second->removed = true, "removed node still reads");
    assert_caught(s.inner->outputs[0]->use_count++, "count of uses");
    assert_caught(s.first->outputs_read++, "count of outputs");
}

START_TEST(the_verifier_catches_broken_graphs)
{
    assert_caught(s.body->ports.count++, "differ in number");
    assert_caught(s.first->removed = true, "wrong list");
    assert_caught(s.second->previous = NULL, "list of nodes is broken");
    assert_caught(s.branch->next = NULL, "list of nodes is broken");
    assert_caught(s.second->order = s.first->order, "order is broken");
    assert_caught(s.body->owner = s.second, "another owner");
}

SUITE(ir, order_and_scope, labels_stay_in_order_wherever_nodes_crowd, replacing_reaches_inner_graphs_and_outputs,
      removing_an_owner_lets_go_of_what_its_graph_read, outputs_stay_ahead_of_pins, inlining_moves_nodes_and_pins_out,
      a_constant_counts_while_it_is_read, edits_feed_the_worklist, the_verifier_catches_broken_values,
      the_verifier_catches_broken_graphs)
