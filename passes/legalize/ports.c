#include "passes/legalize/ports.h"

#include "src/ir/edit.h"

Uses redeclare_input(Rewriter *rw, Value *input, Fact fact)
{
    Uses readers = {0};
    FOR_EACH_USE (use, input)
        VEC_PUSH(rw->arena, &readers, use);
    value_declare(rw->arena, input, &fact);
    return readers;
}

void redirect(Uses readers, Value *value)
{
    for (size_t i = 0; i < readers.count; i++)
        node_set_input(readers.at[i]->user, use_index(readers.at[i]), value);
}

bool replace_output(Graph *graph, int index, Value *with)
{
    if (with)
        node_set_input(graph->sink, index, with);
    return with;
}
