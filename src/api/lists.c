/* The lists of options and of rules. */
#include "onnxfold.h"
#include "passes/rule.h"
#include "src/options/options.h"

const onnxfold_option *onnxfold_option_at(size_t index)
{
    return option_at(index);
}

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
