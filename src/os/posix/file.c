#define _GNU_SOURCE /* flock, fallocate */
#define _DARWIN_C_SOURCE
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

_Static_assert(MAX_PATH_SIZE >= PATH_MAX, "realpath fills up to PATH_MAX bytes");

static int error_of(int result)
{
    return result < 0 ? errno : 0;
}

static int describe(int result, const struct stat *found, FileStatus *status)
{
    *status = (FileStatus){FILE_SPECIAL};
    if (result < 0)
        return errno;
    FileKind kind = S_ISREG(found->st_mode)   ? FILE_REGULAR
                    : S_ISDIR(found->st_mode) ? FILE_FOLDER
                    : S_ISLNK(found->st_mode) ? FILE_LINK
                                              : FILE_SPECIAL;
    *status = (FileStatus){.kind = kind,
                           .device = found->st_dev,
                           .inode = found->st_ino,
                           .size = (uint64_t)found->st_size,
                           .names = found->st_nlink,
                           .modified_seconds = found->st_mtim.tv_sec,
                           .modified_nanoseconds = found->st_mtim.tv_nsec,
                           .permissions = found->st_mode & 0777};
    return 0;
}

int file_status(File file, FileStatus *status)
{
    struct stat found;
    return describe(fstat(file, &found), &found, status);
}

int path_status(const char *path, FileStatus *status)
{
    struct stat found;
    return describe(stat(path, &found), &found, status);
}

int entry_status(const char *path, FileStatus *status)
{
    struct stat found;
    return describe(lstat(path, &found), &found, status);
}

int file_open_to_read(const char *path, File *file)
{
    return error_of(*file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

int file_open_to_write(const char *path, File *file)
{
    return error_of(*file = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC));
}

int file_create(const char *path, const FileStatus *like, File *file)
{
    int error = error_of(*file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like ? like->permissions : 0666));
    if (!error && like)
        fchmod(*file, like->permissions); /* past the umask; not every file system has modes */
    return error;
}

int file_close(File *file)
{
    int error = *file == NO_FILE ? 0 : error_of(close(*file));
    *file = NO_FILE;
    return error;
}

/* Emscripten drops the high bits of an offset, and would use another place in the file. */
static bool is_out_of_reach(uint64_t offset, size_t size)
{
#ifdef __EMSCRIPTEN__
    return offset + size > INT32_MAX;
#else
    (void)offset, (void)size;
    return false;
#endif
}

int file_read_at(File file, uint64_t offset, size_t size, void *into)
{
    if (is_out_of_reach(offset, size))
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)into + done, one_transfer(size - done), (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : FILE_ENDED;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

int file_write_at(File file, uint64_t offset, const void *bytes, size_t size)
{
    if (is_out_of_reach(offset, size))
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, (const char *)bytes + done, one_transfer(size - done), (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

/* ext4 otherwise books each block as it is written, which takes a fifth of the time. */
void file_reserve(File file, uint64_t size)
{
#ifdef __linux__
    (void)fallocate(file, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
#else
    (void)file;
    (void)size;
#endif
}

int file_write(File file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)bytes + done, one_transfer(size - done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int file_sync(File file)
{
    return error_of(fsync(file));
}

int file_rename(const char *from, const char *to)
{
    return error_of(rename(from, to));
}

int file_add_name(const char *path, const char *name)
{
    return error_of(link(path, name));
}

int file_delete(const char *path)
{
    return error_of(unlink(path));
}

int link_target(const char *path, char target[MAX_PATH_SIZE])
{
    ssize_t length = readlink(path, target, MAX_PATH_SIZE - 1);
    if (length < 0)
        return errno;
    target[length] = '\0';
    return 0;
}

int real_path(const char *path, char resolved[MAX_PATH_SIZE])
{
    return realpath(path, resolved) ? 0 : errno;
}

/* NFS locks only what is open for writing, but another user's file may only be readable. */
static int open_lock(const char *path, File *lock)
{
    int error = error_of(*lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    return error == EACCES && file_open_to_read(path, lock) == 0 ? 0 : error;
}

int file_try_lock(const char *path, File *lock)
{
    int error = open_lock(path, lock);
    if (error)
        return error;
    bool taken = error_of(flock(*lock, LOCK_EX | LOCK_NB)) == EWOULDBLOCK;
    /* The last holder may have deleted the file since it was opened here. */
    FileStatus held, named;
    if (!taken && file_status(*lock, &held) == 0 && path_status(path, &named) == 0 && same_file(&held, &named))
        return 0;
    file_close(lock);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return EAGAIN;
}

void file_unlock(const char *path, File *lock)
{
    if (*lock != NO_FILE)
        file_delete(path);
    file_close(lock);
}
