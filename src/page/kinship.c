#include "src/page/kinship.h"

typedef VEC(const Node *) Chain;

Fate fate_of(SideTable *memo, const Node *node)
{
    /* Two nodes may be each other's heirs, so each is marked as it is passed. */
    static const Fate passed = {0};
    Chain chain = {0};
    for (; node && node->removed && !side_get(memo, node->id); node = node->lineage.heir) {
        side_set(memo, node->id, &passed);
        VEC_PUSH(memo->arena, &chain, node);
    }
    Fate fate = !node           ? passed
                : node->removed ? *(const Fate *)side_get(memo, node->id)
                                : (Fate){is_sink(node) ? NULL : node, !is_sink(node)};
    while (chain.count) {
        node = chain.at[--chain.count];
        if (fate.absorbed || !node->lineage.absorbed || !fate.step)
            fate.step = node->lineage.ended_in;
        fate.absorbed &= node->lineage.absorbed;
        side_set(memo, node->id, COPY(memo->arena, Fate, &fate, 1));
    }
    return fate;
}

const Node *ancestor_of(SideTable *memo, const Node *node)
{
    Chain chain = {0};
    for (; node->lineage.origin && !side_get(memo, node->id); node = node->lineage.origin)
        VEC_PUSH(memo->arena, &chain, node);
    const Node *first = node->lineage.origin ? side_get(memo, node->id) : node;
    while (chain.count)
        side_set(memo, chain.at[--chain.count]->id, first);
    return first->lineage.made_in ? NULL : first;
}
