#include "src/ir/edit.h"

#define ORDER_STEP ((uint64_t)1 << 24)

Model *model_new(Env *env)
{
    Model *model = NEW(env->lasting, Model, 1);
    *model = (Model){.env = env, .arena = env->lasting, .dims = dim_pool_new(env->lasting)};
    return model;
}

Graph *graph_new(Model *model, Node *owner)
{
    Graph *graph = NEW(model->arena, Graph, 1);
    *graph = (Graph){.model = model, .owner = owner};
    graph->first = graph->sink = node_new(graph, NULL, 0, 0);
    graph->sink->order = UINT64_MAX;
    return graph;
}

Value *value_new(Graph *graph, ValueKind kind, const char *name)
{
    Value *value = NEW(graph->model->arena, Value, 1);
    *value =
        (Value){.kind = kind, .id = graph->model->values_made++, .name = name, .graph = graph, .fact = fact_unknown()};
    return value;
}

static void become_constant(Value *value, const Tensor *tensor)
{
    Model *model = value->graph->model;
    Fact old = value->fact;
    value->fact = fact_of_tensor(model->arena, tensor_retain(tensor));
    fact_release(&old);
    value->kind = VALUE_CONSTANT;
    value->stored_size = value->sparse ? value->stored_size : tensor_file_size(tensor);
    if (value->uses)
        model->constant_bytes += value->stored_size;
}

Value *constant_new(Graph *graph, const Tensor *tensor)
{
    Value *value = value_new(graph, VALUE_CONSTANT, NULL);
    become_constant(value, tensor);
    return value;
}

static Value *result_new(Node *node)
{
    Value *value = value_new(node->graph, VALUE_RESULT, NULL);
    value->producer = node;
    return value;
}

Node *node_new(Graph *graph, const Signature *signature, int input_count, int output_count)
{
    Arena *arena = graph->model->arena;
    Node *node = NEW(arena, Node, 1);
    *node = (Node){.signature = signature,
                   .graph = graph,
                   .id = graph->model->nodes_made++,
                   .stale = true,
                   .lineage.made_in = current_step(graph->model),
                   .input_count = input_count,
                   .output_count = output_count,
                   .op_type = "",
                   .domain = ""};
    if (signature) {
        node->kind = signature->kind;
        node->op_type = op_name(node->kind);
        node->domain = domain_infos[op_infos[node->kind].domain].name;
    }
    node->inputs = NEW(arena, Use, input_count);
    for (int i = 0; i < input_count; i++)
        node->inputs[i].user = node;
    node->outputs = NEW(arena, Value *, output_count);
    for (int i = 0; i < output_count; i++)
        node->outputs[i] = result_new(node);
    return node;
}

void node_enqueue(Node *node)
{
    Model *model = node->graph->model;
    if (node->queued || node->removed || is_sink(node) || !model->sweep)
        return;
    node->queued = true;
    VEC_PUSH(model->arena, &model->pending, node);
}

/* A node that the sweep has yet to reach will be looked at anyway. */
static void revisit(Node *node)
{
    if (node->sweep == node->graph->model->sweep)
        node_enqueue(node);
}

static void inputs_changed(Node *node)
{
    revisit(node);
    for (; node; node = node->graph->owner)
        node->stale = true;
}

/* Spreads out the nodes from `next` on, over the shortest run that has room (Dietz and Sleator). */
static void make_room(uint64_t base, Node *next)
{
    uint64_t count = 1;
    Node *end = next;
    for (; end->next && end->order - base <= (count + 1) * (count + 1); end = end->next)
        count++;
    uint64_t step = (end->order - base) / (count + 1);
    step = step < ORDER_STEP ? step : ORDER_STEP;
    for (uint64_t place = 2; next != end; next = next->next)
        next->order = base + step * place++;
}

