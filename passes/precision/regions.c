/* A region is a set of units with the same fate that read each other's values. Casts stand between regions. */
#include "passes/precision/steps.h"

#include "src/base/text.h"

enum { ARGUMENT_ELEMENTS = 16 }; /* a constant with more is a weight */

typedef struct Region Region;
struct Region {
    Region *parent;
    bool gains;    /* by converting */
    bool has_edge; /* which needs a Cast */
    size_t listed; /* its place among the kept regions, counted from 1 */
};

static Region *region_of(const Plan *plan, Region *regions, const Unit *unit)
{
    Region *region = &regions[unit - plan->units];
    for (; region->parent; region = region->parent)
        if (region->parent->parent)
            region->parent = region->parent->parent;
    return region;
}

static Region *find_regions(const Plan *plan)
{
    Region *regions = NEW(plan->arena, Region, plan->unit_count);
    const Unit *no_choice = &plan->units[plan->unit_count - 1];
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const Node *node = plan->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            const Unit *has = unit_of_value(plan, node_input(node, i)), *wants = unit_of_use(plan, &node->inputs[i]);
            if (!has || !wants || wants == no_choice || converts(has) != converts(wants))
                continue;
            Region *a = region_of(plan, regions, has), *b = region_of(plan, regions, wants);
            if (a != b)
                b->parent = a;
        }
    }
    return regions;
}

static bool is_weight(const Value *value)
{
    const Tensor *tensor = value->kind == VALUE_CONSTANT ? value->fact.constant : NULL;
    return tensor && (tensor->count > ARGUMENT_ELEMENTS || (tensor->rank > 1 && tensor->count > 1));
}

static void weigh_node(const Plan *plan, Region *regions, const Node *node)
{
    const Unit *own = unit_of_node(plan, node);
    bool meets_narrow = node->kind == OP_CAST && node->state != NODE_INVALID &&
                        (node_input(node, 0)->fact.type == plan->to || node->outputs[0]->fact.type == plan->to);
    if (own)
        region_of(plan, regions, own)->gains |= is_product(node) || meets_narrow;
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        const Unit *has = unit_of_value(plan, value), *wants = unit_of_use(plan, &node->inputs[i]);
        if (has)
            region_of(plan, regions, has)->gains |=
                meets_narrow || (value->kind == VALUE_INPUT && !value->graph->owner);
        if (wants)
            region_of(plan, regions, wants)->gains |= is_weight(value) || node == plan->model->graph->sink;
        if (has && wants && converts(has) != converts(wants))
            region_of(plan, regions, converts(has) ? has : wants)->has_edge = true;
    }
}

/* A Cast from another type can give the narrow one itself. */
static void release_cast(const Plan *plan, const Node *node)
{
    if (node->kind != OP_CAST || node->state != NODE_INFERRED || !is_planned(plan, node->outputs[0]) ||
        !parameter_accepts(signature_output(node->signature, 0), plan->to))
        return;
    FOR_EACH_USE (use, node->outputs[0])
        if (!converts(unit_of_use(plan, use)))
            return;
    unit_of_node(plan, node)->why = unit_of_value(plan, node->outputs[0])->why = NULL;
}

void smooth_regions(Plan *plan)
{
    for (size_t i = 0; i < plan->nodes.count; i++)
        release_cast(plan, plan->nodes.at[i]);
    Region *regions = find_regions(plan);
    for (size_t i = 0; i < plan->nodes.count; i++)
        weigh_node(plan, regions, plan->nodes.at[i]);
    for (Unit *unit = plan->units; unit < plan->units + plan->unit_count; unit++) {
        const Region *region = region_of(plan, regions, unit);
        if (!unit->parent && region->has_edge && !region->gains)
            keep(unit, "converting it would only add Casts");
    }
}

KeptRegions list_kept_regions(const Plan *plan)
{
    Arena *lasting = plan->model->arena;
    Region *regions = find_regions(plan);
    KeptRegions kept = {0};
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *node = plan->nodes.at[i];
        const Unit *unit = unit_of_node(plan, node);
        if (!unit || converts(unit))
            continue;
        Region *region = region_of(plan, regions, unit);
        if (!kept.at || !region->listed) {
            VEC_PUSH(lasting, &kept, (KeptRegion){0});
            region->listed = kept.count;
        }
        VEC_PUSH(lasting, &kept.at[region->listed - 1], ((KeptNode){node, node_label(node), unit->why}));
    }
    return kept;
}
