/* What a file says about values, beside their types: quantization parameters and denotations. */
#include "proto/model_io.h"
#include "proto/schema.h"

typedef OnnxfoldPb__TensorAnnotation AnnotationProto;

Annotations graph_annotations(Arena *arena, const Graph *graph)
{
    const GraphProto *proto = graph->record;
    Annotations annotations = {0};
    for (size_t i = 0; proto && i < proto->n_quantization_annotation; i++) {
        const AnnotationProto *record = proto->quantization_annotation[i];
        Annotation annotation = {text_or_empty(record->tensor_name)};
        for (size_t j = 0; j < record->n_quant_parameter_tensor_names; j++) {
            ProtobufCBinaryData name = record->quant_parameter_tensor_names[j]->value;
            VEC_PUSH(arena, &annotation.parameters, arena_text(arena, (const char *)name.data, name.len));
        }
        VEC_PUSH(arena, &annotations, annotation);
    }
    return annotations;
}

void drop_annotations(Graph *graph, const Table *gone)
{
    Arena *arena = graph->model->arena;
    const GraphProto *old = graph->record;
    GraphProto *proto = MESSAGE(arena, graph_proto, old);
    proto->quantization_annotation = NEW(arena, AnnotationProto *, old->n_quantization_annotation);
    proto->n_quantization_annotation = 0;
    for (size_t i = 0; i < old->n_quantization_annotation; i++)
        if (!names_get(gone, text_or_empty(old->quantization_annotation[i]->tensor_name)))
            proto->quantization_annotation[proto->n_quantization_annotation++] = old->quantization_annotation[i];
    graph->record = proto;
}

static const ShapeProto *shape_of(const ValueInfoProto *info)
{
    bool tensor = info && info->type && info->type->value_case == TYPE_CASE(TENSOR_TYPE);
    return tensor ? info->type->tensor_type->shape : NULL;
}

const void *redeclared_info(Model *model, const void *info, const Fact *fact)
{
    const ValueInfoProto *fresh = info_with_fact(model, info, fact);
    const ShapeProto *from = shape_of(info), *to = shape_of(fresh);
    for (size_t axis = 0; from && to && from->n_dim == to->n_dim && axis < to->n_dim; axis++)
        to->dim[axis]->denotation = from->dim[axis]->denotation;
    return fresh;
}
