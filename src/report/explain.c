#include "src/report/explain.h"

#include "passes/analysis/causes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GROUPS = 12, MOST_OPERATORS = 8, MOST_CAUSES_SHOWN = 10 };

typedef struct Tally {
    const char *name;
    int64_t count;
    size_t place;
} Tally;

/* Nodes that stayed for one reason. */
typedef struct Group {
    Tally tally; /* named by the reason */
    const char *remedy;
    const Node *example;
    Table operator_tallies;
    VEC(Tally *) operators;
    int64_t by_cause[MAX_CAUSES];
} Group;

typedef struct Explainer {
    Text *text;
    Arena *arena;
    const Causes *causes;
    Names subjects;
    Table by_reason;
    VEC(Group *) groups;
    int64_t others;
} Explainer;

static void count_causes(int64_t *counts, CauseSet set)
{
    for (int i = 0; i < MAX_CAUSES; i++)
        counts[i] += (int64_t)(set >> i & 1);
}

static void add_to_group(Explainer *explainer, const Node *node, const char *reason, const char *remedy, CauseSet set)
{
    Arena *arena = explainer->arena;
    Group **slot = (Group **)names_slot(&explainer->by_reason, reason);
    if (!*slot) {
        *slot = COPY(arena, Group, (&(Group){{reason, 0, explainer->groups.count}, remedy, node, {arena}}), 1);
        VEC_PUSH(arena, &explainer->groups, *slot);
    }
    Group *group = *slot;
    Tally **tally = (Tally **)names_slot(&group->operator_tallies, node->op_type);
    if (!*tally) {
        *tally = COPY(arena, Tally, (&(Tally){node->op_type, 0, group->operators.count}), 1);
        VEC_PUSH(arena, &group->operators, *tally);
    }
    (*tally)->count++;
    group->tally.count++;
    count_causes(group->by_cause, set);
}

static const char *remedy_for(const Options *options, ReasonKind reason)
{
    switch (reason) {
    case REASON_SIZE_THRESHOLD:
        return "a larger --size-threshold";
    case REASON_LARGE_TENSOR:
        return "a larger --no-large-tensor";
    case REASON_WIDENS:
    case REASON_GROWS:
    case REASON_QUANTIZED:
        return "--fold-all";
    case REASON_DISPUTED:
        return "--fold-all, which follows the specification";
    case REASON_FOLDING_OFF:
        return options->skipped[PASS_FOLD] ? "leave out --skip-constant-folding"
               : options->stop_after       ? "leave out --stop-after"
                                           : NULL;
    default:
        return NULL;
    }
}

/* A known node that has no reason of its own stays for a reader that has one. */
static Reason reason_of_known(const Node *node)
{
    for (int steps = 0; steps < 64 && !node->reason.kind; steps++) {
        const Use *use = NULL;
        for (int i = 0; !use && i < node->output_count; i++)
            use = node->outputs[i]->uses;
        if (!use)
            break;
        node = use->user;
    }
    return node->reason.kind ? node->reason : reason_of_kind(REASON_FOLDING_OFF);
}

/* Numbers would give each node a group of its own. */
static const char *general_reason(Reason reason)
{
    bool has_numbers = reason.kind == REASON_RESULT_BUDGET || reason.kind == REASON_WORK_BUDGET;
    return has_numbers ? reason_of_kind(reason.kind).text : reason.text;
}

const Value *deciding_input(const Causes *causes, const Node *node)
{
    Trace trace = trace_of(causes, node->kind == OP_IF ? node_input(node, 0) : NULL);
    return trace.input && !trace.from_several && dim_is(fact_count(&trace.input->fact), 1) ? trace.input : NULL;
}

