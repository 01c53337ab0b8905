/* Loops that need not be loops, or need no sequence. Measure: the number of Loops, then of sequences that they carry.
 */
#include "passes/match/match.h"

#include "src/ir/clone.h"
#include "src/ir/edit.h"

/* A Loop and its body both take a count and a condition before the carried values. The body's results begin with the
 * condition. */
enum { COUNT = 0, CONDITION = 1, FIRST_CARRIED = 2, MAX_TRIPS = 32 };

static bool count_trips(Rewriter *rw, const Node *loop, int *trips)
{
    const Graph *body = node_subgraph(loop, 0);
    const Value *goes_on = graph_output(body, 0);
    double count;
    if (!known_fill(rw, node_input(loop, COUNT), &count) || count < 1 || count > MAX_TRIPS ||
        (node_input(loop, CONDITION) && !is_filled_with(rw, node_input(loop, CONDITION), 1)))
        return false;
    *trips = (int)count;
    return *trips == 1 || goes_on == body->inputs.at[CONDITION] || is_filled_with(rw, goes_on, 1);
}

/* Each copy of a random node would start from its seed again. */
static void note_uncopyable(Node *node, void *data)
{
    bool *found = data;
    *found |= node->state < NODE_INFERRED || !node->signature || node->traits & RANDOM || node->kind == OP_DROPOUT ||
              node->graph->sink->input_count > node->graph->output_count;
}

/* The nodes of one trip that stay once the trip's number is known and its sequences are resolved. */
static int64_t work_per_trip(Arena *arena, const Graph *body)
{
    Table known = {arena};
    *address_slot(&known, body->inputs.at[COUNT]) = *address_slot(&known, body->inputs.at[CONDITION]) = &known;
    int64_t work = count_nodes(body);
    FOR_EACH_NODE (node, body) {
        bool folds = !node_subgraph(node, 0);
        for (int i = 0; i < node->input_count; i++)
            folds &=
                !node_input(node, i) || node_input(node, i)->fact.constant || address_get(&known, node_input(node, i));
        for (int i = 0; folds && i < node->output_count; i++)
            *address_slot(&known, node->outputs[i]) = &known;
        work -=
            folds || node->kind == OP_SEQUENCE_INSERT ||
            (node->kind == OP_SEQUENCE_AT && node_input(node, 0)->producer && address_get(&known, node_input(node, 1)));
    }
    return work;
}

static bool is_no_larger_unrolled(Rewriter *rw, const Node *loop, int trips)
{
    const Graph *body = node_subgraph(loop, 0);
    int carried = loop->input_count - FIRST_CARRIED;
    /* The Loop, and the Identity that hands its condition on. */
    int64_t before = 2 + count_nodes(body), after = trips * work_per_trip(rw->arena, body);
    after += (int64_t)(loop->output_count - carried) * (trips + 1);
    for (int i = 0; i < carried; i++) {
        const Value *first = node_input(loop, FIRST_CARRIED + i);
        const Node *reader = sole_reader(loop->outputs[i]);
        bool joined = reader && reader->kind == OP_CONCAT_FROM_SEQUENCE;
        before += producer_of(first, OP_SEQUENCE_EMPTY) != NULL;
        if (first->fact.kind == FACT_SEQUENCE && (!joined || attr_int(reader->attributes, "new_axis", 0)))
            after += trips;
    }
    return trips == 1 || after <= before;
}

static bool can_unroll(Rewriter *rw, const Node *loop)
{
    const Graph *body = node_subgraph(loop, 0);
    bool uncopyable = false;
    for_all_nodes(body, note_uncopyable, &uncopyable);
    for (int i = 0; i < loop->input_count; i++) {
        const Fact *fact = &body->inputs.at[i]->fact;
        uncopyable |= i < FIRST_CARRIED ? !dim_is(fact_count(fact), 1) || fact->rank > 1
                                        : !node_input(loop, i) || body->declared_inputs[i].kind == FACT_OPTIONAL ||
                                              (fact->kind != FACT_TENSOR && fact->kind != FACT_SEQUENCE);
    }
    for (int i = loop->input_count - FIRST_CARRIED; i < loop->output_count; i++) {
        ElementType type = graph_output(body, 1 + i)->fact.type;
        uncopyable |= !type || is_storage_type(type) || !has_operator(rw, OP_UNSQUEEZE, type) ||
                      !has_operator(rw, OP_CONCAT, type);
    }
    return !uncopyable;
}

