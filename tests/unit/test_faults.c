/* A whole run through the public interface: short of memory, cancelled, and beside others. */
#include "tests/unit/failing.h"
#include "tests/unit/files.h"
#include "tests/unit/public.h"
#include "tests/wire.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* A weight with sides of the first is deferred. With the second, threads transpose it and write it. */
enum { DEFERRED_SIDE = 128, THREADED_SIDE = 1024, CONTEXTS = 4 };

static String graph_attribute(const char *name, String graph)
{
    return field(5, JOIN(TEXT(1, name), field(6, graph), number_field(20, ATTRIBUTE_GRAPH)));
}

static String branch(const char *name, const char *lines)
{
    return graph_attribute(name, JOIN(node_fields(lines), port_field(GRAPH_OUTPUT, "out", ONNXFOLD_FLOAT, NULL)));
}

static String model_with_everything(int side)
{
    static const int64_t three[] = {3};
    static const float one[] = {1};
    String body =
        JOIN(port_field(GRAPH_INPUT, "i", ONNXFOLD_INT64, ""), port_field(GRAPH_INPUT, "go", ONNXFOLD_BOOL, ""),
             port_field(GRAPH_INPUT, "n", ONNXFOLD_FLOAT, ""), node_fields("Identity go -> on\nAdd n n -> twice"),
             port_field(GRAPH_OUTPUT, "on", ONNXFOLD_BOOL, ""), port_field(GRAPH_OUTPUT, "twice", ONNXFOLD_FLOAT, ""));
    String external = JOIN(field(13, JOIN(TEXT(1, "location"), TEXT(2, "weights"))), number_field(14, 1));
    String graph =
        JOIN(initializer_field("w", ONNXFOLD_FLOAT, INTS(side, side), external),
             initializer_field("three", ONNXFOLD_INT64, NO_INTS, RAW_DATA(three)),
             initializer_field("one", ONNXFOLD_FLOAT, NO_INTS, RAW_DATA(one)),
             port_field(GRAPH_INPUT, "x", ONNXFOLD_FLOAT, arena_format(test_arena, "batch,%d", side)),
             port_field(GRAPH_INPUT, "c", ONNXFOLD_BOOL, ""), port_field(GRAPH_OUTPUT, "y", ONNXFOLD_FLOAT, NULL),
             node_fields(".Flip w -> t\nMatMul x t -> m\nShape x -> s\nReshape m s -> r\nEqual one one -> yes"),
             field(1, JOIN(node_of("Loop three yes one -> eight"), graph_attribute("body", body))),
             field(1, JOIN(node_of("If c -> y"), branch("then_branch", "Add r eight -> out"),
                           branch("else_branch", "Neg eight -> minus\nMul r minus -> out"))));
    String function = JOIN(TEXT(1, "Flip"), TEXT(10, "com.example"), TEXT(4, "a"), TEXT(5, "b"),
                           field(7, node_of("Transpose a -> b")), field(9, number_field(2, 18)));
    return JOIN(model_fields(graph), field(25, function));
}