static void classify(Node *node, void *data)
{
    Explainer *explainer = data;
    Arena *arena = explainer->arena;
    bool asked = false;
    for (size_t i = 0; i < explainer->subjects.count; i++)
        asked |= node_answers_to(node, explainer->subjects.at[i]);
    if (explainer->subjects.count && !asked)
        return;

    Trace trace = {0};
    for (int i = 0; i < node->output_count; i++)
        trace = node->outputs[i]->uses ? trace_of(explainer->causes, node->outputs[i]) : trace;
    if (node->kind == OP_IF)
        trace = trace_of(explainer->causes, node_input(node, 0));
    const Value *decider = deciding_input(explainer->causes, node);
    Reason reason = node->state == NODE_KNOWN ? reason_of_known(node) : node->reason;
    if (!node->signature && !reason.kind)
        reason = reason_of_text(node->callee ? "the function is not inlined" : "the operator is not known");

    if (node->state == NODE_INVALID)
        add_to_group(explainer, node, arena_format(arena, "it cannot run: %s", reason.text), NULL, 0);
    else if (reason.kind)
        add_to_group(explainer, node, general_reason(reason), remedy_for(explainer->causes->options, reason.kind), 0);
    else if (decider)
        add_to_group(explainer, node, arena_format(arena, "the condition comes from the input %s", decider->name),
                     arena_format(arena, "--set-input %s=VALUE", decider->name), 0);
    else if (!trace.from_data && trace.elements)
        add_to_group(explainer, node, "computed from shapes or weights that are not fixed", NULL, trace.elements);
    else if (!trace.from_data)
        add_to_group(explainer, node, "an operand is the result of a node that stayed", NULL, 0);
    else if (asked && trace.input)
        add_to_group(explainer, node, arena_format(arena, "computed from the data of the input %s", trace.input->name),
                     NULL, 0);
    else if (asked)
        add_to_group(explainer, node, "computed from run-time data", NULL, 0);
    else
        explainer->others++;
}

/* For pointers to tallies, or to groups, which begin with one. */
static int largest_first(const void *a, const void *b)
{
    const Tally *one = *(const Tally *const *)a, *other = *(const Tally *const *)b;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    return (one->place > other->place) - (one->place < other->place);
}

static const char *describe_cause(Arena *arena, const Cause *cause)
{
    switch (cause->kind) {
    case CAUSE_NAMED_DIM:
        return arena_format(arena, "the dimension %s (axis %d of the input %s)", cause->name, cause->axis,
                            cause->input->name);
    case CAUSE_INPUT_SHAPE:
        return arena_format(arena, "the open shape of the input %s", cause->name);
    case CAUSE_DATA_SHAPE:
        return arena_format(arena, "%s, whose shape depends on data (first at %s)", cause->name,
                            node_label(cause->node));
    case CAUSE_UNINFERRED:
        return arena_format(arena, "%s, for which no shape is inferred (first at %s)", cause->name,
                            node_label(cause->node));
    case CAUSE_WEIGHTS:
        return "initializers that are not taken as constants";
    case CAUSE_NO_SHAPES:
        return "shapes not being inferred";
    default:
        return "other causes";
    }
}

static const char *shape_template(Arena *arena, const Value *input)
{
    const char *text = fact_has_rank(&input->fact) ? "" : "SHAPE";
    for (int axis = 0; axis < input->fact.rank; axis++) {
        Dim dim = input->fact.dims[axis];
        text = arena_format(arena, "%s%s%s", text, axis ? "," : "", dim_is_constant(dim) ? dim_text(arena, dim) : "N");
    }
    return text;
}

const char *remedy_for_causes(Arena *arena, const Causes *causes, const int64_t *counts)
{
    const char *dims = "", *shapes = "", *rest = "";
    for (int i = 0; i < causes->count; i++) {
        const Cause *cause = &causes->at[i];
        const char *quote = strpbrk(cause->name, " *()[]<>|&;$?\"") ? "'" : "";
        if (!counts[i])
            continue;
        if (cause->kind == CAUSE_NAMED_DIM)
            dims = arena_format(arena, "%s %s%s=N%s", *dims ? dims : " --dim", quote, cause->name, quote);
        else if (cause->kind == CAUSE_INPUT_SHAPE)
            shapes = arena_format(arena, "%s %s%s:%s%s", *shapes ? shapes : " --input-shape", quote, cause->name,
                                  shape_template(arena, cause->input), quote);
        else if (cause->kind == CAUSE_NO_SHAPES)
            rest = arena_format(arena, "%s (leave out --skip-shape-inference)", rest);
        else if (cause->kind == CAUSE_WEIGHTS && causes->options->opaque_initializers)
            rest = arena_format(arena, "%s (leave out --initializers-as-non-constants)", rest);
        else if (cause->kind == CAUSE_WEIGHTS && causes->options->mutable_initializers)
            rest = arena_format(arena, "%s (leave out --mutable-initializer)", rest);
    }
    return arena_format(arena, "%s%s%s", dims, shapes, rest);
}

