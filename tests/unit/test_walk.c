/* What a compiler reads of a model: its graph, its lengths and its weights. */
#include "tests/unit/failing.h"
#include "tests/unit/files.h"
#include "tests/unit/public.h"
#include "tests/wire.h"

enum { ROWS = 700, COLUMNS = 900, WEIGHTS_AT = 8 };

static const onnxfold_graph *walked(onnxfold_context *context, onnxfold_model *model)
{
    const onnxfold_graph *graph;
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    assert_status(context, onnxfold_model_graph(model, &graph), ONNXFOLD_OK);
    return graph;
}

static void free_model(void *model)
{
    onnxfold_model_free(model);
}

static onnxfold_model *loaded(onnxfold_context *context, String bytes)
{
    onnxfold_model *model;
    assert_status(context, onnxfold_load_bytes(context, bytes.data, bytes.size, &model), ONNXFOLD_OK);
    arena_defer(test_arena, free_model, model);
    return model;
}

START_TEST(nodes_values_and_links)
{
    onnxfold_context *context = new_context();
    onnxfold_model *model = new_model(context, "Identity x -> i\nPow i w -> p\nSoftmax p -> s\nDiv s p -> y");
    const onnxfold_graph *graph = walked(context, model);
    ck_assert_int_eq(onnxfold_graph_node_count(graph), 3);
    ck_assert_int_eq(onnxfold_graph_node_id_limit(graph), 1 + 3);
    ck_assert_int_eq(onnxfold_graph_value_id_limit(graph), 1 + 5);
    ck_assert_int_eq(onnxfold_graph_input_count(graph) + onnxfold_graph_output_count(graph), 2);
    ck_assert_int_eq(onnxfold_graph_constant_count(graph), 1);
    ck_assert_ptr_null(onnxfold_graph_owner(graph));

    const onnxfold_node *power = onnxfold_graph_node(graph, 0), *division = onnxfold_graph_node(graph, 2);
    ck_assert_str_eq(onnxfold_node_op_type(power), "Pow");
    ck_assert_str_eq(onnxfold_node_domain(power), "");
    ck_assert_str_eq(onnxfold_node_name(power), "");
    ck_assert_int_eq(onnxfold_node_opset(power), 18);
    ck_assert_int_eq(onnxfold_node_id(division), 3);
    ck_assert_ptr_eq(onnxfold_node_graph(power), graph);
    ck_assert(onnxfold_node_input_count(power) == 2 && onnxfold_node_output_count(power) == 1);
    ck_assert_ptr_eq(onnxfold_node_input(power, 0), onnxfold_graph_input(graph, 0));
    ck_assert_ptr_eq(onnxfold_node_input(power, 1), onnxfold_graph_constant(graph, 0));
    ck_assert_ptr_eq(onnxfold_node_output(division, 0), onnxfold_graph_output(graph, 0));

    const onnxfold_value *p;
    assert_status(context, onnxfold_model_value(model, "p", &p), ONNXFOLD_OK);
    ck_assert_str_eq(onnxfold_value_name(p), "p");
    ck_assert_int_eq(onnxfold_value_id(p), 3);
    ck_assert_int_eq(onnxfold_value_kind(p), ONNXFOLD_KIND_TENSOR);
    ck_assert_ptr_eq(onnxfold_value_producer(p), power);
    ck_assert_int_eq(onnxfold_value_reader_count(p), 2);
    ck_assert_ptr_eq(onnxfold_value_reader(p, 1), division);
    ck_assert(!onnxfold_value_reader(p, 2) && !onnxfold_graph_node(graph, -1) && !onnxfold_value_default(p));

    const onnxfold_node *softmax = onnxfold_value_reader(p, 0);
    ck_assert_int_eq(onnxfold_node_attribute_count(softmax), 1);
    ck_assert_str_eq(onnxfold_node_attribute_name(softmax, 0), "axis");
    ck_assert_int_eq(onnxfold_node_attribute_type(softmax, "axis"), 2);
    ck_assert_int_eq(*(const int64_t *)onnxfold_value_data(onnxfold_node_attribute(softmax, "axis"), ONNXFOLD_INT64),
                     -1);
    ck_assert(!onnxfold_node_attribute(softmax, "axes") && !onnxfold_node_subgraph(softmax, "axis", 0));
}

