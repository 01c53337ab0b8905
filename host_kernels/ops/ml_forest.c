#include "host_kernels/ops/ml_forest.h"

#include "host_kernels/loops/lookup.h"

#include <math.h>

/* Reads lists that must be as long as each other, and remembers whether all were well. */
typedef struct ListReader {
    Call *call;
    bool sound;
} ListReader;

/* Zeros stand in for a list that does not fit. */
static const int64_t *int_list(ListReader *reader, const char *name, int count)
{
    Ints list = attr_ints(reader->call->attributes, name);
    reader->sound &= list.count == count;
    return list.count == count ? list.at : NEW(reader->call->arena, int64_t, count);
}

static const double *real_list(ListReader *reader, const Tensor *list, int64_t count)
{
    bool fits = list ? list->count == count && (is_real(list->type) || is_integer(list->type)) : count == 0;
    reader->sound &= fits;
    return list && fits ? tensor_reals(reader->call->arena, list) : NEW(reader->call->arena, double, count);
}

/* 0 stands in for a position that is out of range. */
static int64_t position_below(ListReader *reader, int64_t position, int64_t count)
{
    bool fits = position >= 0 && position < count;
    reader->sound &= fits;
    return fits ? position : 0;
}

/* The first `count` of `room` nodes, with what both forms say alike. */
static TreeNode *read_nodes(ListReader *reader, int count, int64_t room)
{
    Call *call = reader->call;
    const char *missing_name = "nodes_missing_value_tracks_true";
    const int64_t *features = int_list(reader, "nodes_featureids", count);
    const int64_t *missing =
        attr_ints(call->attributes, missing_name).count ? int_list(reader, missing_name, count) : NULL;
    const double *thresholds =
        real_list(reader, FIRST_ATTRIBUTE(call, "nodes_splits", "nodes_values_as_tensor", "nodes_values"), count);
    TreeNode *nodes = NEW(call->arena, TreeNode, room);
    for (int i = 0; i < count; i++) {
        nodes[i] = (TreeNode){.feature = features[i], .values = &thresholds[i], .value_count = 1};
        nodes[i].missing_passes = missing && position_below(reader, missing[i], 2);
    }
    return nodes;
}

static LeafWeight *read_weights(ListReader *reader, Ints columns, const Tensor *values, Forest *forest)
{
    const double *reals = real_list(reader, values, columns.count);
    LeafWeight *weights = NEW(reader->call->arena, LeafWeight, columns.count);
    for (int i = 0; i < columns.count; i++)
        weights[i] = (LeafWeight){columns.at[i], reals[i], NULL};
    forest->weights = weights;
    forest->weight_count = columns.count;
    return weights;
}