static void write_causes(Text *text, const Causes *causes, const int64_t *counts)
{
    Arena *arena = text->arena;
    VEC(Tally *) found = {0};
    bool beyond_flags = false;
    for (int i = 0; i < causes->count; i++) {
        if (counts[i])
            VEC_PUSH(arena, &found,
                     COPY(arena, Tally, (&(Tally){describe_cause(arena, &causes->at[i]), counts[i], (size_t)i}), 1));
        beyond_flags |= counts[i] && causes->at[i].node;
    }
    if (!found.count)
        return;
    qsort(found.at, found.count, sizeof *found.at, largest_first);
    for (size_t i = 0; i < found.count && i < MOST_CAUSES_SHOWN; i++)
        text_line(text, "  %6" PRId64 " from %s", found.at[i]->count, found.at[i]->name);
    if (found.count > MOST_CAUSES_SHOWN)
        text_line(text, "  and %s", counted(arena, (int64_t)(found.count - MOST_CAUSES_SHOWN), "more cause"));
    const char *remedy = remedy_for_causes(arena, causes, counts);
    if (*remedy)
        text_line(text, "  try:%s", remedy);
    if (beyond_flags)
        text_line(text, "  no flag fixes an operator's shape, but --outputs can cut the graph before it");
}

static void write_group(const Explainer *explainer, Group *group)
{
    Arena *arena = explainer->arena;
    qsort(group->operators.at, group->operators.count, sizeof *group->operators.at, largest_first);
    Names operators = {0};
    for (size_t i = 0; i < group->operators.count; i++)
        VEC_PUSH(arena, &operators,
                 arena_format(arena, "%" PRId64 " %s", group->operators.at[i]->count, group->operators.at[i]->name));
    text_line(explainer->text, "%s stayed: %s", counted(arena, group->tally.count, "node"), group->tally.name);
    text_line(explainer->text, "  %s; the first is %s", join_names(arena, operators, MOST_OPERATORS),
              node_label(group->example));
    write_causes(explainer->text, explainer->causes, group->by_cause);
    if (group->remedy)
        text_line(explainer->text, "  try: %s", group->remedy);
}

void explain_nodes(Text *text, const Model *model, const Options *options, Names subjects)
{
    Arena *arena = text->arena;
    Explainer explainer = {text, arena, trace_causes(arena, model, options), subjects, {arena}};
    for_all_nodes(model->graph, classify, &explainer);
    if (explainer.groups.count)
        qsort(explainer.groups.at, explainer.groups.count, sizeof *explainer.groups.at, largest_first);
    int64_t unshown = 0;
    for (size_t i = 0; i < explainer.groups.count; i++) {
        if (i < MOST_GROUPS)
            write_group(&explainer, explainer.groups.at[i]);
        else
            unshown += explainer.groups.at[i]->tally.count;
    }
    if (unshown)
        text_line(text, "%s stayed for other reasons: name an operator or a node to see them",
                  counted(arena, unshown, "node"));
    if (!subjects.count && !explainer.groups.count)
        text_line(text, "Nothing is left to fold: every node computes on run-time data.");
    else if (explainer.others)
        text_line(text, "%s stayed: computed from run-time data", counted(arena, explainer.others, "node"));
}

typedef struct OpenShapes {
    const Causes *causes;
    const Value *first;
    int64_t count, by_cause[MAX_CAUSES];
} OpenShapes;

static void count_if_open(OpenShapes *open, const Value *value)
{
    if (!shape_is_open(value))
        return;
    open->first = open->count++ ? open->first : value;
    count_causes(open->by_cause, trace_of(open->causes, value).shape);
}

static void count_open_results(Node *node, void *open)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->uses)
            count_if_open(open, node->outputs[i]);
}

int64_t explain_open_shapes(Text *text, const Model *model, const Options *options)
{
    OpenShapes open = {trace_causes(text->arena, model, options)};
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        count_if_open(&open, model->graph->inputs.at[i]);
    for_all_nodes(model->graph, count_open_results, &open);
    if (open.count)
        text_line(text, "%s of open shape; the first is %s", counted(text->arena, open.count, "value"),
                  open.first->name ? open.first->name : "unnamed");
    write_causes(text, open.causes, open.by_cause);
    return open.count;
}