static String branch(const char *name, const char *lines)
{
    String graph = JOIN(node_fields(lines), port_field(GRAPH_OUTPUT, "out", ONNXFOLD_FLOAT, NULL));
    return field(5, JOIN(TEXT(1, name), field(6, graph), number_field(20, ATTRIBUTE_GRAPH)));
}

static String model_with_branches(void)
{
    static const float one[] = {1};
    return model_fields(
        JOIN(port_field(GRAPH_INPUT, "x", ONNXFOLD_FLOAT, "a,3"), port_field(GRAPH_INPUT, "z", ONNXFOLD_FLOAT, "b,3"),
             port_field(GRAPH_INPUT, "c", ONNXFOLD_BOOL, ""), port_field(GRAPH_INPUT, "k", ONNXFOLD_FLOAT, ""),
             initializer_field("k", ONNXFOLD_FLOAT, NO_INTS, RAW_DATA(one)),
             field(1, JOIN(node_of("Concat x z -> both"),
                           field(5, JOIN(TEXT(1, "axis"), number_field(3, 0), number_field(20, 2))))),
             field(1, JOIN(node_of("If c -> y"), branch("then_branch", "Mul both k -> out"),
                           branch("else_branch", "Tanh both -> out"))),
             node_fields("SequenceConstruct x z -> list"), field(GRAPH_OUTPUT, TEXT(1, "list")),
             port_field(GRAPH_OUTPUT, "y", ONNXFOLD_FLOAT, NULL)));
}

START_TEST(inner_graphs_defaults_and_sequences)
{
    onnxfold_context *context = new_context();
    onnxfold_set_option(context, "mutable_initializer", NULL);
    const onnxfold_graph *graph = walked(context, loaded(context, model_with_branches()));
    const onnxfold_node *choice = onnxfold_graph_node(graph, 1);
    const onnxfold_graph *inner = onnxfold_node_subgraph(choice, "else_branch", 0);
    ck_assert_ptr_eq(onnxfold_graph_owner(inner), choice);
    const onnxfold_value *outer = onnxfold_node_input(onnxfold_graph_node(inner, 0), 0);
    ck_assert_ptr_eq(onnxfold_value_producer(outer), onnxfold_graph_node(graph, 0));
    ck_assert_int_eq(onnxfold_value_reader_count(outer), 2);
    ck_assert_int_eq(onnxfold_graph_node_id_limit(inner), 1 + 5);
    ck_assert_str_eq(value_text(onnxfold_value_default(onnxfold_graph_input(graph, 3))), "float[] = 1");
    const onnxfold_value *list = onnxfold_graph_output(graph, 0);
    ck_assert_int_eq(onnxfold_value_kind(list), ONNXFOLD_KIND_SEQUENCE);
    ck_assert_int_eq(onnxfold_value_type(onnxfold_value_item(list)), ONNXFOLD_FLOAT);
}

START_TEST(lengths_are_expressions)
{
    onnxfold_context *context = new_context();
    const onnxfold_graph *graph = walked(context, loaded(context, model_with_branches()));
    const onnxfold_value *x = onnxfold_graph_input(graph, 0), *y = onnxfold_graph_output(graph, 1);
    const onnxfold_length *a = onnxfold_value_length(x, 0), *sum = onnxfold_value_length(y, -2);
    ck_assert_str_eq(onnxfold_length_text(sum), "a + b");
    ck_assert_int_eq(onnxfold_length_compare(a, sum), ONNXFOLD_AT_MOST);
    ck_assert_int_eq(onnxfold_length_compare(onnxfold_value_size(y), onnxfold_value_size(x)), ONNXFOLD_AT_LEAST);
    ck_assert_int_eq(onnxfold_length_compare(onnxfold_value_length(x, 1), onnxfold_value_length(y, 1)), ONNXFOLD_EQUAL);
    ck_assert_int_eq(onnxfold_length_compare(a, onnxfold_value_length(x, 1)), ONNXFOLD_UNORDERED);
    const onnxfold_graph *other = walked(context, loaded(context, model_with_branches()));
    ck_assert_int_eq(onnxfold_length_compare(a, onnxfold_value_length(onnxfold_graph_input(other, 0), 0)), 0);

    const char *const names[] = {"b", "a"};
    int64_t result;
    ck_assert_int_eq(onnxfold_length_evaluate(onnxfold_value_size(y), 2, names, (int64_t[]){5, 2}, &result), 0);
    ck_assert_int_eq(result, (5 + 2) * 3);
    ck_assert_int_eq(onnxfold_length_evaluate(sum, 1, names, (int64_t[]){5}, &result), ONNXFOLD_DECLINED);
    ck_assert_int_eq(onnxfold_length_evaluate(sum, 2, names, (int64_t[]){5, -1}, &result), ONNXFOLD_BAD_ARGUMENT);
    ck_assert_int_eq(onnxfold_length_evaluate(NULL, 0, NULL, NULL, &result), ONNXFOLD_DECLINED);
}

