/* What is the same on every system. */
#include "src/os/file.h"

#include <errno.h>

bool same_file(const FileStatus *a, const FileStatus *b)
{
    return a->device == b->device && a->inode == b->inode;
}

bool same_version(const FileStatus *a, const FileStatus *b)
{
    return same_file(a, b) && a->size == b->size && a->modified_seconds == b->modified_seconds &&
           a->modified_nanoseconds == b->modified_nanoseconds;
}

bool paths_same_file(const char *a, const char *b)
{
    FileStatus first, second;
    return path_status(a, &first) == 0 && path_status(b, &second) == 0 && same_file(&first, &second);
}

int file_stream(File *file, const char *mode, FILE **stream)
{
    *stream = fdopen(*file, mode);
    int error = *stream ? 0 : errno;
    if (error)
        file_close(file);
    *file = NO_FILE;
    return error;
}
