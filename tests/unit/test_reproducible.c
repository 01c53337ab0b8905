/* The file is the same on every CPU path and with any number of threads. */
#include "src/api/handles.h"
#include "src/base/parallel.h"
#include "tests/unit/public.h"
#include "tests/wire.h"

/* Large enough for threads, and no multiple of a vector's width. */
enum { ROWS = 517, COLUMNS = 523 };

static const char *const computations[] = {
    "Exp a",      "Tanh a",    "Erf a",         "Sqrt a",      "Log a",           "Sigmoid a", "Sin a",
    "Softplus a", "Softmax a", "ReduceSum a",   "Transpose b", "Sum a b a b",     "Mul a row", "Div a b",
    "Pow a b",    "Max a row", "MatMul a tall", "Unique a",    "CastLike a wide",
};

static String random_weight(const char *name, ElementType type, Ints dims)
{
    Tensor *tensor = tensor_new(test_arena, type, dims);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set_real(tensor, i, (double)(random_below(80000) - 20000) / 9973);
    return initializer_field(name, (int)type, dims, field(9, (String){tensor->data, (size_t)tensor_file_size(tensor)}));
}

static String model_of_type(ElementType type)
{
    String graph = {0};
    for (int i = 0; i < COUNT_OF(computations); i++) {
        const char *result = arena_format(test_arena, "y%d", i);
        graph = JOIN(graph, node_fields(arena_format(test_arena, "%s -> %s", computations[i], result)),
                     field(GRAPH_OUTPUT, TEXT(1, result)));
    }
    return model_fields(JOIN(graph, random_weight("a", type, INTS(ROWS, COLUMNS)),
                             random_weight("b", type, INTS(ROWS, COLUMNS)), random_weight("row", type, INTS(COLUMNS)),
                             random_weight("tall", type, INTS(COLUMNS, 67)),
                             random_weight("wide", TYPE_FLOAT, NO_INTS)));
}

static String folded(String original, CpuLevel cpu, int threads)
{
    onnxfold_context *context = new_context();
    assert_status(context, onnxfold_set_option(context, "fold_all", NULL), ONNXFOLD_OK);
    assert_status(context, onnxfold_set_option(context, "threads", arena_format(test_arena, "%d", threads)),
                  ONNXFOLD_OK);
    onnxfold_model *model;
    assert_status(context, onnxfold_load_bytes(context, original.data, original.size, &model), ONNXFOLD_OK);
    model->env->cpu = cpu;
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    ck_assert_int_eq(count_nodes(model->model->graph), 0);
    void *bytes;
    size_t size;
    assert_status(context, onnxfold_save_bytes(model, &bytes, &size), ONNXFOLD_OK);
    ck_assert_int_eq(model->env->threads, threads);
    onnxfold_model_free(model);
    arena_defer(test_arena, onnxfold_free, bytes);
    return (String){bytes, size};
}

static void assert_same_on_every_path(ElementType type)
{
    String original = model_of_type(type);
    String plainest = folded(original, CPU_BASELINE, 1);
    ck_assert(string_equal(folded(original, CPU_BASELINE, 3), plainest));
    for (int threads = 1; threads <= 7; threads += 3)
        ck_assert(string_equal(folded(original, detect_cpu(), threads), plainest));
}

START_TEST(single_precision_weights)
{
    assert_same_on_every_path(TYPE_FLOAT);
}

START_TEST(half_precision_weights)
{
    assert_same_on_every_path(TYPE_FLOAT16);
}

SUITE(reproducible, single_precision_weights, half_precision_weights)
