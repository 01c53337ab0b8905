/* Prints a line for each version of each operator, for generate_docs.py: domain, name, version, and how it is run. */
#include "host_kernels/evaluator.h"

#include <stdio.h>
#include <stdlib.h>

static const char *support_of(const Operator *op)
{
    if (!op)
        return "none";
    if (op->traits & RANDOM)
        return "random";
    return op->eval || op->traits & VIEW ? "kernel" : "inference";
}

static void list_operators(void *data)
{
    const Env *env = data;
    const Evaluator *evaluator = evaluator_new(env->lasting);
    for (const OpInfo *info = op_infos + 1; info < op_infos + OP_COUNT; info++) {
        for (int i = 0; i < info->signature_count; i++) {
            const Signature *signature = &signatures[info->first_signature + i];
            printf("%s\t%s\t%d\t%s\n", domain_infos[info->domain].name, info->name, signature->since,
                   support_of(find_operator(evaluator, signature)));
        }
    }
}

int main(void)
{
    Env *env = env_new();
    bool listed = env && env_try(env, list_operators, env);
    env_free(env);
    return listed ? EXIT_SUCCESS : EXIT_FAILURE;
}