void node_insert_before(Node *node, Node *next)
{
    uint64_t base = next->previous ? next->previous->order : 0;
    if (next->order - base < 2)
        make_room(base, next);
    uint64_t half = (next->order - base) / 2;
    node->order = base + (half < ORDER_STEP ? half : ORDER_STEP);
    node->graph = next->graph;
    node->previous = next->previous;
    node->next = next;
    *(next->previous ? &next->previous->next : &next->graph->first) = node;
    next->previous = node;
    node->sweep = next->graph->model->sweep;
    node_enqueue(node);
}

static void detach(Use *use)
{
    Value *value = use->value;
    if (!value)
        return;
    *(use->previous ? &use->previous->next : &value->uses) = use->next;
    if (use->next)
        use->next->previous = use->previous;
    use->value = NULL;
    Model *model = value->graph->model;
    if (--value->use_count > 0)
        return;
    if (value->producer) {
        if (--value->producer->outputs_read == 0)
            note_last_reader(value, use->user);
        node_enqueue(value->producer);
    } else if (value->kind == VALUE_CONSTANT) {
        model->constant_bytes -= value->stored_size;
        VEC_PUSH(model->arena, &model->orphans, value);
    }
}

static void attach(Use *use, Value *value)
{
    if (!value)
        return;
    *use = (Use){value, use->user, NULL, value->uses};
    if (value->uses)
        value->uses->previous = use;
    value->uses = use;
    if (value->use_count++ > 0)
        return;
    if (value->kind == VALUE_CONSTANT)
        value->graph->model->constant_bytes += value->stored_size;
    if (!value->producer)
        return;
    value->producer->outputs_read++;
    value->producer->lineage.ended_in = 0;
    if (value->producer->state == NODE_KNOWN && !fact_is_known(&value->fact))
        inputs_changed(value->producer); /* it was not computed while nothing read it */
}

static void relink(Use *use, Value *value)
{
    detach(use);
    attach(use, value);
    inputs_changed(use->user);
}

static void note_change(Node *node)
{
    node->lineage.changed_in = current_step(node->graph->model);
}

void node_set_input(Node *node, int index, Value *value)
{
    relink(&node->inputs[index], value);
    note_change(node);
}

void node_set_version(Node *node, const Signature *signature, int input_count, Value *const *inputs)
{
    for (int i = 0; i < node->input_count; i++)
        detach(&node->inputs[i]);
    if (input_count > node->input_count)
        node->inputs = NEW(node->graph->model->arena, Use, input_count);
    node->signature = signature;
    node->input_count = input_count;
    for (int i = 0; i < input_count; i++) {
        node->inputs[i] = (Use){.user = node};
        attach(&node->inputs[i], inputs[i]);
    }
    inputs_changed(node);
    note_change(node);
}

void node_set_operator(Node *node, const Signature *signature, Attributes attributes)
{
    node->signature = signature;
    node->kind = signature->kind;
    node->op_type = op_name(node->kind);
    node->attributes = attributes_copy(node->graph->model->arena, attributes);
    inputs_changed(node);
    note_change(node);
}

static void unlink_node(Node *node)
{
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    node->next->previous = node->previous;
}

/* Lets go of all that the node and the graphs inside it hold. */
static void dismantle(Node *node)
{
    node->removed = true;
    if (!node->lineage.ended_in)
        node->lineage.ended_in = current_step(node->graph->model);
    Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++)
        for (Node *member = inner->sink; member; member = member->previous)
            dismantle(member);
    for (int i = 0; i < node->input_count; i++)
        detach(&node->inputs[i]);
    for (int i = 0; i < node->output_count; i++) {
        fact_release(&node->outputs[i]->fact);
        node->outputs[i]->fact = fact_unknown();
        node->outputs[i]->kind = VALUE_GONE;
    }
}

void node_remove(Node *node)
{
    unlink_node(node);
    dismantle(node);
}

void node_remove_outputs(Node *node, const bool *doomed)
{
    int kept = 0;
    for (int i = 0; i < node->output_count; i++) {
        if (doomed[i])
            fact_release(&node->outputs[i]->fact);
        else
            node->outputs[kept++] = node->outputs[i];
    }
    node->output_count = kept;
}

