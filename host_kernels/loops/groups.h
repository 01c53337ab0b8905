/* The loop along axes. A group is the elements that differ only in those axes. The loop visits a tensor in the order of
 * its memory and names each element's group, so sums have one order and nothing is transposed.
 *
 *     Groups groups = groups_along(arena, x, axes);
 *     double *sums = group_values(&groups, 0)->data;
 *     for (Member m = first_member(&groups); next_member(&m);)
 *         sums[m.group] += m.real;
 */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_GROUPS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_GROUPS_H

#include "src/tensor/walk.h"

typedef struct Groups {
    Arena *arena;
    const Tensor *x;
    Ints dims;     /* those of `x`, with 1 along the axes */
    int64_t count; /* of groups */
    int64_t size;  /* of each */
    const Walk *walk;
} Groups;

enum { MEMBERS_AT_ONCE = 256 };

typedef struct Member {
    double real;
    int64_t group;
    int64_t position; /* in the tensor */

    const Tensor *x;
    Row row;
    int64_t row_end;
    double reals[MEMBERS_AT_ONCE];
} Member;

/* The axes must be normalised. */
Groups groups_along(Arena *arena, const Tensor *x, Ints axes);
/* A tensor of doubles with one element for each group, which broadcasts to `x`. */
Tensor *group_values(const Groups *groups, double start);
/* Starts each group's value at `start`, and steps it through the group's elements. */
Tensor *fold_groups(const Groups *groups, double start, double (*step)(double value, double element));

/* One loop over a Groups at a time. */
Member first_member(const Groups *groups);
void load_members(Member *member);

static inline bool next_member(Member *member)
{
    if (++member->position < member->row_end) {
        member->group += member->row.steps[0];
    } else if (walk_next(&member->row)) {
        member->group = member->row.offsets[0];
        member->row_end = member->position + member->row.length;
    } else {
        return false;
    }
    if (member->position % MEMBERS_AT_ONCE == 0)
        load_members(member);
    member->real = member->reals[member->position % MEMBERS_AT_ONCE];
    return true;
}

#endif