/* Moves into a new folder with in.onnx and its weights. */
static void lay_out_model(int side)
{
    enter_new_folder();
    String model = model_with_everything(side);
    write_file("in.onnx", model.data, model.size);
    size_t count = (size_t)side * (size_t)side;
    float *weights = NEW(test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        weights[i] = (float)(i % 251);
    write_file("weights", weights, count * sizeof *weights);
}

typedef struct Run {
    const char *output, *threads;
    int64_t cancel_at, polls; /* the first poll is 1 */
    onnxfold_status status;
    int64_t nodes;
    char error[ENV_MESSAGE_SIZE];
} Run;

static int cancel(void *data)
{
    Run *run = data;
    return ++run->polls == run->cancel_at;
}

static void *simplify(void *data)
{
    Run *run = data;
    const char *const options[][2] = {{"threads", run->threads}, {"check"}, {"keep", "m"}, {"forbid_op", "Loop"}};
    onnxfold_context *context = onnxfold_context_new();
    onnxfold_on_cancel(context, cancel, run);
    onnxfold_status status = context ? ONNXFOLD_OK : ONNXFOLD_NO_MEMORY;
    for (int i = 0; i < COUNT_OF(options) && !status; i++)
        status = onnxfold_set_option(context, options[i][0], options[i][1]);
    onnxfold_model *model = NULL;
    status = status ? status : onnxfold_load_file(context, "in.onnx", &model);
    status = status ? status : onnxfold_optimize(model);
    const char *text;
    for (int kind = 0; kind <= ONNXFOLD_TEXT_HTML && !status; kind++)
        status = onnxfold_model_text(model, (onnxfold_text_kind)kind, &text);
    const onnxfold_row *rows;
    size_t size;
    status = status ? status : onnxfold_model_rows(model, &rows, &size);
    run->nodes = status ? -1 : rows[0].after;
    void *bytes = NULL;
    status = status ? status : onnxfold_save_bytes(model, &bytes, &size);
    run->status = status ? status : onnxfold_save_file(model, run->output);
    snprintf(run->error, sizeof run->error, "%s", onnxfold_error(context));
    onnxfold_free(bytes);
    onnxfold_model_free(model);
    onnxfold_context_free(context);
    return NULL;
}

static void assert_simplified(const Run *run)
{
    ck_assert_msg(run->status == ONNXFOLD_OK, "%s", run->error);
    ck_assert_int_eq(run->nodes, 4); /* MatMul, If, Add, Mul */
}

/* Each run is stopped one step later than the last, over an older result, until one gets through. */
static void stop_at_each_step(onnxfold_status expected, Allocations kind)
{
    lay_out_model(DEFERRED_SIDE);
    write_file("out.onnx", "old", 3);
    write_file("out.onnx.data", "old", 3);
    int descriptors = count_open_files();
    for (int step = 0;; step++) {
        Run run = {"out.onnx", "2", expected == ONNXFOLD_CANCELLED ? step + 1 : 0};
        fail_allocation(kind, run.cancel_at ? INT64_MAX : step);
        simplify(&run);
        bool stopped = stop_failing() || (run.cancel_at && run.polls >= run.cancel_at);
        ck_assert_int_eq(count_open_files(), descriptors);
        ck_assert_int_eq(for_each_file(".", NULL), 4);
        if (!stopped) {
            assert_simplified(&run);
            ck_assert_int_gt(step, 10);
            return;
        }
        ck_assert_msg(run.status == expected, "step %d gave %d: %s", step, run.status, run.error);
        ck_assert(string_equal(read_file("out.onnx"), string_of("old")));
        ck_assert(string_equal(read_file("out.onnx.data"), string_of("old")));
    }
}

START_TEST(each_heap_allocation_may_fail)
{
    stop_at_each_step(ONNXFOLD_NO_MEMORY, FROM_HEAP);
}

START_TEST(each_arena_allocation_may_fail)
{
    stop_at_each_step(ONNXFOLD_NO_MEMORY, FROM_ARENA);
}

START_TEST(each_poll_may_cancel)
{
    stop_at_each_step(ONNXFOLD_CANCELLED, FROM_HEAP);
}

SUITE(faults, each_heap_allocation_may_fail, each_arena_allocation_may_fail, each_poll_may_cancel)

START_TEST(contexts_at_once_write_the_same_weights)
{
    lay_out_model(THREADED_SIDE);
    Run runs[CONTEXTS];
    pthread_t threads[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        runs[i] = (Run){arena_format(test_arena, "%d.onnx", i), arena_format(test_arena, "%d", i + 1)};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, simplify, &runs[i]), 0);
    }
    size_t count = (size_t)THREADED_SIDE * THREADED_SIDE;
    const float *weights = (const float *)read_file("weights").data;
    float *transposed = NEW(test_arena, float, count);
    for (size_t i = 0; i < count; i++)
        transposed[i] = weights[i % THREADED_SIDE * THREADED_SIDE + i / THREADED_SIDE];
    for (int i = 0; i < CONTEXTS; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        assert_simplified(&runs[i]);
        ck_assert(string_equal(read_file(arena_format(test_arena, "%d.onnx.data", i)),
                               (String){(const char *)transposed, count * sizeof *transposed}));
    }
}

SUITE(threads, contexts_at_once_write_the_same_weights)
