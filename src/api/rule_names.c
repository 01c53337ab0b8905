/* The names by which rules are listed and skipped. */
#include "onnxfold.h"
#include "src/api/settings.h"

#include <string.h>

static const Rule *rule_or_null(size_t index)
{
    return index < MAX_RULES ? rule_at((int)index) : NULL;
}

const char *onnxfold_rule_name(size_t index)
{
    return rule_or_null(index) ? rule_or_null(index)->name : NULL;
}

const char *onnxfold_rule_level(size_t index)
{
    static const char *const levels[] = {"exact", "default", "aggressive"};
    return rule_or_null(index) ? levels[rule_or_null(index)->level] : NULL;
}

const char *onnxfold_rule_summary(size_t index)
{
    return rule_or_null(index) ? rule_or_null(index)->summary : NULL;
}

/* Names of onnxsim's passes and of onnxslim's stages and patterns, and all our rules that have their effect. */
static const struct {
    const char *theirs, *ours;
} counterparts[] = {
    {"constant_folding", "fold-constants"},
};

void skip_all_rules(Options *options)
{
    for (int number = 0; rule_at(number); number++)
        options->skipped[number] |= rule_at(number)->apply != NULL;
}

void skip_rule(Arena *scratch, Options *options, const char *name)
{
    if (strcmp(name, "graph_fusion") == 0) {
        skip_all_rules(options);
        return;
    }
    Names known = {0};
    const char *ours = rule_named(name) >= 0 ? name : NULL;
    for (int number = 0; rule_at(number); number++)
        VEC_PUSH(scratch, &known, rule_at(number)->name);
    for (int i = 0; i < COUNT_OF(counterparts); i++) {
        Names theirs = split_text(scratch, counterparts[i].theirs, " ");
        ours = names_contain(theirs, name) ? counterparts[i].ours : ours;
        for (size_t j = 0; j < theirs.count; j++)
            VEC_PUSH(scratch, &known, theirs.at[j]);
    }
    if (!ours)
        env_fail(scratch->env, STATUS_BAD_ARGUMENT, "there is no rule %s%s", name, suggest_names(scratch, name, known));
    Names rules = split_text(scratch, ours, " ");
    for (size_t i = 0; i < rules.count; i++) {
        int number = rule_named(rules.at[i]);
        if (number < 0)
            env_fail(scratch->env, STATUS_INTERNAL, "internal error: %s stands for no rule %s", name, rules.at[i]);
        options->skipped[number] = true;
    }
}
