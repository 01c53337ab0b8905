#include "proto/destination.h"

#include "proto/formats.h"
#include "proto/paths.h"

#include <errno.h>

static bool input_reads(Arena *arena, const ModelFile *input, const char *entry)
{
    if (input->source->bytes || !path_exists(entry))
        return false;
    bool reads = path_leads_through(arena, input->source->path, entry);
    for (size_t i = 0; i < input->data_files.count; i++)
        reads |= path_leads_through(arena, path_beside(arena, input->source->path, input->data_files.at[i]->location),
                                    entry);
    return reads;
}

static void refuse_to_harm_input(Arena *arena, const ModelFile *input, const char *entry)
{
    if (input_reads(arena, input, entry))
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "cannot write %s: the input model needs that file", entry);
}

/* A link is written through, as cp does. One to the input is replaced instead: in a model hub's cache, other links lead
 * to the same file. */
static const char *model_path(Arena *arena, const ModelFile *input, const char *path)
{
    int error = path_status(path, &(FileStatus){0});
    if (error && error != ENOENT)
        env_fail_errno(arena->env, error, "cannot write %s", path);
    bool is_input = !input->source->bytes && paths_same_file(path, input->source->path);
    return is_input || path_is_special(path) ? path : path_follow(arena, path);
}

Destination choose_destination(Arena *arena, const ModelFile *input, const char *path, bool reuse_external_data)
{
    refuse_name_of_other_format(arena->env, path);
    const char *source = input->source->path, *model = model_path(arena, input, path);
    Destination destination = {path, model, arena_format(arena, "%s.data", model),
                               !input->source->bytes && path_leads_through(arena, source, model)};
    if (!destination.in_place)
        refuse_to_harm_input(arena, input, model);
    if (!reuse_external_data || !input->data_files.count)
        return destination;
    if (!paths_same_folder(arena, path, source) || !paths_same_folder(arena, model, source))
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "--reuse-external-data needs %s to be in the folder of %s",
                 paths_same_folder(arena, path, source) ? model : path, source);
    for (int number = 1; input_reads(arena, input, destination.data); number++)
        destination.data = arena_format(arena, "%s.%d.data", model, number);
    return destination;
}

void require_room_for_data(Arena *arena, const ModelFile *input, const Destination *destination)
{
    if (input->lacks_data) /* that might be the very file that it refers to */
        env_fail(arena->env, STATUS_BAD_ARGUMENT,
                 "cannot write %s for a model that came without its external data; load it by its path",
                 destination->data);
    if (!destination->in_place)
        refuse_to_harm_input(arena, input, destination->data);
    const char *sought = path_beside(arena, destination->named, path_file_name(destination->data));
    if (!path_leads_through(arena, sought, destination->data))
        env_fail(arena->env, STATUS_BAD_ARGUMENT,
                 "cannot write %s: it is a link into another folder, so a runtime would not find the external data "
                 "beside it; write to %s instead",
                 destination->named, destination->model);
}
