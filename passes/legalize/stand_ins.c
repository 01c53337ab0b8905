/* Each node is made anew in the other type, with a Cast back for its readers. Those look through that Cast in their
 * turn, so it stays only where one could not be converted. */
#include "passes/legalize/stand_ins.h"

#include "passes/analysis/int32.h"
#include "passes/legalize/ports.h"
#include "src/ir/edit.h"

typedef struct Converter {
    Optimizer *optimizer;
    ElementType from, to;
    Int32Analysis *analysis; /* NULL for bool */
    SideTable stand_ins;     /* by the value of the missing type */
    Rewriter *rw;
} Converter;

ElementType stand_in_type(ElementType missing)
{
    return missing == TYPE_BOOL ? TYPE_FLOAT : TYPE_INT32;
}

static bool is_missing(const Converter *converter, const Value *value)
{
    return value && value->fact.kind == FACT_TENSOR && value->fact.type == converter->from;
}

static Tensor *converted_tensor(const Converter *converter, const Tensor *tensor, bool clamps)
{
    Arena *arena = converter->rw->arena;
    int64_t *numbers = COPY(arena, int64_t, tensor_ints(arena, tensor), tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        numbers[i] = clamps ? max_int(INT32_MIN, min_int(numbers[i], INT32_MAX)) : (int32_t)numbers[i];
    return tensor_of_ints(arena, converter->to, tensor_dims(tensor), numbers);
}

static Value *made_stand_in(const Converter *converter, const Value *value)
{
    Value *made = side_get(&converter->stand_ins, value->id);
    return made && made->kind != VALUE_GONE && available_at(made, converter->rw->before) ? made : NULL;
}

static Value *stand_in(Converter *converter, Value *value, bool clamps)
{
    if (value->kind == VALUE_CONSTANT)
        return emit_constant(converter->rw, converted_tensor(converter, value->fact.constant, clamps));
    Value *made = made_stand_in(converter, value);
    return made ? made : emit_cast(converter->rw, value, converter->to);
}

static Value *cast_back(Converter *converter, Value *made, const Value *old)
{
    Value *back = emit_cast(converter->rw, made, converter->from);
    if (back)
        side_set(&converter->stand_ins, back->id, made);
    if (back && converter->analysis)
        inherit_interval(converter->analysis, back, old);
    return back;
}

/* ---- Masks ---- */

static Value *complement(Rewriter *rw, Value *mask)
{
    return EMIT(rw, OP_SUB, NO_ATTRIBUTES, emit_scalar(rw, TYPE_FLOAT, 1), mask);
}

static Value *nonzero_mask(Rewriter *rw, Value *x)
{
    ElementType type = x->fact.type;
    if (is_integer(type))
        return EMIT(rw, OP_MIN, NO_ATTRIBUTES, EMIT(rw, OP_ABS, NO_ATTRIBUTES, emit_cast(rw, x, TYPE_FLOAT)),
                    emit_scalar(rw, TYPE_FLOAT, 1));
    Value *zero = is_real(type) ? EMIT(rw, OP_EQUAL, NO_ATTRIBUTES, x, emit_scalar(rw, type, 0)) : NULL;
    return complement(rw, emit_cast(rw, zero, TYPE_FLOAT));
}

/* The mask of a logical operator's result; NULL for any other. */
static Value *logic_as_arithmetic(Converter *converter, const Node *node)
{
    Rewriter *rw = converter->rw;
    if (node->kind == OP_CAST && !is_missing(converter, node_input(node, 0)))
        return is_missing(converter, node->outputs[0]) ? nonzero_mask(rw, node_input(node, 0)) : NULL;
    if (!is_logical(node->kind))
        return NULL;
    Value *a = stand_in(converter, node_input(node, 0), false);
    if (node->kind == OP_NOT)
        return complement(rw, a);
    Value *b = stand_in(converter, node_input(node, 1), false);
    if (node->kind == OP_XOR)
        return EMIT(rw, OP_ABS, NO_ATTRIBUTES, EMIT(rw, OP_SUB, NO_ATTRIBUTES, a, b));
    return EMIT(rw, node->kind == OP_AND ? OP_MUL : OP_MAX, NO_ATTRIBUTES, a, b);
}

static bool is_one_number(const Value *value, const Value *condition)
{
    return value->fact.constant && value->fact.constant->count == 1 && value->fact.rank <= condition->fact.rank;
}

/* Where(mask, a, b) => [b, a][mask], for two numbers. A product with the mask would turn an infinity into NaN. */
static Value *look_up_choice(Converter *converter, const Node *node)
{
    Rewriter *rw = converter->rw;
    const Target *target = &converter->optimizer->options->target;
    Value *condition = node_input(node, 0), *a = node_input(node, 1), *b = node_input(node, 2);
    if (node->kind != OP_WHERE || !made_stand_in(converter, condition) || is_missing(converter, a) ||
        !is_one_number(a, condition) || !is_one_number(b, condition) || target->lacks_types & type_bit(TYPE_INT32) ||
        !target_has_operator(target, OP_GATHER, a->fact.type))
        return NULL;
    Value *table = EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), emit_reshape(rw, b, INTS(1)),
                        emit_reshape(rw, a, INTS(1)));
    return EMIT(rw, OP_GATHER, NO_ATTRIBUTES, table, emit_cast(rw, made_stand_in(converter, condition), TYPE_INT32));
}

