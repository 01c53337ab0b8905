/* Decides where each tensor's data goes, and writes the files. */
#include "proto/destination.h"
#include "proto/paths.h"
#include "proto/staged_file.h"
#include "proto/stream.h"
#include "proto/writer.h"

#include "src/base/checked.h"
#include "src/ir/names.h"

#include <inttypes.h>
#include <string.h>

/* Smaller tensors stay inline: shape inference must see a Resize's scales, and padding would outweigh them. */
enum { DATA_ALIGNMENT = 4096, EXTERNAL_FROM_BYTES = 4096 };

typedef struct Job {
    Writer writer;
    WriteOptions options;
    const char *path;
    Destination destination;
    bool crowded; /* the model is too large even for the tensors that are needed inline */
    ByteSink *sink;
    void *sink_data;
    int64_t message_size; /* as the messages now are */
    int64_t written, reused;
} Job;

static void clear_data(TensorProto *proto)
{
    proto->n_float_data = proto->n_double_data = proto->n_int32_data = proto->n_int64_data = proto->n_uint64_data = 0;
    proto->has_raw_data = proto->has_data_location = false;
    proto->n_external_data = 0;
}

/* The bytes are not there: the pointer is to the Stored, which `append` knows by its address. */
static void attach_inline(Stored *stored)
{
    if (stored->was_inline)
        return;
    clear_data(stored->proto);
    stored->proto->has_raw_data = true;
    stored->proto->raw_data = (ProtobufCBinaryData){(size_t)stored->size, (uint8_t *)stored};
}

static void add_entry(Arena *arena, TensorProto *proto, const char *key, const char *value)
{
    EntryProto *entry = MESSAGE(arena, string_string_entry_proto, NULL);
    entry->key = (char *)key;
    entry->has_value = true;
    entry->value = (ProtobufCBinaryData){strlen(value), (uint8_t *)value};
    proto->external_data[proto->n_external_data++] = entry;
}

static void attach_external(Arena *arena, const Stored *stored, const char *location, int64_t offset)
{
    TensorProto *proto = stored->proto;
    clear_data(proto);
    proto->has_data_location = true;
    proto->data_location = LOCATION_EXTERNAL;
    proto->external_data = NEW(arena, EntryProto *, 3);
    add_entry(arena, proto, "location", location);
    add_entry(arena, proto, "offset", arena_format(arena, "%" PRId64, offset));
    add_entry(arena, proto, "length", arena_format(arena, "%" PRId64, stored->size));
}

static void measure_message(Job *job)
{
    job->message_size = (int64_t)onnxfold_pb__model_proto__get_packed_size(job->writer.proto);
}

/* Returns the size of the data file: 0 if no tensor is large enough to go there. */
static int64_t move_data_out(Job *job, const char *location)
{
    Writer *writer = &job->writer;
    int64_t end = job->reused = 0;
    for (size_t i = 0; i < writer->tensors.count; i++) {
        Stored *stored = &writer->tensors.at[i];
        if (stored->size < EXTERNAL_FROM_BYTES || (stored->needed_inline && !job->crowded))
            continue;
        const Buffer *buffer = stored->tensor->buffer;
        if (job->options.reuse_external_data && buffer->kind == BUFFER_FILE && buffer->source->location) {
            attach_external(writer->arena, stored, buffer->source->location, (int64_t)buffer->offset);
            job->reused += stored->size;
            continue;
        }
        stored->offset = ceil_div(end, DATA_ALIGNMENT) * DATA_ALIGNMENT;
        end = stored->offset + stored->size;
        attach_external(writer->arena, stored, location, stored->offset);
    }
    measure_message(job);
    if (job->message_size <= MAX_MESSAGE_BYTES || job->crowded)
        return end;
    job->crowded = true;
    return move_data_out(job, location);
}

/* Builds the messages with all data inline. */
static void build(Job *job)
{
    Writer *writer = &job->writer;
    for (;; job->options.recorded_shapes_only = true) {
        ArenaMark mark = arena_mark(writer->arena);
        build_model(writer);
        for (size_t i = 0; i < writer->tensors.count; i++)
            attach_inline(&writer->tensors.at[i]);
        measure_message(job);
        if (job->options.recorded_shapes_only || !job->options.size_limit ||
            job->message_size <= job->options.size_limit)
            return;
        arena_rewind(writer->arena, mark);
        *writer = writer_new(writer->model, writer->arena, writer->options);
    }
}

static void write_tensor(const Writer *writer, Stream *stream, size_t index)
{
    writer->env->progress = (double)index / (double)writer->tensors.count;
    stream_write_tensor(stream, writer->tensors.at[index].tensor);
}

typedef struct Packer {
    ProtobufCBuffer base;
    const Writer *writer;
    Stream *stream;
} Packer;

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    const Packer *packer = (const Packer *)buffer;
    uintptr_t place = (uintptr_t)bytes - (uintptr_t)packer->writer->tensors.at;
    if (size && place < packer->writer->tensors.count * sizeof(Stored))
        write_tensor(packer->writer, packer->stream, place / sizeof(Stored));
    else
        stream_write(packer->stream, bytes, size);
}