static void insert_port(Graph *graph, int index, Value *value, Port port)
{
    Node *sink = graph->sink;
    size_t capacity = graph->ports.capacity;
    VEC_PUSH(graph->model->arena, &graph->ports, port);
    if (graph->ports.capacity != capacity) {
        Use *old = sink->inputs;
        sink->inputs = NEW(graph->model->arena, Use, graph->ports.capacity);
        for (size_t i = 0; i < graph->ports.capacity; i++)
            sink->inputs[i].user = sink;
        for (int i = 0; i < sink->input_count; i++) {
            attach(&sink->inputs[i], old[i].value);
            detach(&old[i]);
        }
    }
    for (int i = sink->input_count++; i > index; i--) {
        node_set_input(sink, i, node_input(sink, i - 1));
        graph->ports.at[i] = graph->ports.at[i - 1];
    }
    node_set_input(sink, index, value);
    graph->ports.at[index] = port;
}

void graph_add_output(Graph *graph, Value *value, Port port)
{
    insert_port(graph, graph->output_count++, value, port);
}

/* Of the ports from `first` up to `end`. Returns how many went. */
static int remove_ports(Graph *graph, int first, int end, const bool *doomed)
{
    Node *sink = graph->sink;
    int kept = 0;
    for (int i = 0; i < sink->input_count; i++) {
        if (i >= first && i < end && doomed[i - first])
            continue;
        if (kept != i)
            node_set_input(sink, kept, node_input(sink, i));
        graph->ports.at[kept++] = graph->ports.at[i];
    }
    for (int i = kept; i < sink->input_count; i++)
        node_set_input(sink, i, NULL);
    int removed = sink->input_count - kept;
    graph->ports.count = (size_t)kept;
    sink->input_count = kept;
    return removed;
}

void graph_remove_outputs(Graph *graph, const bool *doomed)
{
    graph->output_count -= remove_ports(graph, 0, graph->output_count, doomed);
}

void graph_remove_input(Graph *graph, int index)
{
    Fact *declared = COPY(graph->model->arena, Fact, graph->declared_inputs, graph->inputs.count);
    graph->inputs.count--;
    for (size_t i = (size_t)index; i < graph->inputs.count; i++) {
        graph->inputs.at[i] = graph->inputs.at[i + 1];
        declared[i] = declared[i + 1];
    }
    graph->declared_inputs = declared;
}

void graph_remove_pins(Graph *graph, const bool *doomed)
{
    for (int i = graph->output_count; i < graph->sink->input_count; i++)
        if (doomed[i - graph->output_count])
            node_input(graph->sink, i)->pinned = false;
    remove_ports(graph, graph->output_count, graph->sink->input_count, doomed);
}

void value_pin(Value *value)
{
    if (!value->pinned)
        insert_port(value->graph, value->graph->sink->input_count, value, (Port){value->name, NULL});
    value->pinned = true;
}

void value_replace(Value *value, Value *with)
{
    if (value == with)
        return;
    if (value->name && (!with->name || (with->name_is_hint && !value->name_is_hint))) {
        with->name = value->name;
        with->name_is_hint = value->name_is_hint;
        with->info = value->info;
    }
    while (value->uses)
        relink(value->uses, with);
    note_replacement(value, with);
}

static void readers_changed(const Value *value)
{
    FOR_EACH_USE (use, value)
        inputs_changed(use->user);
}

Value *node_store_output(Node *producer, int index)
{
    Value *value = producer->outputs[index];
    if (value->uses && --producer->outputs_read == 0)
        note_last_reader(value, value->uses->user);
    Value *unread = result_new(producer);
    unread->name = producer->op_type;
    unread->name_is_hint = true;
    producer->outputs[index] = unread;
    value->producer = NULL;
    become_constant(value, value->fact.constant);
    node_enqueue(producer);
    FOR_EACH_USE (use, value)
        revisit(use->user);
    return value;
}

