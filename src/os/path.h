/* How a path is spelled. Windows also has backslashes and drive letters. */
#ifndef ONNXFOLD_OS_PATH_H
#define ONNXFOLD_OS_PATH_H

#include <stdbool.h>

#ifdef _WIN32
enum { WINDOWS_PATHS = true };
#else
enum { WINDOWS_PATHS = false };
#endif

/* On the usual file system. */
#if defined(_WIN32) || defined(__APPLE__)
enum { NAMES_IGNORE_CASE = true };
#else
enum { NAMES_IGNORE_CASE = false };
#endif

static inline bool is_separator(char c)
{
    return c == '/' || (WINDOWS_PATHS && c == '\\');
}

static inline bool starts_with_drive(const char *path)
{
    return WINDOWS_PATHS && (path[0] | ' ') >= 'a' && (path[0] | ' ') <= 'z' && path[1] == ':';
}

/* Whether it cannot be appended to a folder. */
static inline bool path_is_absolute(const char *path)
{
    return is_separator(*path) || starts_with_drive(path);
}

static inline const char *path_file_name(const char *path)
{
    const char *name = starts_with_drive(path) ? path + 2 : path;
    for (const char *at = name; *at; at++)
        name = is_separator(*at) ? at + 1 : name;
    return name;
}

/* A drive letter is not enough, since "x:1" is also how a shape is given. */
static inline bool has_separator(const char *text)
{
    const char *name = path_file_name(text);
    return name > text && is_separator(name[-1]);
}

#endif
