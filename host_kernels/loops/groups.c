#include "host_kernels/loops/groups.h"

#include "src/base/checked.h"

Groups groups_along(Arena *arena, const Tensor *x, Ints axes)
{
    int64_t *dims = COPY(arena, int64_t, x->dims, x->rank);
    Groups groups = {.arena = arena, .x = x, .dims = {dims, x->rank}, .size = 1};
    for (int i = 0; i < axes.count; i++) {
        groups.size *= dims[axes.at[i]];
        dims[axes.at[i]] = 1;
    }
    groups.count = ints_product(groups.dims);
    const int64_t *strides = broadcast_strides(arena, groups.dims, x->rank);
    groups.walk = walk_new(arena, tensor_dims(x), 1, &strides);
    return groups;
}

Tensor *group_values(const Groups *groups, double start)
{
    Tensor *tensor = tensor_new(groups->arena, TYPE_DOUBLE, groups->dims);
    double *values = tensor->data;
    for (int64_t i = 0; i < groups->count; i++)
        values[i] = start;
    return tensor;
}

Tensor *fold_groups(const Groups *groups, double start, double (*step)(double value, double element))
{
    Tensor *tensor = group_values(groups, start);
    double *values = tensor->data;
    for (Member m = first_member(groups); next_member(&m);)
        values[m.group] = step(values[m.group], m.real);
    return tensor;
}

Member first_member(const Groups *groups)
{
    return (Member){.position = -1, .x = groups->x, .row = walk_rows(groups->walk, 0, groups->x->count, 0)};
}

void load_members(Member *member)
{
    int64_t count = min_int(member->x->count - member->position, MEMBERS_AT_ONCE);
    load_reals(member->x->type, tensor_at(member->x, member->position), 1, count, member->reals);
}
