/* Files, links and locks. A function that returns an int returns 0, an errno, or a code that error_text knows. */
#ifndef ONNXFOLD_OS_FILE_H
#define ONNXFOLD_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef int File;
enum { NO_FILE = -1, MAX_PATH_SIZE = 4096 };

typedef enum FileKind {
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_LINK,
    FILE_SPECIAL, /* a device or a pipe */
} FileKind;

typedef struct FileStatus {
    FileKind kind;
    uint64_t device, inode, size, names;
    int64_t modified_seconds, modified_nanoseconds;
    unsigned permissions;
} FileStatus;

int file_status(File file, FileStatus *status);
int path_status(const char *path, FileStatus *status);
/* Of a symbolic link itself, and not of what it leads to. */
int entry_status(const char *path, FileStatus *status);
bool same_file(const FileStatus *a, const FileStatus *b);
/* The same file, not written to in between. */
bool same_version(const FileStatus *a, const FileStatus *b);
/* Whether both name the same existing file. */
bool paths_same_file(const char *a, const char *b);

/* Does not wait for a named pipe's writer. */
int file_open_to_read(const char *path, File *file);
int file_open_to_write(const char *path, File *file);
/* EEXIST if the name is taken. It gets the permissions of `like`, or the usual ones for NULL. */
int file_create(const char *path, const FileStatus *like, File *file);
/* Sets it to NO_FILE, which may be closed again. */
int file_close(File *file);
/* Hands the file over to a stream. The mode is fopen's. */
int file_stream(File *file, const char *mode, FILE **stream);

/* Windows and macOS refuse to read or write much more in one call. */
static inline size_t one_transfer(size_t size)
{
    return size < 1 << 30 ? size : 1 << 30;
}

/* All the bytes, or FILE_ENDED. Several threads may read one file. */
enum { FILE_ENDED = -1 };
int file_read_at(File file, uint64_t offset, size_t size, void *into);
int file_write(File file, const void *bytes, size_t size);
/* To a regular file. */
int file_write_at(File file, uint64_t offset, const void *bytes, size_t size);
/* A hint that the file will grow to this size. It changes nothing that can be read. */
void file_reserve(File file, uint64_t size);
/* Waits until the bytes are on the disk. */
int file_sync(File file);

/* Even where `to` exists or is open, and in one step if the file system can. */
int file_rename(const char *from, const char *to);
/* A hard link. */
int file_add_name(const char *path, const char *name);
int file_delete(const char *path);

/* What a symbolic link says. */
int link_target(const char *path, char target[MAX_PATH_SIZE]);
/* Absolute, with all links followed. */
int real_path(const char *path, char resolved[MAX_PATH_SIZE]);

/* A lock between processes and threads, held on a file that is made for it. It ends with its process. While another
 * holds it, this returns EAGAIN after a moment. A file system without locks grants it to all. */
int file_try_lock(const char *path, File *lock);
/* Deletes the file too. */
void file_unlock(const char *path, File *lock);

#endif
