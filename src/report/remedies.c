/* What the user can do about nodes that the target does not take: pin something, or cut them off. */
#include "src/report/report.h"

#include "src/report/explain.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_VALUES_AT_CUT = 24, LEAST_PERCENT_KEPT = 25 };

static const char *shell_word(Arena *arena, const char *word)
{
    return strpbrk(word, " *()[]{}<>|&;$?\"\\`#!~") ? arena_format(arena, "'%s'", word) : word;
}

/* ---- Pins ---- */

/* With fixed shapes, the node would fold, or have constant arguments and perhaps a lowering. */
static CauseSet causes_behind(const Causes *causes, const Node *node)
{
    CauseSet set = 0;
    for (int i = 0; i < node->input_count; i++) {
        Trace trace = trace_of(causes, node_input(node, i));
        set |= trace.from_data ? trace.shape : trace.elements | trace.shape;
    }
    return set;
}

void suggest_pins(Text *text, const Job *job, Obstacles obstacles)
{
    Arena *arena = text->arena;
    const Causes *causes = trace_causes(arena, job->model, job->options);
    int64_t counts[MAX_CAUSES] = {0};
    Names deciders = {0};
    for (size_t i = 0; i < obstacles.count; i++) {
        for (size_t j = 0; j < obstacles.at[i].nodes.count; j++) {
            const Node *node = obstacles.at[i].nodes.at[j];
            CauseSet set = causes_behind(causes, node);
            for (int cause = 0; cause < MAX_CAUSES; cause++)
                counts[cause] += (int64_t)(set >> cause & 1);
            const Value *decider = deciding_input(causes, node);
            if (decider && deciders.count < MOST_NAMES_LISTED && !names_contain(deciders, decider->name))
                VEC_PUSH(arena, &deciders, decider->name);
        }
    }
    const char *flags = remedy_for_causes(arena, causes, counts);
    for (size_t i = 0; i < deciders.count; i++)
        flags = arena_format(arena, "%s --set-input %s", flags,
                             shell_word(arena, arena_format(arena, "%s=VALUE", deciders.at[i])));
    if (*flags)
        text_line(text, "a pin may help:%s", flags);
}

/* ---- Cuts ---- */

typedef struct Cut {
    const Graph *graph;
    const Causes *causes;
    Table names_in_file;
    bool *lost; /* by the id of a node of the main graph */
} Cut;

static bool is_lost(const Cut *cut, const Node *node)
{
    return node && cut->lost[enclosing_node(node, cut->graph)->id];
}

static bool has_lost_reader(const Cut *cut, const Value *value)
{
    FOR_EACH_USE (use, value)
        if (is_lost(cut, use->user))
            return true;
    return false;
}

/* --outputs knows only the names that the file has. */
static bool can_cut_before(const Cut *cut, const Node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const Value *value = node->outputs[i];
        if (has_lost_reader(cut, value) && !(value->name && names_get(&cut->names_in_file, value->name)))
            return false;
    }
    return true;
}

static void lose_what_follows(Cut *cut)
{
    FOR_EACH_NODE (node, cut->graph)
        for (int i = 0; i < node->output_count && is_lost(cut, node); i++)
            FOR_EACH_USE (use, node->outputs[i])
                cut->lost[enclosing_node(use->user, cut->graph)->id] = true;
    cut->lost[cut->graph->sink->id] = true;
    for (Node *node = cut->graph->sink->previous; node; node = node->previous)
        cut->lost[node->id] |= !can_cut_before(cut, node);
}

void suggest_cut(Text *text, const Job *job, Obstacles obstacles)
{
    Arena *arena = text->arena;
    const Model *model = job->model;
    Cut cut = {model->graph, trace_causes(arena, model, job->options), {arena}, NEW(arena, bool, model->nodes_made)};
    for (size_t i = 0; i < job->history->loaded_nodes.count; i++) {
        LoadedNode *loaded = &job->history->loaded_nodes.at[i];
        for (int j = 0; j < loaded->output_count; j++)
            if (loaded->output_names[j])
                *names_slot(&cut.names_in_file, loaded->output_names[j]) = loaded;
    }
    for (size_t i = 0; i < obstacles.count; i++)
        for (size_t j = 0; j < obstacles.at[i].nodes.count; j++)
            cut.lost[enclosing_node(obstacles.at[i].nodes.at[j], cut.graph)->id] = true;
    lose_what_follows(&cut);

    const char *values = "";
    int64_t nodes = 0, kept = 0, count = 0;
    FOR_EACH_NODE (node, cut.graph) {
        nodes++;
        kept += !is_lost(&cut, node);
        for (int i = 0; i < node->output_count && !is_lost(&cut, node); i++) {
            const Value *value = node->outputs[i];
            if (has_lost_reader(&cut, value) && trace_of(cut.causes, value).from_data && count++ < MOST_VALUES_AT_CUT)
                values = arena_format(arena, "%s %s", values, shell_word(arena, value->name));
        }
    }
    if (count && count <= MOST_VALUES_AT_CUT && kept > 1 && kept * 100 >= nodes * LEAST_PERCENT_KEPT)
        text_line(text, "a cut before them keeps %" PRId64 " of %" PRId64 " nodes: --outputs%s", kept, nodes, values);
}
