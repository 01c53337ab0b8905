#include "tests/unit/public.h"

#include "tests/wire.h"

#include <inttypes.h>

static void free_context(void *context)
{
    onnxfold_context_free(context);
}

static void free_call(void *call)
{
    onnxfold_call_free(call);
}

static void free_model(void *model)
{
    onnxfold_model_free(model);
}

onnxfold_context *new_context(void)
{
    onnxfold_context *context = onnxfold_context_new();
    arena_defer(test_arena, free_context, context);
    assert_status(context, onnxfold_set_option(context, "verify_ir", NULL), ONNXFOLD_OK);
    return context;
}

onnxfold_call *new_call(onnxfold_context *context, const char *domain, const char *op_type, int64_t opset)
{
    onnxfold_call *call;
    assert_status(context, onnxfold_call_new(context, domain, op_type, opset, &call), ONNXFOLD_OK);
    arena_defer(test_arena, free_call, call);
    return call;
}

String new_model_bytes(const char *lines)
{
    static const float w[] = {1, 2, 3};
    return model_fields(JOIN(initializer_field("w", ONNXFOLD_FLOAT, INTS(3), RAW_DATA(w)),
                             port_field(GRAPH_INPUT, "x", ONNXFOLD_FLOAT, "batch,3"),
                             port_field(GRAPH_OUTPUT, "y", ONNXFOLD_FLOAT, NULL), node_fields(lines)));
}

onnxfold_model *new_model(onnxfold_context *context, const char *lines)
{
    String bytes = new_model_bytes(lines);
    onnxfold_model *model;
    assert_status(context, onnxfold_load_bytes(context, bytes.data, bytes.size, &model), ONNXFOLD_OK);
    arena_defer(test_arena, free_model, model);
    return model;
}

int64_t nodes_of(onnxfold_model *model, const char *op_type)
{
    const onnxfold_row *rows;
    size_t count;
    ck_assert_int_eq(onnxfold_model_rows(model, &rows, &count), ONNXFOLD_OK);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].section, "operator") == 0 && strcmp(rows[i].name, op_type) == 0)
            return rows[i].after;
    return 0;
}

const char *value_text(const onnxfold_value *value)
{
    ElementType type = element_type_of(onnxfold_value_type(value));
    int rank = onnxfold_value_rank(value);
    const char *text = arena_format(test_arena, "%s%s", type ? element_name(type) : "?", rank < 0 ? "" : "[");
    for (int axis = 0; axis < rank; axis++) {
        const char *name = onnxfold_value_dim_name(value, axis);
        int64_t length = onnxfold_value_dim(value, axis);
        name = name ? name : length < 0 ? "?" : arena_format(test_arena, "%" PRId64, length);
        text = arena_format(test_arena, "%s%s%s", text, axis ? "," : "", name);
    }
    const char *elements = type == TYPE_STRING ? NULL : onnxfold_value_data(value, onnxfold_value_type(value));
    text = arena_format(test_arena, "%s%s%s", text, rank < 0 ? "" : "]", elements ? " =" : "");
    for (int64_t i = 0; elements && i < onnxfold_value_count(value); i++) {
        double number;
        load_reals(type, elements + i * element_width(type), 1, 1, &number);
        text = arena_format(test_arena, "%s %g", text, number);
    }
    return text;
}
