#include "passes/rewriter.h"

#include "passes/optimizer.h"
#include "src/ir/edit.h"
#include "src/target/kernels.h"
#include "src/tensor/compare.h"

#include <math.h>

enum { MAX_KNOWN_INTS = 1 << 12 };

const Value omitted_input;

/* A custom operator can be inferred too, but no rule knows what it does. */
static bool is_understood(const Node *node)
{
    return node && node->state >= NODE_INFERRED && node->signature;
}

Node *producer_of(const Value *value, OpKind kind)
{
    Node *node = value ? value->producer : NULL;
    return is_understood(node) && node->outputs[0] == value && (!kind || node->kind == kind) ? node : NULL;
}

Node *sole_reader(const Value *value)
{
    Node *reader = value && value->use_count == 1 ? value->uses->user : NULL;
    return is_understood(reader) && reader->graph == value->graph ? reader : NULL;
}

Node *sole_producer(const Value *value, OpKind kind)
{
    return sole_reader(value) ? producer_of(value, kind) : NULL;
}

bool can_remake(const Rewriter *rw, const Value *value)
{
    int64_t largest = rw->optimizer->options->largest_result;
    return value && value->kind == VALUE_CONSTANT && !value->sparse && (!largest || value->stored_size <= largest) &&
           (value->use_count == 1 || affords(rw, value->stored_size));
}

bool affords(const Rewriter *rw, int64_t bytes)
{
    const Options *options = rw->optimizer->options;
    return affords_growth(&rw->optimizer->folder, bytes) &&
           (!options->largest_growing || bytes <= options->largest_growing);
}

bool known_ints(Rewriter *rw, const Value *value, Ints *ints)
{
    const Tensor *tensor = value ? value->fact.constant : NULL;
    if (!tensor || !is_integer(tensor->type) || tensor->count > MAX_KNOWN_INTS)
        return false;
    *ints = (Ints){tensor_ints(rw->arena, tensor), (int)tensor->count};
    return true;
}

bool known_fill(Rewriter *rw, const Value *value, double *number)
{
    ElementType type = value ? value->fact.type : TYPE_UNKNOWN;
    const Tensor *fill =
        is_real(type) || is_integer(type) || type == TYPE_BOOL ? fact_fill(rw->arena, &value->fact) : NULL;
    if (!fill)
        return false;
    *number = tensor_real(fill, 0);
    return is_real(type) || fabs(*number) < 0x1p53;
}

bool is_filled_with(Rewriter *rw, const Value *value, double number)
{
    double fill;
    return known_fill(rw, value, &fill) && fill == number;
}

double largest_magnitude(Rewriter *rw, const Value *value)
{
    return value && value->fact.constant ? tensor_largest_magnitude(rw->arena, value->fact.constant) : INFINITY;
}

bool reads_dequantized(const Node *node)
{
    for (int i = 0; i < node->input_count && has_quirk(node->graph->model->target, QUIRK_QUANTIZED_PATTERNS); i++) {
        const Node *producer = node_input(node, i) ? node_input(node, i)->producer : NULL;
        if (producer && (producer->kind == OP_DEQUANTIZE_LINEAR || producer->kind == OP_MS_DEQUANTIZE_LINEAR))
            return true;
    }
    return false;
}

bool same_shape(const Value *a, const Value *b)
{
    return a && b && facts_same_shape(&a->fact, &b->fact);
}

