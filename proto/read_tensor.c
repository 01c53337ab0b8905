/* Tensors from each of the ways that a file can hold them. */
#include "proto/reader.h"

#include "src/base/checked.h"

#include <inttypes.h>
#include <string.h>

static const char *name_of(const TensorProto *proto)
{
    return proto->name && *proto->name ? proto->name : "without a name";
}

static Ints dims_of(const TensorProto *proto)
{
    return (Ints){proto->dims, (int)proto->n_dims};
}

static void require_amount(Reader *reader, const TensorProto *proto, uint64_t held, int64_t needed, const char *unit)
{
    if (held != (uint64_t)needed)
        bad_model(reader, "the tensor %s holds %" PRIu64 " %s, but its shape needs %" PRId64, name_of(proto), held,
                  unit, needed);
}

static Tensor *copy_of_bytes(Arena *arena, ElementType type, Ints dims, const void *bytes)
{
    Tensor *tensor = tensor_new(arena, type, dims);
    if (element_info(type)->bits < 8)
        unpack_elements(type, bytes, tensor->count, tensor->data);
    else if (tensor->count)
        memcpy(tensor->data, bytes, (size_t)packed_size(type, tensor->count));
    return tensor;
}

/* Each entry of an integer field holds an element's bits, or a byte of the 4-bit and 2-bit types. */
static Tensor *from_integer_field(Reader *reader, Arena *arena, const TensorProto *proto, ElementType type,
                                  int64_t count)
{
    int bits = element_info(type)->bits;
    bool packed = bits == 4 || bits == 2;
    bool wide = type == TYPE_UINT32;
    int64_t entries = packed ? packed_size(type, count) : count;
    require_amount(reader, proto, wide ? proto->n_uint64_data : proto->n_int32_data, entries, "values");
    Tensor *tensor = tensor_new(arena, type, dims_of(proto));
    uint8_t *bytes = packed ? NEW(reader->scratch, uint8_t, entries) : tensor->data;
    size_t width = (size_t)element_width(type);
    for (int64_t i = 0; i < entries; i++) {
        uint32_t entry = wide ? (uint32_t)proto->uint64_data[i] : (uint32_t)proto->int32_data[i];
        entry = type == TYPE_BOOL ? entry != 0 : bits == 6 ? entry & 0x3f : entry;
        memcpy(bytes + (size_t)i * width, &entry, width);
    }
    if (packed)
        unpack_elements(type, bytes, count, tensor->data);
    return tensor;
}

static Tensor *from_typed_field(Reader *reader, Arena *arena, const TensorProto *proto, ElementType type, int64_t count)
{
    int64_t parts = element_info(type)->class == CLASS_COMPLEX ? 2 * count : count;
    switch (type) {
    case TYPE_FLOAT:
    case TYPE_COMPLEX64:
        require_amount(reader, proto, proto->n_float_data, parts, "values");
        return copy_of_bytes(arena, type, dims_of(proto), proto->float_data);
    case TYPE_DOUBLE:
    case TYPE_COMPLEX128:
        require_amount(reader, proto, proto->n_double_data, parts, "values");
        return copy_of_bytes(arena, type, dims_of(proto), proto->double_data);
    case TYPE_INT64:
        require_amount(reader, proto, proto->n_int64_data, count, "values");
        return copy_of_bytes(arena, type, dims_of(proto), proto->int64_data);
    case TYPE_UINT64:
        require_amount(reader, proto, proto->n_uint64_data, count, "values");
        return copy_of_bytes(arena, type, dims_of(proto), proto->uint64_data);
    case TYPE_STRING: {
        require_amount(reader, proto, proto->n_string_data, count, "strings");
        Tensor *tensor = tensor_new(arena, type, dims_of(proto));
        for (int64_t i = 0; i < count; i++)
            ((String *)tensor->data)[i] = (String){(const char *)proto->string_data[i].data, proto->string_data[i].len};
        return tensor;
    }
    default:
        return from_integer_field(reader, arena, proto, type, count);
    }
}

/* Small tensors are always in memory. */
static Tensor *promise(Arena *arena, ElementType type, Ints dims, const Deferred *deferred)
{
    Tensor *tensor = tensor_deferred(arena, type, dims, deferred);
    return tensor_file_size(tensor) <= SMALL_TENSOR_BYTES ? tensor_load(arena, tensor) : tensor;
}

static Tensor *from_varints(Reader *reader, Arena *arena, const TensorProto *proto, ElementType type, int64_t count,
                            Extent extent)
{
    int64_t held;
    const Deferred *deferred = deferred_varints(reader->scratch, type, extent, &held);
    require_amount(reader, proto, (uint64_t)held, count, "values");
    return promise(arena, type, dims_of(proto), deferred);
}

/* Where the data lies, if the message does not hold it. */
static Extent extent_of(Reader *reader, const TensorProto *proto, int64_t size)
{
    if (proto->data_location == LOCATION_EXTERNAL)
        return locate_external(reader, proto, size);
    const Payload *payload = proto->has_handle ? &reader->scanner->payloads.at[proto->handle] : NULL;
    return payload ? (Extent){reader->file->source, payload->offset, payload->size} : (Extent){0};
}

