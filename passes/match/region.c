#include "passes/match/region.h"

int region_index(const Region *region, const Node *node)
{
    for (int i = 0; i < region->count; i++)
        if (region->nodes[i] == node)
            return i;
    return -1;
}

bool region_owns(const Region *region, const Value *value)
{
    FOR_EACH_USE (use, value)
        if (region_index(region, use->user) < 0)
            return false;
    return true;
}

bool region_grow(Region *region, bool (*admits)(const Node *node))
{
    const Node *last = region->nodes[region->count - 1];
    Node *best = NULL;
    for (int i = 0; i < region->count && region->count < MAX_REGION; i++) {
        for (int j = 0; j < region->nodes[i]->input_count; j++) {
            const Value *input = node_input(region->nodes[i], j);
            Node *node = input ? input->producer : NULL;
            bool joins = node && node->state == NODE_INFERRED && node->graph == last->graph &&
                         node->order < last->order && (!best || node->order > best->order) && admits(node);
            for (int k = 0; joins && k < node->output_count; k++)
                joins = region_owns(region, node->outputs[k]);
            best = joins ? node : best;
        }
    }
    if (best)
        region->nodes[region->count++] = best;
    return best != NULL;
}