static bool works_on_masks(const Node *node)
{
    static const OpKind kinds[] = {
        OP_WHERE, OP_EQUAL, OP_CAST, OP_SHAPE, OP_SIZE, OP_NON_ZERO, OP_PAD, OP_TRILU, OP_CONSTANT_OF_SHAPE};
    bool works = node->traits & (MOVES_DATA | MOVES_ALL_DATA | VIEW);
    for (int i = 0; i < COUNT_OF(kinds); i++)
        works |= node->kind == kinds[i];
    return works;
}

/* ---- Any node ---- */

static bool converts(const Converter *converter, const Node *node, const Parameter *parameter, const Value *value)
{
    if (!is_missing(converter, value) || !parameter->variable || !parameter_accepts(parameter, converter->to))
        return false;
    return converter->analysis ? works_in_int32(converter->analysis, node, parameter->variable) : works_on_masks(node);
}

static Attributes with_result_type(const Converter *converter, const Node *node)
{
    Arena *arena = converter->rw->arena;
    if (node->kind == OP_CAST)
        return attributes_with(arena, node->attributes, int_attribute("to", converter->to));
    if (node->kind != OP_CONSTANT_OF_SHAPE)
        return node->attributes;
    Tensor *value = converted_tensor(converter, attr_tensor(node->attributes, "value"), false);
    return attributes_with(arena, node->attributes, tensor_attribute("value", value));
}

static bool convert_alike(Converter *converter, Node *node)
{
    Rewriter *rw = converter->rw;
    const Signature *signature = node->signature;
    Value **inputs = inputs_of(rw, node);
    bool result_converts = converts(converter, node, signature_output(signature, 0), node->outputs[0]);
    bool any = result_converts;
    /* This is the Cast that the specification's own int64 or bool goes through. */
    bool is_boundary = node->kind == OP_CAST && !made_stand_in(converter, inputs[0]);
    for (int i = 0, verdict = 0; i < node->input_count && !is_boundary; i++) {
        const Parameter *parameter = signature_input(signature, i);
        if (i == 0 || parameter != signature_input(signature, i - 1))
            verdict = converts(converter, node, parameter, node_input(node, i));
        inputs[i] = verdict ? stand_in(converter, inputs[i], node->kind == OP_SLICE && i > 0) : inputs[i];
        any |= verdict;
    }
    Attributes attributes = result_converts ? with_result_type(converter, node) : node->attributes;
    const Node *made =
        any ? emit_node(rw, node->kind, attributes, node->input_count, inputs, node->output_count) : NULL;
    for (int i = 0; made && i < node->output_count; i++) {
        Value *old = node->outputs[i], *result = made->outputs[i];
        if (converter->analysis && is_missing(converter, result))
            inherit_interval(converter->analysis, result, old);
        rewrite_value(rw, old, result->fact.type == old->fact.type ? result : cast_back(converter, result, old));
    }
    return made;
}

