/* What --dtype converted, and what it kept. */
#include "src/report/report.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_KINDS = 12, MOST_REGIONS_NAMED = 3 };

void add_precision_rows(Rows *rows, const Job *job)
{
    const Precision *precision = &job->history->precision;
    const Shares *before = &precision->before, *after = &precision->after;
    const onnxfold_row added[] = {
        {"precision", "weights", before->weights, after->weights},
        {"precision", "half_weights", before->half_weights, after->half_weights},
        {"precision", "products", before->products, after->products},
        {"precision", "half_products", before->half_products, after->half_products},
    };
    for (int i = 0; precision->type && i < COUNT_OF(added); i++)
        VEC_PUSH(job->model->env->lasting, rows, added[i]);
}

/* Rounded down, so that 100% means all. */
static const char *share_text(Arena *arena, int64_t part, int64_t whole)
{
    return whole ? arena_format(arena, "%d%%", (int)(100 * (double)part / (double)whole)) : "-";
}

void write_shares(Text *text, const Job *job, int width)
{
    const Precision *precision = &job->history->precision;
    const Shares *before = &precision->before, *after = &precision->after;
    if (!precision->type)
        return;
    text_line(text, "%-*s %11s %11s", width, "half weights",
              share_text(text->arena, before->half_weights, before->weights),
              share_text(text->arena, after->half_weights, after->weights));
    text_line(text, "%-*s %11s %11s", width, "half products",
              share_text(text->arena, before->half_products, before->products),
              share_text(text->arena, after->half_products, after->products));
}

/* Regions of the same operators and reasons, as each layer of a network has one. */
typedef struct Kind {
    const char *operators;
    Names reasons, starts;
} Kind;

static Kind kind_of(Arena *arena, const KeptRegion *region)
{
    Names operators = {0}, reasons = {0};
    for (size_t i = 0; i < region->count; i++) {
        const KeptNode *kept = &region->at[i];
        if (operators.count <= MOST_NAMES_LISTED && !names_contain(operators, kept->node->op_type))
            VEC_PUSH(arena, &operators, kept->node->op_type);
        if (!names_contain(reasons, kept->why))
            VEC_PUSH(arena, &reasons, kept->why);
    }
    return (Kind){arena_format(arena, "%s (%s)", counted(arena, (int64_t)region->count, "node"),
                               join_names(arena, operators, MOST_NAMES_LISTED)),
                  reasons};
}

static bool holds_subject(const KeptRegion *region, Names subjects)
{
    for (size_t i = 0; i < region->count; i++)
        for (size_t j = 0; j < subjects.count; j++)
            if (node_answers_to(region->at[i].node, subjects.at[j]))
                return true;
    return !subjects.count;
}

void explain_precision(Text *text, const Job *job, Names subjects)
{
    Arena *arena = text->arena;
    const KeptRegions *regions = &job->history->precision.kept;
    VEC(Kind *) kinds = {0};
    Table by_text = {arena};
    int64_t unshown = 0;
    for (size_t i = 0; i < regions->count; i++) {
        if (!holds_subject(&regions->at[i], subjects))
            continue;
        Kind kind = kind_of(arena, &regions->at[i]);
        void **slot = names_slot(&by_text, arena_format(arena, "%s %s", kind.operators,
                                                        join_names(arena, kind.reasons, kind.reasons.count)));
        if (!*slot && kinds.count < MOST_KINDS) {
            *slot = COPY(arena, Kind, &kind, 1);
            VEC_PUSH(arena, &kinds, *slot);
        }
        if (*slot)
            VEC_PUSH(arena, &((Kind *)*slot)->starts, regions->at[i].at[0].label);
        else
            unshown++;
    }
    for (size_t i = 0; i < kinds.count; i++) {
        const Kind *kind = kinds.at[i];
        text_line(text, "%s of %s stayed in float32, from %s", counted(arena, (int64_t)kind->starts.count, "region"),
                  kind->operators, join_names(arena, kind->starts, MOST_REGIONS_NAMED));
        for (size_t j = 0; j < kind->reasons.count; j++)
            text_line(text, "  because %s", kind->reasons.at[j]);
    }
    if (unshown)
        text_line(text, "%s more stayed in float32: name an operator or a node to see them",
                  counted(arena, unshown, "region"));
}