/* Loop(2, body, x) => body(1, body(0, x)) */
static bool unroll_loop(Rewriter *rw, Node *node)
{
    const Graph *body = node_subgraph(node, 0);
    int trips, carried = node->input_count - FIRST_CARRIED;
    if (!count_trips(rw, node, &trips) || !can_unroll(rw, node) || !is_no_larger_unrolled(rw, node, trips))
        return false;
    Value **inputs = inputs_of(rw, node), **scanned = NEW(rw->arena, Value *, (size_t)node->output_count * trips);
    for (int trip = 0; trip < trips; trip++) {
        inputs[COUNT] = emit_loop_counter(rw, body->inputs.at[COUNT], TYPE_INT64, trip);
        inputs[CONDITION] = emit_loop_counter(rw, body->inputs.at[CONDITION], TYPE_BOOL, 1);
        Value **results = copy_subgraph(rw->arena, node, body, inputs) + 1;
        for (int i = 0; i < node->output_count; i++) {
            if (i < carried)
                inputs[FIRST_CARRIED + i] = results[i];
            else
                scanned[i * trips + trip] = emit_unsqueeze(rw, results[i], INTS(0));
        }
    }
    /* Not by rewrite_value, which may refuse: the copies are in the graph by now. */
    for (int i = 0; i < node->output_count; i++) {
        Value *result = i < carried
                            ? inputs[FIRST_CARRIED + i]
                            : emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), trips, scanned + i * trips);
        if (result)
            value_replace(node->outputs[i], result);
    }
    return true;
}

/* The tensor that each trip appends to this carried sequence, if that begins empty and nothing else looks at it. */
static Value *appended_item(const Node *loop, int carried)
{
    const Graph *body = node_subgraph(loop, 0);
    const Value *next = graph_output(body, 1 + carried), *sequence = body->inputs.at[FIRST_CARRIED + carried];
    const Node *insert = next->use_count == 1 ? producer_of(next, OP_SEQUENCE_INSERT) : NULL;
    const Value *first = node_input(loop, FIRST_CARRIED + carried);
    return first && first->fact.kind == FACT_SEQUENCE && first->fact.length == 0 && insert &&
                   sole_reader(sequence) == insert && !node_input(insert, 2)
               ? node_input(insert, 1)
               : NULL;
}

/* The Loop's output for that carried value becomes its last, and holds the items of all trips. */
static void scan_instead_of_carrying(Rewriter *rw, Node *loop, int carried, Value *item)
{
    Graph *body = node_subgraph(loop, 0);
    Node *insert = graph_output(body, 1 + carried)->producer;
    bool *doomed = NEW(rw->arena, bool, body->output_count + 1);
    doomed[1 + carried] = true;
    graph_add_output(body, item, (Port){body->ports.at[1 + carried].name});
    graph_remove_outputs(body, doomed);
    node_remove(insert);
    graph_remove_input(body, FIRST_CARRIED + carried);

    Value **inputs = NEW(rw->arena, Value *, loop->input_count), *scanned = loop->outputs[carried];
    for (int i = 0; i < loop->input_count - 1; i++)
        inputs[i] = node_input(loop, i + (i >= FIRST_CARRIED + carried));
    node_set_version(loop, loop->signature, loop->input_count - 1, inputs);
    for (int i = carried; i < loop->output_count; i++)
        loop->outputs[i] = i + 1 < loop->output_count ? loop->outputs[i + 1] : scanned;
    Fact stacked = fact_of_rank(rw->arena, item->fact.type, item->fact.rank + 1);
    value_forget(rw->arena, scanned);
    value_declare(rw->arena, scanned, &stacked);
}

/* ConcatFromSequence(a Loop's list of items, new_axis) => a scanned output. With no trips the original fails. */
static bool scan_sequence(Rewriter *rw, Node *node)
{
    Value *sequence = node_input(node, 0);
    Node *loop = sole_reader(sequence) ? sequence->producer : NULL;
    if (!loop || loop->kind != OP_LOOP || loop->state != NODE_INFERRED || !attr_int(node->attributes, "new_axis", 0))
        return false;
    int carried = 0, axis;
    while (loop->outputs[carried] != sequence)
        carried++;
    Value *item = carried < loop->input_count - FIRST_CARRIED ? appended_item(loop, carried) : NULL;
    if (!item || !item->fact.type || !fact_has_rank(&item->fact) || !has_operator(rw, OP_TRANSPOSE, item->fact.type) ||
        !normalize_axis(attr_int(node->attributes, "axis", 0), item->fact.rank + 1, &axis))
        return false;
    int64_t *order = NEW(rw->arena, int64_t, item->fact.rank + 1);
    for (int i = 0; i <= item->fact.rank; i++)
        order[i] = i == axis ? 0 : i + (i < axis);
    scan_instead_of_carrying(rw, loop, carried, item);
    Attributes moved = ATTRIBUTES(ints_attribute("perm", (Ints){order, item->fact.rank + 1}));
    value_replace(node->outputs[0],
                  axis == 0
                      ? sequence
                      : emit_version(rw, signature_at(OP_TRANSPOSE, rw->opset), moved, 1, &sequence, 1)->outputs[0]);
    return true;
}

const Rule loop_rules[] = {
    {"unroll-loop", LEVEL_EXACT, STAGE_FUSE, ON(OP_LOOP), unroll_loop,
     "A Loop of a known count is written out, where that takes no more nodes."},
    {"scan-sequence", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT_FROM_SEQUENCE), scan_sequence,
     "A list that a Loop appends to, and that is then stacked, becomes a scanned output."},
    {0},
};
