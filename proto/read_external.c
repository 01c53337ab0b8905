/* Finds external data, and refuses any that lies outside the model's folder. */
#include "proto/paths.h"
#include "proto/reader.h"
#include "src/base/checked.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN_FILES = 32 };

static const char *entry(Reader *reader, const TensorProto *proto, const char *key)
{
    const char *found = NULL;
    for (size_t i = 0; i < proto->n_external_data; i++) {
        const EntryProto *pair = proto->external_data[i];
        if (strcmp(text_or_empty(pair->key), key) == 0)
            found = arena_text(reader->scratch, (const char *)pair->value.data, pair->value.len);
    }
    return found;
}

static uint64_t number_entry(Reader *reader, const TensorProto *proto, const char *key, uint64_t fallback)
{
    const char *text = entry(reader, proto, key);
    if (!text)
        return fallback;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || *end || end == text || number < 0)
        bad_model(reader, "the external data of %s has the %s \"%s\"", text_or_empty(proto->name), key, text);
    return (uint64_t)number;
}

static bool lies_in(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return length && strncmp(path, folder, length) == 0 &&
           (is_separator(path[length]) || is_separator(folder[length - 1]));
}

/* In a Hugging Face cache the model and its data are both links into one other folder, so that one is allowed too. */
static bool beside_model(Reader *reader, const char *resolved)
{
    Arena *arena = reader->scratch;
    const char *model = path_resolve(arena, reader->path);
    return lies_in(resolved, path_resolve(arena, path_folder(arena, reader->path))) ||
           (model && lies_in(resolved, path_folder(arena, model)));
}

static const Source *data_file(Reader *reader, const char *location)
{
    Source *source = names_get(&reader->data_files, location);
    if (source)
        return source;
    if (reader->file->source->host_files) {
        source = source_of_host(reader->env, reader->file->source->host_files, location);
        *names_slot(&reader->data_files, source->path) = source;
        reader->model->file_size = saturating_add(reader->model->file_size, (int64_t)source->size);
        return source;
    }
    if (!reader->path)
        bad_model(reader, "it has external data in %s, so it must be loaded by its path", location);
    if (path_is_absolute(location))
        bad_model(reader, "the external data %s has an absolute path", location);
    const char *path = path_beside(reader->scratch, reader->path, location);
    char resolved[MAX_PATH_SIZE];
    int error = real_path(path, resolved);
    if (error)
        env_fail_errno(reader->env, error, "cannot open the external data %s", path);
    if (!beside_model(reader, resolved))
        bad_model(reader, "the external data %s lies outside the model's folder", location);
    source = source_open(reader->env, resolved, reader->file->data_files.count < MAX_OPEN_FILES);
    source->location = arena_format(reader->model->arena, "%s", location);
    *names_slot(&reader->data_files, source->location) = source;
    VEC_PUSH(reader->model->arena, &reader->file->data_files, source);
    reader->model->file_size += (int64_t)source->size;
    return source;
}

Extent locate_external(Reader *reader, const TensorProto *proto, int64_t size)
{
    const char *location = entry(reader, proto, "location");
    if (!location || !*location)
        bad_model(reader, "the external tensor %s has no location", text_or_empty(proto->name));
    Extent extent = {data_file(reader, location), number_entry(reader, proto, "offset", 0), 0};
    uint64_t rest = extent.offset <= extent.source->size ? extent.source->size - extent.offset : 0;
    extent.size = number_entry(reader, proto, "length", 0);
    if (extent.size == 0) /* as in ONNX Runtime, the same as none */
        extent.size = size >= 0 ? (uint64_t)size : rest;
    if (extent.offset > extent.source->size || extent.size > rest)
        bad_model(reader, "the tensor %s runs past the end of %s, which has %" PRIu64 " bytes",
                  text_or_empty(proto->name), location, extent.source->size);
    return extent;
}
