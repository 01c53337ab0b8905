/* Gives each value its planned type, and puts a Cast wherever a reader wants the other. */
#include "passes/precision/steps.h"

#include "src/ir/edit.h"

typedef struct Retyper {
    Optimizer *optimizer;
    const Plan *plan;
    Arena *arena;
    VEC(Value *) converted;
    VEC(Use *) crossings; /* that want the type which their value will not have */
    SideTable crossing_count, casts;
} Retyper;

static Fact fact_retyped(Arena *arena, const Fact *fact, ElementType type)
{
    if (fact->element)
        return fact_of_container(arena, fact->kind, fact_retyped(arena, fact->element, type));
    Fact retyped = fact_without_values(arena, fact);
    retyped.type = type;
    return retyped;
}

static Node *cast_before(const Retyper *retyper, Node *next, Value *value, ElementType type)
{
    Model *model = retyper->plan->model;
    Node *cast = node_new(next->graph, signature_at(OP_CAST, model->opsets.onnx), 1, 1);
    cast->attributes = attributes_copy(model->arena, ATTRIBUTES(int_attribute("to", type)));
    node_insert_before(cast, next);
    node_set_input(cast, 0, value);
    cast->outputs[0]->name =
        arena_format(model->arena, "%s_%s", value->name ? value->name : "Cast", element_name(type));
    cast->outputs[0]->name_is_hint = true;
    infer_node(&retyper->optimizer->inferrer, cast);
    return cast;
}

/* By the kernel, which leaves a large one for the writer to compute. NULL if it declines. */
static Tensor *cast_tensor(const Retyper *retyper, const Tensor *tensor)
{
    Graph *graph = retyper->plan->model->graph;
    Node *cast = cast_before(retyper, graph->first, constant_new(graph, tensor), retyper->plan->to);
    const Tensor *result = cast->outputs[0]->fact.constant;
    Tensor *held = result ? tensor_hold(retyper->plan->model->arena, result) : NULL;
    node_remove(cast);
    return held;
}

/* A constant that no reader wants as it is gives way to the new one. Otherwise the fold policy weighs storing both. */
static Value *cast_constant(const Retyper *retyper, Value *constant)
{
    Node *cast = cast_before(retyper, retyper->plan->model->graph->first, constant, retyper->plan->to);
    const int *crossings = side_get(&retyper->crossing_count, constant->id);
    if (cast->state != NODE_KNOWN || *crossings < constant->use_count - 1)
        return cast->outputs[0];
    Value *stored = node_store_output(cast, 0);
    node_remove(cast);
    stored->graph = constant->graph;
    stored->name = constant->name;
    stored->name_is_hint = constant->name_is_hint;
    return stored;
}

/* In the outermost graph that needs it, and as late as the first reader there. */
static Node *place_for_cast(const Value *value, const Use *first)
{
    return enclosing_node(first->user, value->kind == VALUE_OPAQUE ? value->graph->model->graph : value->graph);
}

static Value *other_precision(Retyper *retyper, const Use *use)
{
    Value *value = use->value, *cast = side_get(&retyper->casts, value->id);
    const Plan *plan = retyper->plan;
    if (!cast && value->kind == VALUE_CONSTANT)
        cast = cast_constant(retyper, value);
    else if (!cast)
        cast = cast_before(retyper, place_for_cast(value, use), value,
                           value->fact.type == plan->to ? plan->from : plan->to)
                   ->outputs[0];
    side_set(&retyper->casts, value->id, cast);
    return cast;
}

static void set_type_attribute(const Retyper *retyper, Node *node)
{
    const Plan *plan = retyper->plan;
    const char *name = type_attribute_of(node);
    if (!name || !node->output_count || !is_planned(plan, node->outputs[0]))
        return;
    Attribute attribute = int_attribute(name, plan->to);
    if (node->kind == OP_CONSTANT_OF_SHAPE) {
        const Tensor *value = attr_tensor(node->attributes, name);
        double fill = value ? tensor_reals(retyper->arena, value)[0] : 0;
        attribute = tensor_attribute(name, tensor_of_reals(retyper->arena, plan->to, INTS(1), &fill));
    }
    node->attributes =
        attributes_copy(plan->model->arena, attributes_with(retyper->arena, node->attributes, attribute));
}

static void note_value(Retyper *retyper, Value *value)
{
    if (converts(unit_of_value(retyper->plan, value)))
        VEC_PUSH(retyper->arena, &retyper->converted, value);
}

/* The plan goes by the old types, so it is read in full before any changes. */
static void read_plan(Retyper *retyper, Node *node)
{
    const Plan *plan = retyper->plan;
    for (size_t i = 0; is_sink(node) && i < node->graph->inputs.count; i++)
        note_value(retyper, node->graph->inputs.at[i]);
    for (int i = 0; i < node->output_count; i++)
        note_value(retyper, node->outputs[i]);
    for (Use *use = node->inputs; use < node->inputs + node->input_count; use++) {
        const Unit *wants = unit_of_use(plan, use);
        if (!wants || converts(wants) == converts(unit_of_value(plan, use->value)))
            continue;
        VEC_PUSH(retyper->arena, &retyper->crossings, use);
        int *count = side_get(&retyper->crossing_count, use->value->id);
        count = count ? count : NEW(retyper->arena, int, 1);
        ++*count;
        side_set(&retyper->crossing_count, use->value->id, count);
    }
    if (converts(unit_of_node(plan, node)))
        set_type_attribute(retyper, node);
}

static void retype_value(const Retyper *retyper, Value *value)
{
    Fact fact = fact_retyped(retyper->arena, &value->fact, retyper->plan->to);
    value_declare(retyper->arena, value, &fact);
    if (value->producer) {
        value->producer->state = NODE_OPAQUE;
        node_enqueue(value->producer);
    }
    if (value->has_default) {
        value->initializer = cast_tensor(retyper, value->initializer);
        value->record = NULL;
    }
}

void retype(Optimizer *optimizer, const Plan *plan)
{
    Model *model = plan->model;
    Retyper retyper = {optimizer, plan, plan->arena, .crossing_count = {plan->arena}, .casts = {plan->arena}};
    int64_t bytes_before = model->constant_bytes;
    for (size_t i = 0; i < plan->nodes.count; i++)
        read_plan(&retyper, plan->nodes.at[i]);
    for (size_t i = 0; i < retyper.converted.count; i++)
        retype_value(&retyper, retyper.converted.at[i]);
    for (size_t i = 0; i < retyper.crossings.count; i++) {
        Use *use = retyper.crossings.at[i];
        ArenaMark mark = arena_mark(optimizer->scratch);
        node_set_input(use->user, use_index(use), other_precision(&retyper, use));
        arena_rewind(optimizer->scratch, mark);
    }
    release_orphans(model);
    if (retyper.converted.count || retyper.crossings.count) {
        model->types_changed = true;
        record_rewrite(&optimizer->journal, PASS_PRECISION, rewrite_label(&optimizer->journal, plan->nodes.at[0]));
    }
    /* The limits on growth are about folding, and move with the weights. */
    optimizer->folder.constant_bytes_limit += model->constant_bytes - bytes_before;
    if (optimizer->journal.report->size_limit)
        optimizer->journal.report->size_limit += model->constant_bytes - bytes_before;
}