static TreeTest test_named(ListReader *reader, String name)
{
    static const char *const names[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                        "BRANCH_EQ",  "BRANCH_NEQ", NULL,         "LEAF"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (names[i] && string_equal(name, string_of(names[i])))
            return (TreeTest)i;
    reader->sound = false;
    return TEST_NONE;
}

static int64_t node_numbered(ListReader *reader, const Lookup *numbers, int64_t tree, int64_t node)
{
    return position_below(reader, lookup_find(numbers, key_of_ints(INTS(tree, node))), INT64_MAX);
}

static void attach_weights(ListReader *reader, const Lookup *numbers, TreeNode *nodes, Forest *forest)
{
    Call *call = reader->call;
    bool classes = call->op->kind == OP_ML_TREE_ENSEMBLE_CLASSIFIER;
    Ints columns = attr_ints(call->attributes, classes ? "class_ids" : "target_ids");
    const int64_t *trees = int_list(reader, classes ? "class_treeids" : "target_treeids", columns.count);
    const int64_t *leaves = int_list(reader, classes ? "class_nodeids" : "target_nodeids", columns.count);
    const Tensor *values =
        FIRST_ATTRIBUTE(call, "class_weights_as_tensor", "class_weights", "target_weights_as_tensor", "target_weights");
    LeafWeight *weights = read_weights(reader, columns, values, forest);
    for (int i = columns.count - 1; i >= 0; i--) {
        TreeNode *leaf = &nodes[node_numbered(reader, numbers, trees[i], leaves[i])];
        weights[i].next = leaf->weights;
        leaf->weights = &weights[i];
    }
}

/* The older form: nodes and leaves are numbered within their trees, and each tree is listed whole, root first. */
static TreeNode *read_numbered_trees(ListReader *reader, Forest *forest)
{
    Arena *arena = reader->call->arena;
    Strings tests = attr_strings(reader->call->attributes, "nodes_modes");
    int count = tests.count;
    const int64_t *trees = int_list(reader, "nodes_treeids", count);
    const int64_t *ids = int_list(reader, "nodes_nodeids", count);
    const int64_t *if_true = int_list(reader, "nodes_truenodeids", count);
    const int64_t *if_false = int_list(reader, "nodes_falsenodeids", count);
    TreeNode *nodes = read_nodes(reader, count, count + 1);
    *forest = (Forest){.roots = NEW(arena, const TreeNode *, count), .node_count = count};
    Lookup numbers = lookup_new(arena);
    Lookup roots = lookup_new(arena);
    for (int i = 0; i < count; i++)
        lookup_add(&numbers, key_of_ints(INTS(trees[i], ids[i])), i);
    for (int i = 0, root = 0; i < count; i++) {
        if (i == 0 || trees[i] != trees[i - 1]) {
            root = i;
            forest->roots[forest->tree_count++] = &nodes[root];
            lookup_add(&roots, key_of_ints(INTS(trees[i])), root);
        }
        nodes[i].test = test_named(reader, tests.at[i]);
        if (nodes[i].test != TEST_NONE) {
            nodes[i].if_true = &nodes[node_numbered(reader, &numbers, trees[i], if_true[i])];
            nodes[i].if_false = &nodes[node_numbered(reader, &numbers, trees[i], if_false[i])];
            reader->sound &= nodes[i].if_true != &nodes[root] && nodes[i].if_false != &nodes[root];
        }
    }
    reader->sound &= !numbers.repeats && !roots.repeats;
    attach_weights(reader, &numbers, nodes, forest);
    return nodes;
}

/* Sets follow each other in the order of their nodes, and each ends in NaN. */
static void attach_members(ListReader *reader, TreeNode *nodes, int count)
{
    const Tensor *sets = FIRST_ATTRIBUTE(reader->call, "membership_values");
    int64_t length = sets ? sets->count : 0;
    const double *members = real_list(reader, sets, length);
    int64_t next = 0;
    for (TreeNode *node = nodes; node < nodes + count; node++) {
        if (node->test != TEST_MEMBER)
            continue;
        int64_t first = position_below(reader, next, length);
        while (next < length && !isnan(members[next]))
            next++;
        node->values = members + first;
        node->value_count = next++ - first;
    }
}

/* TreeEnsemble's form: a branch is a position among the inner nodes, or among the leaves. */
static TreeNode *read_indexed_trees(ListReader *reader, Forest *forest)
{
    Call *call = reader->call;
    int count = attr_ints(call->attributes, "nodes_featureids").count;
    Ints roots = attr_ints(call->attributes, "tree_roots");
    Ints columns = attr_ints(call->attributes, "leaf_targetids");
    *forest = (Forest){NEW(call->arena, const TreeNode *, roots.count), roots.count, (int64_t)count + columns.count};
    TreeNode *nodes = read_nodes(reader, count, forest->node_count + 1);
    TreeNode *leaves = nodes + count;
    const LeafWeight *weights = read_weights(reader, columns, FIRST_ATTRIBUTE(call, "leaf_weights"), forest);
    for (int i = 0; i < columns.count; i++)
        leaves[i] = (TreeNode){.test = TEST_NONE, .weights = &weights[i]};
    for (int i = 0; i < roots.count; i++)
        forest->roots[i] = &nodes[position_below(reader, roots.at[i], count)];
    for (int passed = 0; passed < 2; passed++) {
        const int64_t *positions = int_list(reader, passed ? "nodes_truenodeids" : "nodes_falsenodeids", count);
        const int64_t *is_leaf = int_list(reader, passed ? "nodes_trueleafs" : "nodes_falseleafs", count);
        for (int i = 0; i < count; i++)
            *(passed ? &nodes[i].if_true : &nodes[i].if_false) =
                is_leaf[i] ? &leaves[position_below(reader, positions[i], columns.count)]
                           : &nodes[position_below(reader, positions[i], count)];
    }
    const double *tests = real_list(reader, FIRST_ATTRIBUTE(call, "nodes_modes"), count);
    for (int i = 0; i < count; i++)
        nodes[i].test = (TreeTest)position_below(reader, (int64_t)round_to(TYPE_INT32, tests[i]), TEST_NONE);
    attach_members(reader, nodes, count);
    return nodes;
}

bool read_forest(Call *call, int64_t features, int64_t columns, Forest *forest)
{
    ListReader reader = {call, true};
    const TreeNode *nodes = call->op->kind == OP_ML_TREE_ENSEMBLE ? read_indexed_trees(&reader, forest)
                                                                  : read_numbered_trees(&reader, forest);
    for (int64_t i = 0; i < forest->node_count; i++)
        if (nodes[i].test != TEST_NONE)
            position_below(&reader, nodes[i].feature, features);
    for (int i = 0; i < forest->weight_count; i++)
        position_below(&reader, forest->weights[i].column, columns);
    return (reader.sound && forest->tree_count > 0) || decline(call, "its lists do not describe trees over its input");
}