Call *call_of(Rewriter *rw, const Node *node)
{
    const Fact **in = NEW(rw->arena, const Fact *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = node_input(node, i) ? &node_input(node, i)->fact : NULL;
    Call *call = NEW(rw->arena, Call, 1);
    *call = (Call){.signature = node->signature,
                   .attributes = node->attributes,
                   .input_count = node->input_count,
                   .in = in,
                   .evaluator = rw->optimizer->inferrer.interpreter.evaluator,
                   .arena = rw->arena,
                   .version = node->signature->since};
    call->op = find_operator(call->evaluator, node->signature);
    return call;
}

static const Signature *standard_signature(const Rewriter *rw, OpKind kind)
{
    const Signature *signature = op_infos[kind].domain == DOMAIN_ONNX ? signature_at(kind, rw->opset) : NULL;
    return signature && !signature->nonstandard ? signature : NULL;
}

bool has_operator(const Rewriter *rw, OpKind kind, ElementType type)
{
    const Signature *signature = standard_signature(rw, kind);
    return signature && signature->input_count > 0 && parameter_accepts(signature_input(signature, 0), type) &&
           target_has_operator(rw->target, kind, type);
}

bool wants_operator(const Rewriter *rw, OpKind kind, ElementType type)
{
    return rw->target->opset && has_operator(rw, kind, type);
}

/* A result that comes to be stored is named after the weight that it was made from. */
static void suggest_name(const Node *node)
{
    const Value *largest = NULL;
    for (int i = 0; i < node->input_count && node->state == NODE_KNOWN; i++) {
        const Value *input = node_input(node, i);
        if (input && input->name && input->fact.constant &&
            (!largest || input->fact.constant->count > largest->fact.constant->count))
            largest = input;
    }
    for (int i = 0; largest && i < node->output_count; i++) {
        node->outputs[i]->name = largest->name;
        node->outputs[i]->name_is_hint = true;
    }
}

/* A node that the target lacks may only take the place of one that it lacks in the same way. */
static bool may_introduce(const Rewriter *rw, const Node *node)
{
    Lack lack = node->state == NODE_KNOWN ? LACKS_NOTHING : target_lack(rw->target, node);
    return !lack || (lack == target_lack(rw->target, rw->origin) &&
                     (lack == LACKS_TYPE || lack == LACKS_RANK || node->kind == rw->origin->kind));
}

Node *emit_version(Rewriter *rw, const Signature *signature, Attributes attributes, int input_count,
                   Value *const *inputs, int output_count)
{
    while (input_count > 0 && inputs[input_count - 1] == OMITTED)
        input_count--;
    for (int i = 0; i < input_count; i++)
        if (!inputs[i] || (inputs[i] != OMITTED && !available_at(inputs[i], rw->before)))
            return NULL;
    Node *node = node_new(rw->before->graph, signature, input_count, output_count);
    node->name = rw->origin->name;
    node->lineage.origin = rw->origin;
    node->sensitivity = rw->origin->sensitivity;
    node->attributes = attributes_copy(rw->model->arena, attributes);
    node_insert_before(node, rw->before);
    for (int i = 0; i < input_count; i++)
        node_set_input(node, i, inputs[i] == OMITTED ? NULL : inputs[i]);
    VEC_PUSH(rw->arena, &rw->emitted, node);
    infer_node(&rw->optimizer->inferrer, node);
    suggest_name(node);
    return node;
}

Node *emit_node(Rewriter *rw, OpKind kind, Attributes attributes, int input_count, Value *const *inputs,
                int output_count)
{
    const Signature *signature = standard_signature(rw, kind);
    Node *node = signature ? emit_version(rw, signature, attributes, input_count, inputs, output_count) : NULL;
    return node && node->state >= NODE_INFERRED && may_introduce(rw, node) ? node : NULL;
}

Value *emit(Rewriter *rw, OpKind kind, Attributes attributes, int input_count, Value *const *inputs)
{
    const Value *data = input_count > 0 ? inputs[0] : NULL;
    /* Even on a constant, since its fold may be refused. */
    if (data && is_storage_type(data->fact.type) && !runtimes_have(rw->target, kind, data->fact.type))
        return NULL;
    const Node *node = emit_node(rw, kind, attributes, input_count, inputs, 1);
    return node ? node->outputs[0] : NULL;
}

int count_emitted(const Rewriter *rw)
{
    int count = 0;
    for (size_t i = 0; i < rw->emitted.count; i++)
        count += rw->emitted.at[i]->state != NODE_KNOWN;
    return count;
}

Value *if_runnable(const Rewriter *rw, Value *value)
{
    const Node *node = value ? value->producer : NULL;
    return !node || !has_quirk(rw->target, QUIRK_MISSING_KERNELS) || has_ort_kernel(node, rw->opset) ? value : NULL;
}

Value **inputs_of(Rewriter *rw, const Node *node)
{
    Value **inputs = NEW(rw->arena, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node_input(node, i) ? node_input(node, i) : OMITTED;
    return inputs;
}

Value *emit_constant(Rewriter *rw, const Tensor *tensor)
{
    Value *existing = tensor ? find_constant(&rw->optimizer->merger, tensor) : NULL;
    return existing || !tensor ? existing
                               : merge_constant(&rw->optimizer->merger, constant_new(rw->before->graph, tensor));
}

Value *emit_ints(Rewriter *rw, Ints ints)
{
    return emit_constant(rw, tensor_of_ints(rw->arena, TYPE_INT64, INTS(ints.count), ints.at));
}

Value *emit_scalar(Rewriter *rw, ElementType type, double number)
{
    return type ? emit_constant(rw, tensor_of_reals(rw->arena, type, NO_INTS, &number)) : NULL;
}

Value *emit_loop_counter(Rewriter *rw, const Value *input, ElementType type, int64_t number)
{
    return emit_constant(rw, tensor_of_ints(rw->arena, type, input->fact.rank > 0 ? INTS(1) : NO_INTS, &number));
}

Value *emit_reshape(Rewriter *rw, Value *data, Ints target)
{
    return rw->opset >= 5 ? EMIT(rw, OP_RESHAPE, NO_ATTRIBUTES, data, emit_ints(rw, target)) : NULL;
}

static Value *emit_with_axes(Rewriter *rw, OpKind kind, Value *data, Ints axes)
{
    if (axes.count == 0)
        return data;
    if (rw->opset >= 13)
        return EMIT(rw, kind, NO_ATTRIBUTES, data, emit_ints(rw, axes));
    return EMIT(rw, kind, ATTRIBUTES(ints_attribute("axes", axes)), data);
}

Value *emit_squeeze(Rewriter *rw, Value *data, Ints axes)
{
    return emit_with_axes(rw, OP_SQUEEZE, data, axes);
}

Value *emit_unsqueeze(Rewriter *rw, Value *data, Ints axes)
{
    return emit_with_axes(rw, OP_UNSQUEEZE, data, axes);
}

Value *emit_cast(Rewriter *rw, Value *data, ElementType type)
{
    return data && data->fact.type == type ? data : EMIT(rw, OP_CAST, ATTRIBUTES(int_attribute("to", type)), data);
}

Value *emit_transpose(Rewriter *rw, Value *data, Ints order)
{
    if (ints_equal(order, ints_range(rw->arena, 0, order.count)))
        return data;
    return EMIT(rw, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", order)), data);
}

Value *emit_reduction(Rewriter *rw, OpKind kind, Value *data, Ints axes, bool keepdims)
{
    Attribute keep = int_attribute("keepdims", keepdims);
    if (rw->opset >= (kind == OP_REDUCE_SUM ? 13 : 18))
        return EMIT(rw, kind, ATTRIBUTES(keep), data, emit_ints(rw, axes));
    return EMIT(rw, kind, ATTRIBUTES(keep, ints_attribute("axes", axes)), data);
}

Node *emit_split(Rewriter *rw, Value *data, int axis, Ints sizes)
{
    if (rw->opset >= 13)
        return emit_node(rw, OP_SPLIT, ATTRIBUTES(int_attribute("axis", axis)), 2,
                         (Value *[]){data, emit_ints(rw, sizes)}, sizes.count);
    return emit_node(rw, OP_SPLIT, ATTRIBUTES(int_attribute("axis", axis), ints_attribute("split", sizes)), 1, &data,
                     sizes.count);
}

static bool was_emitted(const Rewriter *rw, const Node *node)
{
    for (size_t i = rw->emitted.count; i-- > 0;)
        if (rw->emitted.at[i] == node)
            return true;
    return false;
}

bool rewrite_value(Rewriter *rw, Value *value, Value *with)
{
    if (!with || with == value || !value->uses)
        return false;
    /* The output's name would take an Identity. */
    if (is_storage_type(value->fact.type) && !was_emitted(rw, with->producer) && value_is_output(value))
        return false;
    if (facts_contradict(&value->fact, &with->fact)) {
        if (rw->optimizer->options->verify)
            env_fail(rw->model->env, STATUS_INTERNAL, "internal error: at %s, %s would become %s",
                     node_label(rw->origin), fact_text(rw->arena, &value->fact), fact_text(rw->arena, &with->fact));
        return false;
    }
    /* What was known of the value may rest on its own operator's demands, so it passes only to a node made for it. */
    if (was_emitted(rw, with->producer) && with->graph == value->graph) {
        Fact both = fact_meet(rw->arena, &value->fact, &with->fact);
        value_declare(rw->arena, with, &both);
        if (value->producer && value->producer->name)
            with->producer->name = value->producer->name;
    }
    if (value->producer)
        VEC_PUSH(rw->arena, &rw->bypassed, value->producer);
    value_replace(value, with);
    return true;
}

bool rewrite_values(Rewriter *rw, Replacements replacements)
{
    bool changed = false;
    for (size_t i = 0; i < replacements.count; i++)
        changed |= rewrite_value(rw, replacements.at[i].value, replacements.at[i].with);
    return changed;
}

bool rewrite_to(Rewriter *rw, Node *node, Value *with)
{
    return rewrite_value(rw, node->outputs[0], with);
}

bool rewrite_input(Node *node, int index, Value *with)
{
    if (!with || with == node_input(node, index) || (with != OMITTED && !available_at(with, node)))
        return false;
    node_set_input(node, index, with == OMITTED ? NULL : with);
    return true;
}

Rewriter rewriter_at(Optimizer *optimizer, Node *node)
{
    Model *model = optimizer->model;
    return (Rewriter){optimizer,
                      model,
                      &optimizer->options->target,
                      optimizer->scratch,
                      model->opsets.onnx,
                      optimizer->options->level,
                      node,
                      node};
}

Rewriter rewriter_for_any_target(Optimizer *optimizer, Node *node)
{
    static const Target any = {.quirks[QUIRK_MISSING_KERNELS] = QUIRK_ABSENT};
    Rewriter rw = rewriter_at(optimizer, node);
    rw.target = &any;
    return rw;
}

bool end_rewrite(Rewriter *rw, Node *node, bool changed)
{
    for (size_t i = rw->emitted.count; i-- > 0;)
        if (node_is_dead(rw->emitted.at[i]))
            node_remove(rw->emitted.at[i]);
    /* At once, so that no rule counts them as readers. */
    for (size_t i = 0; changed && i < rw->bypassed.count; i++)
        remove_with_feeders(rw->arena, rw->bypassed.at[i]);
    rw->origin = rw->before = node;
    rw->emitted.count = rw->bypassed.count = 0;
    return changed;
}