static Tensor *decode(Reader *reader, Arena *arena, const TensorProto *proto)
{
    int64_t count;
    if (!shape_count(dims_of(proto), &count))
        bad_model(reader, "the tensor %s has a dimension that is negative or too large", name_of(proto));
    if (proto->data_location == LOCATION_EXTERNAL && reader->file->source->may_lack_data) {
        reader->file->lacks_data = true;
        return NULL;
    }
    ElementType type = proto->segment ? TYPE_UNKNOWN : element_type_of(proto->data_type);
    Extent extent = extent_of(reader, proto, type ? packed_size(type, count) : -1);
    if (type == TYPE_UNKNOWN)
        return extent.source ? tensor_in_source(arena, type, INTS((int64_t)extent.size), extent.source, extent.offset)
                             : NULL;
    if (extent.source == reader->file->source && reader->scanner->payloads.at[proto->handle].varints)
        return from_varints(reader, arena, proto, type, count, extent);
    if (!extent.source && proto->raw_data.len == 0)
        return from_typed_field(reader, arena, proto, type, count);
    if (type == TYPE_STRING)
        bad_model(reader, "the tensor %s has strings as raw bytes", name_of(proto));
    require_amount(reader, proto, extent.source ? extent.size : proto->raw_data.len, packed_size(type, count), "bytes");
    return extent.source ? tensor_in_source(arena, type, dims_of(proto), extent.source, extent.offset)
                         : copy_of_bytes(arena, type, dims_of(proto), proto->raw_data.data);
}

Tensor *decode_tensor(Reader *reader, Arena *arena, const TensorProto *proto)
{
    Tensor *tensor = decode(reader, arena, proto);
    if (tensor)
        reader->model->largest_tensor =
            max_int(reader->model->largest_tensor, tensor->count * element_width(tensor->type));
    return tensor;
}

void read_tensor(TensorProto *proto, bool in_sparse_tensor, void *data)
{
    (void)in_sparse_tensor;
    Reader *reader = data;
    Tensor *tensor = decode_tensor(reader, reader->model->arena, proto);
    proto->has_handle = true;
    proto->handle = reader->file->tensors.count;
    VEC_PUSH(reader->model->arena, &reader->file->tensors, tensor);
}

Tensor *known_tensor(const Reader *reader, const TensorProto *proto)
{
    Tensor *tensor = proto ? reader->file->tensors.at[proto->handle] : NULL;
    return tensor && tensor->type ? tensor : NULL;
}

/* Inputs: the values, their flat positions, and the shape. */
static Tensor *make_dense(Arena *arena, const Deferred *deferred)
{
    const Tensor *values = tensor_load(arena, deferred->inputs[0]);
    const int64_t *positions = deferred->inputs[1]->data;
    Tensor *dense =
        tensor_zeros(arena, values->type, (Ints){deferred->inputs[2]->data, (int)deferred->inputs[2]->count});
    for (int64_t i = 0; i < values->count; i++)
        memcpy(tensor_at(dense, positions[i]), tensor_at(values, i), (size_t)element_width(values->type));
    return dense;
}

/* Indices are flat positions, or one row of coordinates for each value. */
static Tensor *flat_positions(Reader *reader, const Tensor *indices, Ints dims, int64_t values)
{
    Ints bounds = indices->rank == 1 ? INTS(ints_product(dims)) : dims;
    if (!is_signed(indices->type) || indices->count != saturating_mul(values, bounds.count))
        bad_model(reader, "a sparse tensor's indices do not match its values");
    const int64_t *coordinate = tensor_ints(reader->scratch, indices);
    Tensor *positions = tensor_zeros(reader->scratch, TYPE_INT64, INTS(values));
    for (int64_t *position = positions->data; values > 0; values--, position++) {
        for (int axis = 0; axis < bounds.count; axis++, coordinate++) {
            if (*coordinate < 0 || *coordinate >= bounds.at[axis])
                bad_model(reader, "a sparse tensor has an index out of range");
            *position = *position * bounds.at[axis] + *coordinate;
        }
    }
    return positions;
}

Tensor *read_sparse_tensor(Reader *reader, const SparseTensorProto *proto)
{
    Tensor *values = proto ? known_tensor(reader, proto->values) : NULL;
    Tensor *indices = proto ? known_tensor(reader, proto->indices) : NULL;
    int64_t count;
    if (!values || !indices || values->type == TYPE_STRING)
        return NULL;
    Ints dims = {proto->dims, (int)proto->n_dims};
    if (!shape_count(dims, &count))
        bad_model(reader, "a sparse tensor has a dimension that is negative or too large");
    Tensor *inputs[] = {values, flat_positions(reader, indices, dims, values->count),
                        tensor_of_ints(reader->scratch, TYPE_INT64, INTS(dims.count), dims.at)};
    Deferred deferred = {make_dense, NULL, sizeof deferred, 0, COUNT_OF(inputs), inputs};
    return promise(reader->model->arena, values->type, dims, &deferred);
}