static int64_t pack(const Job *job, const char *label, Outlet outlet)
{
    const Writer *writer = &job->writer;
    if (job->message_size > MAX_MESSAGE_BYTES)
        env_fail(writer->env, STATUS_LIMIT, "cannot write %s: without external data, protobuf's limit is 2 GiB", label);
    Packer packer = {{append}, writer, stream_open(writer->arena, label, outlet, job->message_size)};
    onnxfold_pb__model_proto__pack_to_buffer(writer->proto, &packer.base);
    return stream_finish(packer.stream);
}

static StagedFile *stage_model(Job *job, bool durable)
{
    StagedFile *file = staged_open(job->writer.arena, job->destination.model);
    job->written = pack(job, job->path, staged_outlet(file));
    staged_close(file, durable);
    return file;
}

static StagedFile *stage_data(const Writer *writer, const char *path, int64_t size, bool durable)
{
    StagedFile *file = staged_open(writer->arena, path);
    Stream *stream = stream_open(writer->arena, path, staged_outlet(file), size);
    for (size_t i = 0; i < writer->tensors.count; i++) {
        const Stored *stored = &writer->tensors.at[i];
        if (stored->offset >= 0) {
            stream_pad_to(stream, stored->offset);
            write_tensor(writer, stream, i);
        }
    }
    stream_finish(stream);
    staged_close(file, durable);
    return file;
}

/* Two files cannot be replaced at once. So the old pair gives way to a model that reads the new data under a
 * temporary name, and that in turn to the final one: at each moment the model on disk has its own data. */
static void publish_pair(Job *job, StagedFile *model, StagedFile *data, int64_t data_size, bool durable)
{
    Writer *writer = &job->writer;
    bool replacing = path_exists(model->path) && path_exists(data->path);
    StagedFile *twin = replacing ? staged_link(writer->arena, data) : NULL;
    if (replacing && !twin && data->temporary) /* a file system without hard links */
        twin = stage_data(writer, data->path, data_size, durable);
    const char *interim_data = twin ? twin->temporary : NULL;
    if (twin) {
        int64_t written = job->written;
        move_data_out(job, path_file_name(interim_data));
        staged_publish(stage_model(job, durable));
        twin->temporary = NULL; /* the model on disk needs it now, whatever happens next */
        job->written = written;
    }
    staged_publish(data);
    staged_publish(model);
    if (twin)
        twin->temporary = interim_data;
}

static void write_files(void *data)
{
    Job *job = data;
    Writer *writer = &job->writer;
    ModelFile *input = (ModelFile *)writer->model->record;
    const Destination *to = &job->destination;
    job->destination = choose_destination(writer->arena, input, job->path, job->options.reuse_external_data);
    int64_t largest = min_int(job->options.external_above ? job->options.external_above : INT64_MAX, MAX_MESSAGE_BYTES);
    build(job);
    bool external = job->message_size > largest || job->options.external_data ||
                    (input->data_files.count && !job->options.one_file);
    /* Whoever reads a pipe has no folder to find a data file in. */
    int64_t data_size = external && !path_is_special(to->model) ? move_data_out(job, path_file_name(to->data)) : 0;
    if (data_size)
        require_room_for_data(writer->arena, input, to);
    StagedFile *model = stage_model(job, to->in_place);
    StagedFile *weights = data_size ? stage_data(writer, to->data, data_size, to->in_place) : NULL;
    if (weights)
        lock_folder(writer->arena, to->model);
    if (to->in_place && !input->replaced) /* or a newer model would be lost */
        source_require_current(writer->env, input->source);
    if (weights)
        publish_pair(job, model, weights, data_size, to->in_place);
    else
        staged_publish(model);
    input->replaced |= to->in_place;
    job->written += data_size + job->reused;
}

static void write_stream(void *data)
{
    Job *job = data;
    build(job);
    job->written = pack(job, "the model", (Outlet){job->sink, job->sink_data});
}

/* Whatever happens, threads are joined and temporary files deleted before the call returns. */
static int64_t run(Model *model, Job *job, void (*body)(void *))
{
    settle_names(model);
    job->options.recorded_shapes_only |= model->has_misfit_branch;
    job->writer = writer_new(model, arena_new(model->env), &job->options);
    bool done = env_try(model->env, body, job);
    arena_free(job->writer.arena);
    if (!done)
        env_fail_again(model->env);
    return job->written;
}

int64_t write_model_file(Model *model, const char *path, const WriteOptions *options)
{
    return run(model, &(Job){.options = *options, .path = path}, write_files);
}

int64_t write_model_stream(Model *model, ByteSink *sink, void *data, const WriteOptions *options)
{
    return run(model, &(Job){.options = *options, .sink = sink, .sink_data = data}, write_stream);
}
