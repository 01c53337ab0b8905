#include "src/tensor/npy.h"

#include "src/base/checked.h"

#include <stdlib.h>
#include <string.h>

enum { PREFIX_BYTES = 12, MAX_NPY_RANK = 64 };

typedef struct Npy {
    Arena *arena;
    const Source *source;
    uint64_t data_at;
    char kind;
    int64_t item_size;
    bool big_endian, fortran_order;
    Ints dims;
} Npy;

static _Noreturn void refuse(const Npy *npy, const char *why)
{
    env_fail(npy->arena->env, STATUS_BAD_ARGUMENT, "%s %s", npy->source->path, why);
}

static const char *read_header(Npy *npy)
{
    uint8_t prefix[PREFIX_BYTES] = {0};
    source_read(npy->arena->env, npy->source, 0, npy->source->size < PREFIX_BYTES ? 0 : PREFIX_BYTES, prefix);
    if (memcmp(prefix, "\x93NUMPY", 6) != 0)
        refuse(npy, memcmp(prefix, "PK", 2) == 0
                        ? "is an archive; give it to --sample, or save one array with numpy.save"
                        : "is not a .npy file, as numpy.save writes them");
    bool wide = prefix[6] > 1;
    uint64_t start = wide ? 12 : 10;
    uint64_t size = prefix[8] | (uint64_t)prefix[9] << 8;
    size |= wide ? (uint64_t)prefix[10] << 16 | (uint64_t)prefix[11] << 24 : 0;
    npy->data_at = start + size;
    if (npy->data_at > npy->source->size)
        refuse(npy, "is cut short");
    char *header = NEW(npy->arena, char, size + 1);
    source_read(npy->arena->env, npy->source, start, size, header);
    return header;
}

/* The header is the text of a Python dictionary. */
static const char *entry(const Npy *npy, const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at)
        refuse(npy, "has a malformed header");
    at += strlen(key);
    return at + strspn(at, "'\": (");
}

static void parse_header(Npy *npy, const char *header)
{
    const char *type = entry(npy, header, "descr");
    if (!*type || !strchr("<>|=", *type) || !type[1])
        refuse(npy, "holds records, not a plain array");
    npy->big_endian = *type == '>';
    npy->kind = type[1];
    npy->item_size = saturating_mul(strtoll(type + 2, NULL, 10), npy->kind == 'U' ? 4 : 1);
    npy->fortran_order = *entry(npy, header, "fortran_order") == 'T';
    int64_t *dims = NEW(npy->arena, int64_t, MAX_NPY_RANK);
    npy->dims.at = dims;
    for (const char *at = entry(npy, header, "shape"); *at != ')'; at += strspn(at, "L, ")) {
        char *end;
        int64_t length = strtoll(at, &end, 10);
        if (end == at || npy->dims.count == MAX_NPY_RANK)
            refuse(npy, "has a malformed header");
        dims[npy->dims.count++] = length;
        at = end;
    }
}

static ElementType type_of(const Npy *npy)
{
    static const struct {
        char kind;
        ElementType type;
    } types[] = {{'b', TYPE_BOOL},   {'i', TYPE_INT8},    {'i', TYPE_INT16},  {'i', TYPE_INT32},
                 {'i', TYPE_INT64},  {'u', TYPE_UINT8},   {'u', TYPE_UINT16}, {'u', TYPE_UINT32},
                 {'u', TYPE_UINT64}, {'f', TYPE_FLOAT16}, {'f', TYPE_FLOAT},  {'f', TYPE_DOUBLE}};
    if ((npy->kind == 'U' || npy->kind == 'S') && npy->item_size > 0)
        return TYPE_STRING;
    for (int i = 0; i < COUNT_OF(types); i++)
        if (types[i].kind == npy->kind && element_width(types[i].type) == npy->item_size)
            return types[i].type;
    refuse(npy, npy->kind == 'O' ? "holds Python objects; save strings with astype(str)"
                                 : "holds neither booleans, integers, reals nor strings");
}

/* Where the element with this row-major index lies in the file. */
static int64_t place_of(const Npy *npy, int64_t index)
{
    int64_t place = 0;
    for (int axis = npy->dims.count; npy->fortran_order && axis-- > 0; index /= npy->dims.at[axis])
        place = place * npy->dims.at[axis] + index % npy->dims.at[axis];
    return npy->fortran_order ? place : index;
}

static int64_t read_word(const Npy *npy, const uint8_t *bytes, int64_t size)
{
    uint64_t word = 0;
    for (int64_t i = 0; i < size; i++)
        word = word << 8 | bytes[npy->big_endian ? i : size - 1 - i];
    return (int64_t)word;
}

/* An item is padded with NULs, and is UTF-32 unless it is bytes. */
static String read_string(const Npy *npy, const uint8_t *item)
{
    if (npy->kind == 'S')
        return tensor_string(npy->arena->env, (const char *)item, strnlen((const char *)item, (size_t)npy->item_size));
    char *text = NEW(npy->arena, char, npy->item_size);
    size_t size = 0;
    for (int64_t at = 0, code; at < npy->item_size && (code = read_word(npy, item + at, 4)); at += 4) {
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text[size++] = (char)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
        while (more--)
            text[size++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    return tensor_string(npy->arena->env, text, size);
}

Tensor *read_npy(Arena *arena, const Source *source)
{
    Npy npy = {arena, source};
    parse_header(&npy, read_header(&npy));
    ElementType type = type_of(&npy);
    int64_t count, size;
    if (!shape_count(npy.dims, &count) || !checked_mul(count, npy.item_size, &size) ||
        (uint64_t)size > npy.source->size - npy.data_at)
        refuse(&npy, "is cut short");
    uint8_t *bytes = env_alloc(arena->env, (size_t)size);
    source_read(arena->env, npy.source, npy.data_at, (size_t)size, bytes);
    Tensor *tensor = tensor_new(arena, type, npy.dims);
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *item = bytes + place_of(&npy, i) * npy.item_size;
        int64_t word = type == TYPE_STRING ? 0 : read_word(&npy, item, npy.item_size);
        if (type == TYPE_STRING)
            *(String *)tensor_at(tensor, i) = read_string(&npy, item);
        else if (type == TYPE_BOOL)
            tensor_set_int(tensor, i, word);
        else
            memcpy(tensor_at(tensor, i), &word, (size_t)element_width(type));
    }
    env_release(arena->env, bytes);
    return tensor;
}
