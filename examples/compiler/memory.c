/* A result needs its memory from the node that gives it to the last that reads it, or a view of it. Each takes the
 * lowest place that is free for that time. */
#include "compiler.h"

#include <limits.h>
#include <stdlib.h>

enum { ALIGNMENT = 16 };

typedef struct Block {
    size_t offset, size;
    int until; /* the id of a node */
} Block;

/* By id, of the owners. The ids of nodes follow the order in which they run. */
static int *find_last_readers(const onnxfold_graph *graph, Value *owners)
{
    int *last = allocate((size_t)onnxfold_graph_value_id_limit(graph), sizeof *last);
    for (int i = 0; i < onnxfold_graph_input_count(graph); i++)
        owners[onnxfold_value_id(onnxfold_graph_input(graph, i))] = onnxfold_graph_input(graph, i);
    for (int i = 0; i < onnxfold_graph_constant_count(graph); i++)
        owners[onnxfold_value_id(onnxfold_graph_constant(graph, i))] = onnxfold_graph_constant(graph, i);
    for (int i = 0; i < onnxfold_graph_node_count(graph); i++) {
        Node node = onnxfold_graph_node(graph, i);
        Value result = onnxfold_node_output(node, 0);
        Value owner = operator_of(node)->write ? result : owners[onnxfold_value_id(onnxfold_node_input(node, 0))];
        owners[onnxfold_value_id(result)] = owner;
        int reader = onnxfold_node_id(onnxfold_value_reader(result, onnxfold_value_reader_count(result) - 1));
        if (reader > last[onnxfold_value_id(owner)])
            last[onnxfold_value_id(owner)] = reader;
    }
    for (int i = 0; i < onnxfold_graph_output_count(graph); i++)
        last[onnxfold_value_id(owners[onnxfold_value_id(onnxfold_graph_output(graph, i))])] = INT_MAX;
    return last;
}

/* `live` is sorted by offset, and stays so. Returns the block's offset. */
static size_t place(Block *live, int *count, Block block, int now)
{
    int kept = 0, gap = 0;
    for (int i = 0; i < *count; i++)
        if (live[i].until >= now)
            live[kept++] = live[i];
    for (; gap < kept && live[gap].offset < block.offset + block.size; gap++)
        block.offset = live[gap].offset + live[gap].size;
    for (int i = kept; i > gap; i--)
        live[i] = live[i - 1];
    live[gap] = block;
    *count = kept + 1;
    return block.offset;
}

Memory plan_memory(const onnxfold_graph *graph)
{
    size_t values = (size_t)onnxfold_graph_value_id_limit(graph);
    Memory memory = {allocate(values, sizeof(Value)), allocate(values, sizeof(size_t)), 0};
    int *last = find_last_readers(graph, memory.owners), count = 0;
    Block *live = allocate(values, sizeof *live);
    for (int i = 0; i < onnxfold_graph_node_count(graph); i++) {
        Node node = onnxfold_graph_node(graph, i);
        Value result = onnxfold_node_output(node, 0);
        int id = onnxfold_value_id(result);
        if (memory.owners[id] != result)
            continue;
        Block block = {0, (byte_size(result) / ALIGNMENT + 1) * ALIGNMENT, last[id]};
        memory.offsets[id] = place(live, &count, block, onnxfold_node_id(node));
        if (memory.offsets[id] + block.size > memory.size)
            memory.size = memory.offsets[id] + block.size;
    }
    free(live);
    free(last);
    return memory;
}

void free_memory(Memory *memory)
{
    free(memory->owners);
    free(memory->offsets);
}