void input_make_constant(Value *value, const Tensor *tensor)
{
    Graph *graph = value->graph;
    size_t at = graph->inputs.count - 1;
    while (graph->inputs.at[at] != value)
        at--;
    for (graph->inputs.count--; at < graph->inputs.count; at++)
        graph->inputs.at[at] = graph->inputs.at[at + 1];
    value->record = value->info = NULL;
    value->from_file = value->sparse = value->has_default = false;
    become_constant(value, tensor);
    readers_changed(value);
}

size_t inputs_take_defaults(Graph *graph)
{
    size_t count = graph->inputs.count;
    graph->inputs.count = 0;
    for (size_t i = 0; i < count; i++) {
        Value *input = graph->inputs.at[i];
        if (!input->initializer) {
            graph->inputs.at[graph->inputs.count++] = input;
            continue;
        }
        input->has_default = false;
        become_constant(input, input->initializer);
        readers_changed(input);
    }
    return count - graph->inputs.count;
}

static void set_fact(Value *value, Fact fact)
{
    Model *model = value->graph->model;
    Fact old = value->fact;
    value->fact = fact_retain(model->arena, &fact);
    fact_release(&old);
    for (int i = 0; i < value->fact.rank; i++)
        if (dim_is_unknown(value->fact.dims[i]))
            value->fact.dims[i] = dim_fresh(model->dims);
    readers_changed(value);
}

void value_learn(Arena *scratch, Value *value, const Fact *fact)
{
    Fact met = fact_meet(scratch, &value->fact, fact);
    if (!facts_identical(&met, &value->fact))
        set_fact(value, met);
}

void value_declare(Arena *scratch, Value *value, const Fact *fact)
{
    set_fact(value, fact_copy(scratch, fact));
}

void value_forget(Arena *scratch, Value *value)
{
    value->name = value->producer->op_type;
    value->name_is_hint = true;
    value->info = NULL;
    set_fact(value, fact_without_values(scratch, &value->fact));
}

void constant_make_opaque(Arena *scratch, Value *value)
{
    value->graph->model->constant_bytes -= value->uses ? value->stored_size : 0;
    value->kind = VALUE_OPAQUE;
    value->initializer = value->record ? NULL : tensor_hold(value->graph->model->arena, value->fact.constant);
    set_fact(value, fact_without_values(scratch, &value->fact));
}

void inline_subgraph(Node *node, Graph *graph)
{
    while (graph->first != graph->sink) {
        Node *moved = graph->first;
        unlink_node(moved);
        node_insert_before(moved, node);
        for (int i = 0; i < moved->output_count; i++)
            moved->outputs[i]->graph = node->graph;
    }
    for (int i = 0; i < node->output_count; i++)
        value_replace(node->outputs[i], graph_output(graph, i));
    for (int i = graph->output_count; i < graph->sink->input_count; i++)
        insert_port(node->graph, node->graph->sink->input_count, graph_output(graph, i), graph->ports.at[i]);
    node_remove(node);
}

void release_orphans(Model *model)
{
    for (size_t i = 0; i < model->orphans.count; i++) {
        Value *value = model->orphans.at[i];
        if (value->uses || value->kind != VALUE_CONSTANT)
            continue;
        fact_release(&value->fact);
        value->fact = fact_unknown();
        value->kind = VALUE_GONE;
    }
    model->orphans.count = 0;
}

void remove_dead_nodes(const Graph *graph)
{
    for (Node *node = graph->sink->previous; node; node = node->previous)
        if (node_is_dead(node))
            node_remove(node);
}

void remove_with_feeders(Arena *scratch, Node *node)
{
    VEC(Node *) doomed = {0};
    VEC_PUSH(scratch, &doomed, node);
    while (doomed.count) {
        node = doomed.at[--doomed.count];
        if (node->removed || !node_is_dead(node))
            continue;
        for (int i = 0; i < node->input_count; i++)
            if (node_input(node, i) && node_input(node, i)->producer)
                VEC_PUSH(scratch, &doomed, node_input(node, i)->producer);
        node_remove(node);
    }
}
