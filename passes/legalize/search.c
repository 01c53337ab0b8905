#include "passes/legalize/search.h"

#include "passes/legalize/adapter.h"
#include "passes/legalize/formula.h"
#include "passes/legalize/lowering.h"
#include "passes/legalize/respell.h"
#include "passes/optimizer.h"
#include "src/ir/edit.h"
#include "src/target/kernels.h"

enum { SMALL_CONSTANT_ELEMENTS = 1 << 10 };

const Signature *newest_standard_signature(OpKind kind)
{
    const Signature *signature = newest_signature(kind);
    while (signature->nonstandard && signature > &signatures[op_infos[kind].first_signature])
        signature--;
    return signature;
}

static bool is_of_onnx(const Node *node)
{
    return node->kind ? op_infos[node->kind].domain == DOMAIN_ONNX
                      : !node->callee && domain_named(node->domain) == DOMAIN_ONNX;
}

bool is_legal(const Target *target, int64_t opset, const Node *node)
{
    if (target_lack(target, node))
        return false;
    if (!target->opset || !is_of_onnx(node))
        return true;
    return node->kind ? node->signature == signature_at(node->kind, opset) && !node->signature->nonstandard
                      : opset == node->graph->model->read_opset;
}

static Form form_of(Search *search, const Node *node)
{
    Form form = {search,
                 &search->rw,
                 search->rw.arena,
                 node,
                 node->signature,
                 node->attributes,
                 .needs_all = node != search->rw.origin,
                 .type = main_type(node)};
    for (int i = 0; i < node->input_count; i++)
        set_form_input(&form, i, node_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        form.output_count = needs_output(&form, i) ? i + 1 : form.output_count;
    form.results = NEW(form.arena, Term, node->output_count);
    return form;
}

/* ---- Another version of the same operator ---- */

/* The form as a node that is in no graph, for the target to judge. */
static Node *sketch(const Form *form)
{
    Node *node = COPY(form->arena, Node, form->node, 1);
    node->signature = form->signature;
    node->attributes = form->attributes;
    /* A Loop lists its optional inputs even where both are omitted. */
    node->input_count = (int)max_int((int64_t)form->inputs.count, form->signature->min_inputs);
    node->inputs = NEW(form->arena, Use, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        node->inputs[i].value = form_input(form, i);
    if (node->output_count > 0 && !signature_output(form->signature, node->output_count - 1))
        node->output_count = form->signature->output_count;
    return node;
}

static bool target_takes(Form *form)
{
    const Search *search = form->search;
    const Node *node = sketch(form);
    Lack lack = target_lack(search->target, node);
    if (lack)
        return give_up(form, "%s", lack_text(form->arena, search->target, node, lack));
    /* A node that had no kernel before is no worse off. */
    if (search->needs_kernels && !has_ort_kernel(node, search->opset) &&
        (form->needs_all || had_ort_kernel(form->node)))
        return give_up(form, "ONNX Runtime has no kernel for it");
    return true;
}

static bool convert(Form *form)
{
    const Node *node = form->node;
    int64_t opset = form->search->opset;
    const Signature *wanted = is_of_onnx(node) ? signature_at(node->kind, opset) : node->signature;
    if (!wanted || (wanted->nonstandard && is_of_onnx(node)))
        return give_up(form, "opset %d has no %s", (int)opset, node->op_type);
    if (!target_has_operator(form->search->target, node->kind, TYPE_UNKNOWN))
        return give_up(form, "the target has no %s", node->op_type);
    return adapt(form, wanted) && takes_types(form) && target_takes(form);
}

static void change_in_place(const Form *form, Node *node)
{
    const Node *changed = sketch(form);
    bool *doomed = NEW(form->arena, bool, node->output_count);
    for (int i = changed->output_count; i < node->output_count; i++)
        doomed[i] = true;
    if (changed->output_count < node->output_count)
        node_remove_outputs(node, doomed);
    if (form->attributes.at != node->attributes.at)
        node->attributes = attributes_copy(form->rw->model->arena, form->attributes);
    Value **inputs = NEW(form->arena, Value *, changed->input_count);
    for (int i = 0; i < changed->input_count; i++)
        inputs[i] = form_input(form, i);
    node_set_version(node, form->signature, changed->input_count, inputs);
    infer_node(&form->rw->optimizer->inferrer, node);
}

/* ---- Other operators ---- */

static int64_t count_feeders(const Value *value, size_t first_id, bool *seen)
{
    const Node *node = value ? value->producer : NULL;
    if (!node || node->id < first_id || seen[node->id - first_id])
        return 0;
    seen[node->id - first_id] = true;
    int64_t count = 1;
    for (int i = 0; i < node->input_count; i++)
        count += count_feeders(node_input(node, i), first_id, seen);
    return count;
}

typedef struct Choice {
    Value **outputs;
    int64_t nodes;
} Choice;

/* The results in the types of the node's outputs, and how many nodes made since `first_id` they need. */
static Choice collect_results(Form *form, size_t first_id)
{
    const Node *node = form->node;
    Choice choice = {NEW(form->arena, Value *, node->output_count)};
    for (int i = 0; i < node->output_count; i++) {
        if (!needs_output(form, i))
            continue;
        const Fact *fact = &node->outputs[i]->fact;
        Term result = form->results[i];
        if (fact->kind == FACT_TENSOR && fact->type)
            result = cast_term(form, result, fact->type);
        if (result.kind != TERM_VALUE || facts_contradict(fact, &result.value->fact)) {
            give_up(form, "%s",
                    result.kind == TERM_FAILED && result.text ? result.text : "an output of it has no equal");
            return (Choice){0};
        }
        choice.outputs[i] = result.value;
    }
    bool *seen = NEW(form->arena, bool, form->rw->model->nodes_made - first_id);
    for (int i = 0; i < node->output_count; i++)
        choice.nodes += count_feeders(choice.outputs[i], first_id, seen);
    return choice;
}

static bool is_active(const Search *search, const Lowering *lowering)
{
    for (int i = 0; i < search->depth; i++)
        if (search->active[i] == lowering)
            return true;
    return false;
}

/* With a NULL lowering, it widens. */
static Choice attempt(Search *search, const Node *node, const Lowering *lowering, const char **why)
{
    if (search->depth == MAX_LOWERING_DEPTH || (lowering && is_active(search, lowering)))
        return (Choice){0};
    Form form = form_of(search, node);
    size_t first_id = search->rw.model->nodes_made;
    search->active[search->depth++] = lowering;
    Choice choice = (lowering ? lower(&form, lowering) : widen(&form)) ? collect_results(&form, first_id) : (Choice){0};
    search->depth--;
    *why = *why ? *why : form.why;
    return choice;
}

static Value **cheapest_lowering(Search *search, const Node *node, const char **why)
{
    const Lowering *lowering = respelling_of(search->target, node);
    Choice best = lowering ? attempt(search, node, lowering, why) : (Choice){0};
    if (best.outputs && search->depth == 0)
        search->lowered_by = arena_format(search->rw.arena, "%s in another spelling", node->op_type);
    for (int i = 0; (!best.outputs || best.nodes > 1) && (lowering = lowering_of(node->kind, i)); i++) {
        Choice choice = attempt(search, node, lowering, why);
        if (!choice.outputs || (best.outputs && choice.nodes >= best.nodes))
            continue;
        best = choice;
        if (search->depth == 0)
            search->lowered_by =
                arena_format(search->rw.arena, "%s %d", qualified_op_name(search->rw.arena, node->kind), i + 1);
    }
    const char *unused = NULL;
    Choice wider = !best.outputs || best.nodes > node->input_count + node->output_count + 1
                       ? attempt(search, node, NULL, &unused)
                       : (Choice){0};
    if (!wider.outputs || (best.outputs && wider.nodes >= best.nodes))
        return best.outputs;
    if (search->depth == 0)
        search->lowered_by = arena_format(search->rw.arena, "%s in another type", node->op_type);
    return wider.outputs;
}

Value **legal_outputs(Search *search, Node *node, const char **why)
{
    if (!node->signature) {
        *why = node->callee ? "it calls a function that could not be inlined" : "its operator is not known";
        return NULL;
    }
    Node *before = search->rw.before;
    search->rw.before = node;
    Form form = form_of(search, node);
    Value **outputs = NULL;
    const char *why_not_lowered = NULL;
    if (convert(&form)) {
        if (!search->trial || form.needs_all)
            change_in_place(&form, node);
        outputs = node->outputs;
    } else if (node->state != NODE_INVALID) {
        outputs = cheapest_lowering(search, node, &why_not_lowered);
    }
    search->rw.before = before;
    /* Other operators would meet the same type or rank, and that is no news. */
    Lack lack = outputs ? LACKS_NOTHING : target_lack(search->target, node);
    if (lack == LACKS_TYPE || lack == LACKS_RANK || lack == LACKS_SPELLING)
        why_not_lowered = NULL;
    if (!outputs)
        *why = why_not_lowered && !form.needs_all ? arena_format(form.arena, "%s, and %s", form.why, why_not_lowered)
                                                  : form.why;
    return outputs;
}

/* NULL unless all are known, and either small or, as a `last_resort`, affordable. */
static Value **stored_outputs(Search *search, const Node *node, bool last_resort)
{
    Value **stored = NEW(search->rw.arena, Value *, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        const Tensor *tensor = node->outputs[i]->fact.constant;
        if (!tensor || (tensor->count > SMALL_CONSTANT_ELEMENTS &&
                        !(last_resort && affords(&search->rw, tensor_file_size(tensor)))))
            return NULL;
        stored[i] = emit_constant(&search->rw, tensor);
    }
    return stored;
}

Value **emit_legal(Search *search, const Signature *signature, Attributes attributes, int input_count,
                   Value *const *inputs, int output_count, const char **why)
{
    Arena *arena = search->rw.arena;
    if (search->nodes_left-- <= 0) {
        *why = "it would take too many nodes";
        return NULL;
    }
    Node *node = emit_version(&search->rw, signature, attributes, input_count, inputs, output_count);
    if (!node || node->state < NODE_INFERRED) {
        *why = arena_format(arena, "%s cannot take its place", op_name(signature->kind));
        return NULL;
    }
    Value **outputs = stored_outputs(search, node, false);
    outputs = outputs ? outputs : legal_outputs(search, node, why);
    outputs = outputs ? outputs : stored_outputs(search, node, true);
    if (!outputs)
        *why = arena_format(arena, "it would take %s (%s)", node->op_type, *why);
    return outputs;
}
