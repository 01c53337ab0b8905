#include "compiler.h"

/* As a string, which C compilers read far faster than a list of numbers. It is read a range at a time, so no weight is
 * ever in memory whole. */
static void write_weight(FILE *out, Value weight)
{
    enum { RANGE = 1 << 18, BYTES_PER_LINE = 28 };
    static int64_t range[RANGE];
    int64_t count = onnxfold_value_count(weight);
    fprintf(out, "static const union { char bytes[%zu]; %s at[%lld]; } weight%d = {\"", byte_size(weight) + 1,
            c_type(weight), (long long)count + 1, onnxfold_value_id(weight));
    for (int64_t first = 0; first < count; first += RANGE) {
        int64_t length = count - first < RANGE ? count - first : RANGE;
        if (onnxfold_value_read(weight, onnxfold_value_type(weight), first, length, range))
            refuse(NULL, "a weight cannot be read");
        for (size_t i = 0; i < (size_t)length * element_size(weight); i++)
            fprintf(out, "%s\\%o", i % BYTES_PER_LINE ? "" : "\"\n    \"", ((const unsigned char *)range)[i]);
    }
    fprintf(out, "\"};\n");
}

static void write_function(FILE *out, Node node)
{
    const Operator *row = operator_of(node);
    for (int i = 1; i < onnxfold_node_output_count(node); i++)
        if (onnxfold_node_output(node, i))
            refuse(node, "it has more than one result");
    if (!row->write)
        return;
    fprintf(out, "\nstatic void %s%d(", row->name, onnxfold_node_id(node));
    for (int i = 0; i < onnxfold_node_input_count(node); i++)
        if (onnxfold_node_input(node, i))
            fprintf(out, "const %s *x%d, ", c_type(onnxfold_node_input(node, i)), i);
    fprintf(out, "%s *y)\n", c_type(onnxfold_node_output(node, 0)));
    line(out, "{");
    row->write(out, node, row->detail);
    line(out, "}");
}

static Text address_of(const onnxfold_graph *graph, const Memory *memory, Value value)
{
    Value owner = memory->owners[onnxfold_value_id(value)];
    if (onnxfold_value_producer(owner))
        return text("(void *)(memory + %zu)", memory->offsets[onnxfold_value_id(owner)]);
    for (int i = 0; i < onnxfold_graph_input_count(graph); i++)
        if (onnxfold_graph_input(graph, i) == owner)
            return text("inputs[%d]", i);
    return text("weight%d.at", onnxfold_value_id(owner));
}

static void write_run(FILE *out, const onnxfold_graph *graph)
{
    Memory memory = plan_memory(graph);
    line(out, "\nvoid run(const void *const *inputs, void *const *outputs)\n{");
    line(out, "char *memory = malloc(%zu);", memory.size + 1);
    line(out, "if (!memory) abort();");
    for (int i = 0; i < onnxfold_graph_node_count(graph); i++) {
        Node node = onnxfold_graph_node(graph, i);
        if (!operator_of(node)->write)
            continue;
        fprintf(out, "    %s%d(", operator_of(node)->name, onnxfold_node_id(node));
        for (int j = 0; j < onnxfold_node_input_count(node); j++)
            if (onnxfold_node_input(node, j))
                fprintf(out, "%s, ", address_of(graph, &memory, onnxfold_node_input(node, j)).at);
        fprintf(out, "%s);\n", address_of(graph, &memory, onnxfold_node_output(node, 0)).at);
    }
    for (int i = 0; i < onnxfold_graph_output_count(graph); i++) {
        Value output = onnxfold_graph_output(graph, i);
        line(out, "memcpy(outputs[%d], %s, %zu);", i, address_of(graph, &memory, output).at, byte_size(output));
    }
    line(out, "free(memory);");
    line(out, "}");
    free_memory(&memory);
}

void write_program(FILE *out, const onnxfold_graph *graph)
{
    line(out, "#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n#include <tgmath.h>\n");
    for (int i = 0; i < onnxfold_graph_constant_count(graph); i++)
        write_weight(out, onnxfold_graph_constant(graph, i));
    for (int i = 0; i < onnxfold_graph_node_count(graph); i++)
        write_function(out, onnxfold_graph_node(graph, i));
    write_run(out, graph);
}
