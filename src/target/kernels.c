#include "src/target/kernels.h"

static const KernelTypes *first_row_of(OpKind kind)
{
    int low = 0, high = ort_kernel_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (ort_kernels[middle].kind < kind)
            low = middle + 1;
        else
            high = middle;
    }
    return &ort_kernels[low];
}

static bool row_takes(const KernelTypes *row, const Node *node)
{
    int output = row->parameter - node->signature->input_count;
    const Value *value = output < 0                    ? node_input(node, row->parameter)
                         : output < node->output_count ? node->outputs[output]
                                                       : NULL;
    ElementType type = value && value->fact.kind == FACT_TENSOR ? value->fact.type : TYPE_UNKNOWN;
    /* It casts float16 to float by itself. */
    return !type || row->types & type_bit(type) || (type == TYPE_FLOAT16 && row->types & type_bit(TYPE_FLOAT));
}

bool has_ort_kernel(const Node *node, int64_t opset)
{
    if (!node->kind || op_infos[node->kind].domain != DOMAIN_ONNX || node->signature->nonstandard)
        return true;
    bool found = false;
    for (const KernelTypes *row = first_row_of(node->kind);
         row < ort_kernels + ort_kernel_count && row->kind == node->kind; row++) {
        if (row->since == node->signature->since && (!row_takes(row, node) || (row->until && opset > row->until)))
            return false;
        found |= row->since == node->signature->since;
    }
    return found;
}

bool had_ort_kernel(const Node *node)
{
    return has_ort_kernel(node, node->graph->model->read_opset);
}