static bool convert(Converter *converter, Node *node)
{
    Rewriter *rw = converter->rw;
    Value *mask = converter->analysis ? NULL : logic_as_arithmetic(converter, node);
    if (mask)
        return rewrite_to(rw, node, cast_back(converter, mask, node->outputs[0]));
    return (!converter->analysis && rewrite_to(rw, node, look_up_choice(converter, node))) ||
           convert_alike(converter, node);
}

/* What these give depends on the type itself. */
static bool reads_type(const Node *node)
{
    return node->kind == OP_BIT_CAST || node->kind == OP_CAST_LIKE || node->kind == OP_EYE_LIKE ||
           node->traits & RANDOM;
}

static bool has_only_tensors(const Node *node)
{
    bool only = !node_subgraph(node, 0);
    for (int i = 0; i < node->input_count; i++)
        only &= !node_input(node, i) || node_input(node, i)->fact.kind == FACT_TENSOR;
    return only && node->output_count && node->outputs[0]->fact.kind == FACT_TENSOR;
}

static void convert_node(Node *node, void *data)
{
    Converter *converter = data;
    Optimizer *optimizer = converter->optimizer;
    if (node->state < NODE_INFERRED || op_infos[node->kind].domain != DOMAIN_ONNX || !has_only_tensors(node) ||
        reads_type(node) || side_get(&converter->stand_ins, node->outputs[0]->id))
        return;
    ArenaMark mark = arena_mark(optimizer->scratch);
    Rewriter rw = rewriter_for_any_target(optimizer, node);
    converter->rw = &rw;
    const char *label = rewrite_label(&optimizer->journal, node);
    if (end_rewrite(&rw, node, convert(converter, node)))
        record_rewrite(&optimizer->journal, PASS_LOWER, label);
    converter->rw = NULL;
    arena_rewind(optimizer->scratch, mark);
}

/* ---- Inputs and outputs ---- */

static void convert_inputs(Converter *converter, Names *changed)
{
    const Graph *graph = converter->optimizer->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        if (!is_missing(converter, input) || input->has_default)
            continue;
        Rewriter rw = rewriter_for_any_target(converter->optimizer, graph->first);
        converter->rw = &rw;
        Fact fact = fact_without_values(rw.arena, &input->fact);
        fact.type = converter->to;
        Uses readers = redeclare_input(&rw, input, fact);
        redirect(readers, cast_back(converter, input, input));
        end_rewrite(&rw, graph->first, false);
        converter->rw = NULL;
        VEC_PUSH(converter->optimizer->arena, changed, input->name);
    }
}

static void convert_outputs(Converter *converter, Names *changed)
{
    Graph *graph = converter->optimizer->model->graph;
    Rewriter rw = rewriter_for_any_target(converter->optimizer, graph->sink);
    converter->rw = &rw;
    for (int i = 0; i < graph->output_count; i++) {
        Value *output = graph_output(graph, i);
        if (is_missing(converter, output) && (!converter->analysis || fits_int32(converter->analysis, output)) &&
            replace_output(graph, i, stand_in(converter, output, false)))
            VEC_PUSH(converter->optimizer->arena, changed, graph->ports.at[i].name);
    }
    end_rewrite(&rw, graph->sink, false);
    converter->rw = NULL;
}

StandIns use_stand_ins(Optimizer *optimizer, ElementType missing)
{
    Arena *arena = arena_new(optimizer->model->env);
    const Graph *graph = optimizer->model->graph;
    Converter converter = {optimizer,
                           missing,
                           stand_in_type(missing),
                           missing == TYPE_INT64 ? analyse_int32(arena, graph) : NULL,
                           {arena}};
    StandIns done = {.rests_on_dimensions = converter.analysis && converter.analysis->rests_on_dimensions};
    convert_inputs(&converter, &done.ports);
    for_all_nodes(graph, convert_node, &converter);
    convert_outputs(&converter, &done.ports);
    arena_free(arena);
    return done;
}