START_TEST(handles_expire_when_the_model_is_optimized)
{
    onnxfold_context *context = new_context();
    onnxfold_model *model = new_model(context, "Neg w -> n\nAdd x n -> y");
    const onnxfold_graph *before;
    assert_status(context, onnxfold_model_graph(model, &before), ONNXFOLD_OK);
    const onnxfold_node *negation = onnxfold_graph_node(before, 0);
    const onnxfold_value *w = onnxfold_node_input(negation, 0);
    const onnxfold_length *three = onnxfold_value_size(w);
    ck_assert_str_eq(onnxfold_node_op_type(negation), "Neg");
    ck_assert_int_eq(onnxfold_graph_node_count(walked(context, model)), 1);
    ck_assert(!onnxfold_graph_node_count(before) && !onnxfold_node_opset(negation) &&
              !onnxfold_node_input(negation, 0));
    ck_assert(!onnxfold_value_data(w, ONNXFOLD_FLOAT) && !*onnxfold_value_name(w) && !*onnxfold_node_op_type(NULL));
    ck_assert_str_eq(onnxfold_length_text(three), "?");
    ck_assert_int_eq(onnxfold_model_graph(NULL, &before), ONNXFOLD_BAD_ARGUMENT);
    ck_assert_int_eq(onnxfold_model_graph(model, NULL), ONNXFOLD_BAD_ARGUMENT);
}

/* ---- Weights ---- */

/* The file "weights" holds 0, 1, 2, ... after a few bytes. */
static onnxfold_status size_of_weights(void *data, const char *location, uint64_t *size)
{
    (void)data;
    *size = WEIGHTS_AT + sizeof(float) * ROWS * COLUMNS;
    return strcmp(location, "weights") == 0 ? ONNXFOLD_OK : ONNXFOLD_IO_ERROR;
}

static onnxfold_status read_weights(void *broken, const char *location, uint64_t offset, size_t size, void *into)
{
    (void)location;
    for (size_t i = 0; i < size / sizeof(float); i++) {
        float element = (float)(int)((offset - WEIGHTS_AT) / sizeof(float) + i);
        memcpy((float *)into + i, &element, sizeof element);
    }
    return broken && *(bool *)broken ? ONNXFOLD_IO_ERROR : ONNXFOLD_OK;
}

static String model_with_weight(const char *location, const char *lines)
{
    String external = JOIN(field(13, JOIN(TEXT(1, "location"), TEXT(2, location))),
                           field(13, JOIN(TEXT(1, "offset"), TEXT(2, "8"))), number_field(14, 1));
    return model_fields(JOIN(initializer_field("w", ONNXFOLD_FLOAT, INTS(ROWS, COLUMNS), external), node_fields(lines),
                             port_field(GRAPH_INPUT, "x", ONNXFOLD_FLOAT, ""),
                             port_field(GRAPH_OUTPUT, "y", ONNXFOLD_FLOAT, NULL)));
}

