/* The operators of ai.onnx.ml that look their input up in a list, and those on maps, which are only inferred. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/lookup.h"

#include <math.h>

typedef struct Mapping {
    const Tensor *keys, *values;
} Mapping;

/* CategoryMapper and the first LabelEncoder pair strings with integers, and map whichever they are given. */
static Mapping two_way_mapping(Call *call)
{
    const Tensor *strings = FIRST_ATTRIBUTE(call, "cats_strings", "classes_strings");
    const Tensor *integers = FIRST_ATTRIBUTE(call, "cats_int64s");
    if (strings && call->op->kind == OP_ML_LABEL_ENCODER) {
        Ints positions = ints_range(call->arena, 0, (int)strings->count);
        integers = tensor_of_ints(call->arena, TYPE_INT64, INTS(positions.count), positions.at);
    }
    return call->in[0]->type == TYPE_STRING ? (Mapping){strings, integers} : (Mapping){integers, strings};
}

static bool maps_both_ways(const Call *call)
{
    return call->version == 1;
}

static Mapping mapping_of(Call *call)
{
    if (maps_both_ways(call))
        return two_way_mapping(call);
    return (Mapping){FIRST_ATTRIBUTE(call, "keys_strings", "keys_int64s", "keys_floats", "keys_tensor"),
                     FIRST_ATTRIBUTE(call, "values_strings", "values_int64s", "values_floats", "values_tensor")};
}

static bool infer_mapper(Call *call)
{
    ElementType type = call->in[0]->type;
    infer_same_shape(call);
    if (!type && maps_both_ways(call))
        return true;
    Mapping mapping = mapping_of(call);
    if (!mapping.keys || !mapping.values || mapping.keys->count != mapping.values->count ||
        (type && type != mapping.keys->type) ||
        !parameter_accepts(signature_output(call->signature, 0), mapping.values->type))
        return decline(call, "its keys and values do not fit each other or its input");
    call->out[0].type = mapping.values->type;
    return true;
}

/* NULL if the node's default is not one element of the type. */
static const Tensor *default_value(Call *call, ElementType type)
{
    const char *name = type == TYPE_STRING ? "default_string" : is_real(type) ? "default_float" : "default_int64";
    const Tensor *given = FIRST_ATTRIBUTE(call, "default_tensor", name);
    if (given)
        return given->type == type && given->count == 1 ? given : NULL;
    if (type != TYPE_STRING)
        return tensor_of_reals(call->arena, type, NO_INTS, &(double){is_real(type) ? -0.0 : -1});
    Tensor *unused = tensor_new(call->arena, type, NO_INTS);
    *(String *)unused->data = string_of("_Unused");
    return unused;
}

static bool eval_mapper(Call *call)
{
    Tensor *y = call->y[0];
    Mapping mapping = mapping_of(call);
    const Tensor *fallback = default_value(call, y->type);
    if (!fallback)
        return decline(call, "its default is not of its values' type");
    Lookup lookup = lookup_of_elements(call->arena, mapping.keys);
    if (lookup.repeats && disputed(call, "a key that a LabelEncoder or CategoryMapper lists twice"))
        return false;
    for (int64_t i = 0; i < y->count; i++) {
        int64_t position = lookup_element(&lookup, call->x[0], i);
        if (position != NOT_FOUND && call->version < 4 && is_real(call->x[0]->type) &&
            isnan(tensor_real(call->x[0], i)) && disputed(call, "NaN as a LabelEncoder's key before opset 4"))
            return false;
        fill_elements(y, i, 1, position == NOT_FOUND ? fallback->data : tensor_at(mapping.values, position));
    }
    return true;
}

static bool infer_one_hot_encoder(Call *call)
{
    const Fact *data = call->in[0];
    int strings = attr_strings(call->attributes, "cats_strings").count;
    int integers = attr_ints(call->attributes, "cats_int64s").count;
    if (!strings == !integers)
        return invalid(call, "it needs exactly one list of categories");
    if (!fact_has_rank(data))
        return true;
    Dim *dims = output_rank(call, 0, data->rank + 1);
    for (int i = 0; i <= data->rank; i++)
        dims[i] = i < data->rank ? data->dims[i] : dim_of(strings + integers);
    return true;
}

static bool eval_one_hot_encoder(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    const Tensor *categories = FIRST_ATTRIBUTE(call, x->type == TYPE_STRING ? "cats_strings" : "cats_int64s");
    if (!categories || categories->count == 0)
        return decline(call, "it has no categories of its input's type");
    for (int64_t i = 0; is_real(x->type) && i < x->count; i++)
        if (!(fabs(tensor_real(x, i)) < 0x1p63))
            return decline(call, "a value is beyond the integers");
    if (is_real(x->type))
        x = tensor_of_ints(call->arena, TYPE_INT64, tensor_dims(x), tensor_ints(call->arena, x));
    Lookup lookup = lookup_of_elements(call->arena, categories);
    if (lookup.repeats)
        return decline(call, "a category is listed twice");
    fill_elements(y, 0, y->count, NULL);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t position = lookup_element(&lookup, x, i);
        if (position != NOT_FOUND)
            tensor_set_int(y, i * categories->count + position, 1);
        else if (!attr_int(call->attributes, "zeros", 1))
            return decline(call, "a value is in no category");
    }
    return true;
}

static bool infer_zip_map(Call *call)
{
    call->out[0] = fact_unknown();
    call->out[0].kind = FACT_OTHER;
    return true;
}

static bool infer_cast_map(Call *call)
{
    static const ElementType types[] = {TYPE_FLOAT, TYPE_STRING, TYPE_INT64};
    int choice = attr_choice(call->attributes, "cast_to", CHOICES("TO_FLOAT", "TO_STRING", "TO_INT64"));
    if (choice < 0)
        return invalid(call, "its cast_to is not known");
    call->out[0].type = types[choice];
    return true;
}

/* Its type is that of the map's values, which facts do not hold. */
static bool infer_dict_vectorizer(Call *call)
{
    int length = attr_strings(call->attributes, "string_vocabulary").count +
                 attr_ints(call->attributes, "int64_vocabulary").count;
    output_shape(call, 0, DIMS(dim_of(1), dim_of(length)));
    return true;
}

const Operator ml_encoder_operators[] = {
    {OP_ML_CATEGORY_MAPPER, 1, ELEMENTWISE, infer_mapper, eval_mapper},
    {OP_ML_LABEL_ENCODER, 1, ELEMENTWISE, infer_mapper, eval_mapper},
    {OP_ML_ONE_HOT_ENCODER, 1, 0, infer_one_hot_encoder, eval_one_hot_encoder},
    {OP_ML_ZIP_MAP, 1, 0, infer_zip_map},
    {OP_ML_CAST_MAP, 1, 0, infer_cast_map},
    {OP_ML_DICT_VECTORIZER, 1, 0, infer_dict_vectorizer},
    {0},
};
