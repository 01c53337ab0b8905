/* Lays the flags that describe a target over the one that was named. */
#include "src/job/given.h"

#include <inttypes.h>
#include <string.h>

/* Whether the name is the operator's, with or without its domain. */
static bool is_named(const Job *job, OpKind kind, Names names)
{
    const char *domain = domain_infos[op_infos[kind].domain].name;
    return names_contain(names, op_name(kind)) ||
           names_contain(names, arena_format(job->arena, "%s.%s", *domain ? domain : "ai.onnx", op_name(kind)));
}

/* To allow "Gelu" is not to allow com.microsoft's. */
static bool is_allowed(const Job *job, OpKind kind, Names names)
{
    Domain domain = op_infos[kind].domain;
    if (domain != DOMAIN_ONNX && op_named(DOMAIN_ONNX, op_name(kind)))
        return names_contain(names, arena_format(job->arena, "%s.%s", domain_infos[domain].name, op_name(kind)));
    return is_named(job, kind, names);
}

static void allow_only(const Job *job, Target *target, Names allowed)
{
    for (OpKind kind = 1; kind < OP_COUNT; kind++)
        set_missing_types(target, kind, is_allowed(job, kind, allowed) ? 0 : ALL_TYPES);
    target->lacks[OP_UNKNOWN] = ALL_TYPES;
    target->custom_operators = allowed;
}

static int64_t given_opset(const Job *job)
{
    int64_t wanted = job->settings->target_opset, present = job->model->opsets.onnx;
    int newest = domain_infos[DOMAIN_ONNX].newest_opset;
    if (wanted == OPSET_LATEST)
        return max_int(present, LATEST_OPSET_IN_RUNTIMES);
    const Target *target = &job->options->target;
    wanted = wanted ? wanted : target->opset;
    if (!wanted && target->max_opset && present > target->max_opset)
        wanted = target->max_opset;
    if (!wanted || wanted == present)
        return wanted;
    if (wanted < OLDEST_CONVERTED_OPSET || wanted > newest)
        job_refuse(job, "the target opset must be from %d to %d, and not %" PRId64, OLDEST_CONVERTED_OPSET, newest,
                   wanted);
    if (present && (present < OLDEST_CONVERTED_OPSET || present > newest))
        job_refuse(job, "the model has opset %" PRId64 ", and only opsets %d to %d can be converted", present,
                   OLDEST_CONVERTED_OPSET, newest);
    return wanted;
}

Target given_target(const Job *job)
{
    const Settings *settings = job->settings;
    Target target = job->options->target;
    target.opset = given_opset(job);
    if (settings->recording)
        target.recording = settings->recording;
    if (settings->allowed_ops.count)
        allow_only(job, &target, resolve_subjects(job, settings->allowed_ops, SUBJECT_OPERATOR));
    Names forbidden = resolve_subjects(job, settings->forbidden_ops, SUBJECT_OPERATOR);
    for (OpKind kind = 1; forbidden.count && kind < OP_COUNT; kind++)
        if (is_named(job, kind, forbidden))
            set_missing_types(&target, kind, ALL_TYPES);
    return target;
}