START_TEST(a_computed_weight_is_read_by_range_from_the_host)
{
    enum { FIRST = 3 * ROWS - 5, COUNT = 2 * ROWS + 11 };
    static const char *const recipes[] = {"Transpose w -> t\nPow x t -> y",
                                          "Trilu w -> u\nTranspose u -> t\nPow x t -> y"};
    onnxfold_context *context = new_context();
    bool broken = false;
    onnxfold_on_external_data(context, size_of_weights, read_weights, &broken);
    for (int upper = 0; upper < 2; upper++) {
        const onnxfold_graph *graph = walked(context, loaded(context, model_with_weight("weights", recipes[upper])));
        const onnxfold_value *weight = onnxfold_graph_constant(graph, 0);
        float range[COUNT];
        broken = true;
        assert_status(context, onnxfold_value_read(weight, ONNXFOLD_FLOAT, FIRST, COUNT, range), ONNXFOLD_IO_ERROR);
        broken = false;
        assert_status(context, onnxfold_value_read(weight, ONNXFOLD_FLOAT, FIRST, COUNT, range), ONNXFOLD_OK);
        for (int i = 0; i < COUNT; i++) {
            int row = (FIRST + i) % ROWS, column = (FIRST + i) / ROWS;
            ck_assert_float_eq(range[i], upper && row > column ? 0 : (float)(row * COLUMNS + column));
        }
        ck_assert_int_eq(onnxfold_value_read(weight, ONNXFOLD_INT32, 0, 1, range), ONNXFOLD_BAD_ARGUMENT);
        ck_assert_int_eq(onnxfold_value_read(weight, ONNXFOLD_FLOAT, INT64_MAX, 2, range), ONNXFOLD_BAD_ARGUMENT);
        ck_assert_int_eq(onnxfold_value_read(onnxfold_graph_input(graph, 0), ONNXFOLD_FLOAT, 0, 1, range),
                         ONNXFOLD_DECLINED);
        ck_assert_int_eq(onnxfold_value_location(weight, &(const char *){NULL}, &(uint64_t){0}), ONNXFOLD_DECLINED);
    }
}

START_TEST(an_unchanged_weight_has_a_place_and_is_saved)
{
    enter_new_folder();
    onnxfold_context *context = new_context();
    onnxfold_on_external_data(context, size_of_weights, read_weights, NULL);
    onnxfold_model *model = loaded(context, model_with_weight("weights", "Pow x w -> y"));
    const char *path;
    uint64_t offset;
    assert_status(context, onnxfold_value_location(onnxfold_graph_constant(walked(context, model), 0), &path, &offset),
                  0);
    ck_assert(strcmp(path, "weights") == 0 && offset == WEIGHTS_AT);

    assert_status(context, onnxfold_save_file(model, "out.onnx"), ONNXFOLD_OK);
    onnxfold_on_external_data(context, NULL, NULL, NULL);
    assert_status(context, onnxfold_load_file(context, "out.onnx", &model), ONNXFOLD_OK);
    arena_defer(test_arena, free_model, model);
    assert_status(context, onnxfold_value_location(onnxfold_graph_constant(walked(context, model), 0), &path, &offset),
                  0);
    float third;
    memcpy(&third, read_file(path).data + offset + 2 * sizeof third, sizeof third);
    ck_assert_float_eq(third, 2);

    onnxfold_on_external_data(context, size_of_weights, read_weights, NULL);
    String other = model_with_weight("elsewhere", "Pow x w -> y");
    assert_status(context, onnxfold_load_bytes(context, other.data, other.size, &model), ONNXFOLD_IO_ERROR);
    assert_error_has(context, "elsewhere");
}

/* ---- The host's own operators ---- */

static onnxfold_status declare_type(void *type, onnxfold_call *call)
{
    return onnxfold_call_declare_like(call, 0, *(onnxfold_type *)type, 0);
}

static void forget_type(void *type)
{
    *(onnxfold_type *)type = ONNXFOLD_UNDEFINED;
}

START_TEST(a_registration_has_versions_and_a_destructor)
{
    onnxfold_type types[] = {ONNXFOLD_INT8, ONNXFOLD_INT16, ONNXFOLD_INT32, ONNXFOLD_INT64};
    static const int64_t firsts[] = {2, 1, 3, 3}, lasts[] = {2, 1, 0, 2};
    ArenaMark mark = arena_mark(test_arena);
    onnxfold_context *context = new_context();
    for (int i = 0; i < COUNT_OF(types); i++)
        ck_assert_int_eq(onnxfold_register_operator_v2(context, "com.example", "Op", firsts[i], lasts[i], declare_type,
                                                       NULL, &types[i], forget_type),
                         i == 3 ? ONNXFOLD_BAD_ARGUMENT : ONNXFOLD_OK);
    ck_assert(types[0] && types[1] && types[2] && !types[3]);
    const onnxfold_graph *graph = walked(context, new_model(context, ".Op x -> y"));
    ck_assert_int_eq(onnxfold_value_type(onnxfold_graph_output(graph, 0)), ONNXFOLD_INT8);
    arena_rewind(test_arena, mark);
    ck_assert(!types[0] && !types[1] && !types[2]);
}

START_TEST(a_kept_function_is_one_node_with_shapes)
{
    String function = JOIN(TEXT(1, "Flip"), TEXT(10, "com.example"), TEXT(4, "a"), TEXT(5, "b"),
                           field(7, node_of("Transpose a -> b")), field(9, number_field(2, 18)));
    onnxfold_context *context = new_context();
    onnxfold_set_option(context, "keep_function", "com.example.Flip");
    onnxfold_set_option(context, "allow_op", "Tanh");
    String bytes = JOIN(new_model_bytes(".Flip x -> t\nTanh t -> y"), field(25, function));
    const onnxfold_graph *graph = walked(context, loaded(context, bytes));
    ck_assert_str_eq(onnxfold_node_op_type(onnxfold_graph_node(graph, 0)), "Flip");
    ck_assert_str_eq(value_text(onnxfold_graph_output(graph, 0)), "float[3,batch]");
}

/* ---- Short of memory ---- */

/* It asserts nothing, since Check would allocate. */
static onnxfold_status use_everything(String bytes)
{
    onnxfold_context *context = onnxfold_context_new();
    onnxfold_on_external_data(context, size_of_weights, read_weights, NULL);
    onnxfold_type type = ONNXFOLD_FLOAT;
    onnxfold_model *model = NULL;
    const onnxfold_graph *graph = NULL;
    onnxfold_status status = context ? ONNXFOLD_OK : ONNXFOLD_NO_MEMORY;
    if (!status)
        status =
            onnxfold_register_operator_v2(context, "com.example", "Op", 1, 0, declare_type, NULL, &type, forget_type);
    status = status ? status : onnxfold_load_bytes(context, bytes.data, bytes.size, &model);
    status = status ? status : onnxfold_optimize(model);
    /* A walk that failed can be tried again. */
    if (!status && (status = onnxfold_model_graph(model, &graph)) && onnxfold_model_graph(model, &graph) == ONNXFOLD_OK)
        status = onnxfold_value_reader_count(onnxfold_graph_input(graph, 0)) == 1 ? status : ONNXFOLD_INTERNAL_ERROR;
    const onnxfold_value *weight = onnxfold_graph_constant(graph, 0);
    float range[ROWS];
    status = status ? status : onnxfold_value_read(weight, ONNXFOLD_FLOAT, 1, ROWS, range);
    if (!status && onnxfold_length_compare(onnxfold_value_length(weight, 1), onnxfold_value_size(weight)) == 0)
        status = ONNXFOLD_NO_MEMORY;
    onnxfold_model_free(model);
    onnxfold_context_free(context);
    return context && type ? ONNXFOLD_INTERNAL_ERROR : status;
}

START_TEST(each_allocation_of_a_walk_may_fail)
{
    String bytes = model_with_weight("weights", "Transpose w -> t\n.Op x -> o\nPow o t -> p\nSoftmax p -> y");
    for (Allocations kind = FROM_HEAP; kind <= FROM_ARENA; kind++) {
        int step = 0;
        for (bool stopped = true; stopped; step++) {
            fail_allocation(kind, step);
            onnxfold_status status = use_everything(bytes);
            stopped = stop_failing();
            ck_assert_msg(status == ONNXFOLD_OK || (stopped && status == ONNXFOLD_NO_MEMORY), "step %d gave %d", step,
                          status);
        }
        ck_assert_int_gt(step, 10);
    }
}

START_TEST(the_version_macros_agree)
{
    ck_assert_str_eq(onnxfold_version(), ONNXFOLD_VERSION);
    ck_assert_str_eq(ONNXFOLD_VERSION, arena_format(test_arena, "%d.%d.%d", ONNXFOLD_VERSION_MAJOR,
                                                    ONNXFOLD_VERSION_MINOR, ONNXFOLD_VERSION_PATCH));
    ck_assert_int_eq(ONNXFOLD_VERSION_NUMBER,
                     1000000 * ONNXFOLD_VERSION_MAJOR + 1000 * ONNXFOLD_VERSION_MINOR + ONNXFOLD_VERSION_PATCH);
}

SUITE(walk, nodes_values_and_links, inner_graphs_defaults_and_sequences, lengths_are_expressions,
      handles_expire_when_the_model_is_optimized, a_computed_weight_is_read_by_range_from_the_host,
      an_unchanged_weight_has_a_place_and_is_saved, a_registration_has_versions_and_a_destructor,
      a_kept_function_is_one_node_with_shapes, each_allocation_of_a_walk_may_fail, the_version_macros_agree)
