/* Paths are UTF-8, and every file is opened so that it can still be renamed or replaced. */
#include "src/os/file.h"

#include "src/os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, TICKS_PER_SECOND = 10000000 };

static int error_unless(bool succeeded)
{
    DWORD code = GetLastError();
    if (succeeded)
        return 0;
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_HANDLE_EOF:
        return FILE_ENDED;
    default:
        return WINDOWS_ERRORS + LOWORD(code);
    }
}

/* ---- Paths ---- */

/* These lift the limit of 260 characters. The second takes the place of a network path's two backslashes. */
#define LONG_PATH L"\\\\?\\"
#define LONG_NETWORK_PATH L"\\\\?\\UNC\\"
#define DEVICE_PATH L"\\\\.\\"

typedef struct WidePath {
    wchar_t text[MAX_PATH_SIZE + ARRAYSIZE(LONG_NETWORK_PATH)];
} WidePath;

static bool starts_with(const wchar_t *text, const wchar_t *start)
{
    return wcsncmp(text, start, wcslen(start)) == 0;
}

static int widen(const char *path, WidePath *wide)
{
    wchar_t full[MAX_PATH_SIZE];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide->text, MAX_PATH_SIZE))
        return GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ENAMETOOLONG : EILSEQ;
    DWORD length = GetFullPathNameW(wide->text, MAX_PATH_SIZE, full, NULL);
    if (length == 0 || length >= MAX_PATH_SIZE)
        return length ? ENAMETOOLONG : ENOENT;
    bool prefixed = starts_with(full, LONG_PATH) || starts_with(full, DEVICE_PATH);
    bool network = !prefixed && starts_with(full, L"\\\\");
    wcscpy(wide->text, prefixed ? L"" : network ? LONG_NETWORK_PATH : LONG_PATH);
    wcscat(wide->text, network ? full + 2 : full);
    return 0;
}

/* NUL, CON or a named pipe. */
static bool is_device(const WidePath *path)
{
    return starts_with(path->text, DEVICE_PATH) && !wcschr(path->text, L':');
}

static int open_wide(const WidePath *path, DWORD access, DWORD creation, DWORD flags, HANDLE *handle)
{
    DWORD sharing = flags & FILE_FLAG_DELETE_ON_CLOSE ? 0 : SHARE_ALL;
    *handle = CreateFileW(path->text, access, sharing, NULL, creation, flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return error_unless(*handle != INVALID_HANDLE_VALUE);
}

static int open_file(const char *path, DWORD access, DWORD creation, DWORD flags, File *file)
{
    WidePath wide;
    HANDLE handle;
    *file = NO_FILE;
    int error = widen(path, &wide);
    error = error ? error : open_wide(&wide, access, creation, flags, &handle);
    if (!error && (*file = _open_osfhandle((intptr_t)handle, _O_NOINHERIT)) == NO_FILE) {
        CloseHandle(handle);
        return EMFILE;
    }
    return error;
}

/* Whether it, or a folder between it and its drive, may be a link. */
static bool has_reparse_point(WidePath path)
{
    for (wchar_t *slash; (slash = wcsrchr(path.text, L'\\')) && slash >= path.text + wcslen(LONG_PATH);
         *slash = L'\0') {
        DWORD attributes = GetFileAttributesW(path.text);
        if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_REPARSE_POINT)
            return true;
    }
    return false;
}

int real_path(const char *path, char resolved[MAX_PATH_SIZE])
{
    WidePath wide, final;
    HANDLE handle;
    int error = widen(path, &wide);
    if (error || (error = open_wide(&wide, 0, OPEN_EXISTING, 0, &handle)))
        return error;
    DWORD length = GetFinalPathNameByHandleW(handle, final.text, MAX_PATH_SIZE, 0);
    error = length < MAX_PATH_SIZE ? error_unless(length > 0) : ENAMETOOLONG;
    CloseHandle(handle);
    /* Not every driver can answer, but a path without links needs no answer. */
    if (error && (is_device(&wide) || has_reparse_point(wide)))
        return error;
    wchar_t *full = error ? wide.text : final.text, *plain = full;
    /* As users write it. */
    if (starts_with(full, LONG_NETWORK_PATH))
        *(plain += wcslen(LONG_NETWORK_PATH) - 2) = L'\\';
    else if (starts_with(full, LONG_PATH))
        plain += wcslen(LONG_PATH);
    return to_utf8(plain, resolved, MAX_PATH_SIZE) ? 0 : ENAMETOOLONG;
}

/* Windows tells only where a whole chain of links ends. */
int link_target(const char *path, char target[MAX_PATH_SIZE])
{
    FileStatus status;
    int error = entry_status(path, &status);
    return error ? error : status.kind == FILE_LINK ? real_path(path, target) : EINVAL;
}

/* ---- Status ---- */

static const FileStatus device_status = {.kind = FILE_SPECIAL, .names = 1};

static uint64_t joined(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

/* A file in a cloud folder is a reparse point too, but no link. */
static bool is_link(HANDLE handle)
{
    FILE_ATTRIBUTE_TAG_INFO found;
    return GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &found, sizeof found) &&
           IsReparseTagNameSurrogate(found.ReparseTag);
}

static int describe(HANDLE handle, FileStatus *status)
{
    BY_HANDLE_FILE_INFORMATION found;
    *status = device_status;
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(handle, &found))
        return error_unless(false);
    DWORD attributes = found.dwFileAttributes;
    uint64_t ticks = joined(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime);
    FileKind kind = attributes & FILE_ATTRIBUTE_REPARSE_POINT && is_link(handle) ? FILE_LINK
                    : attributes & FILE_ATTRIBUTE_DIRECTORY                      ? FILE_FOLDER
                                                                                 : FILE_REGULAR;
    *status = (FileStatus){.kind = kind,
                           .device = found.dwVolumeSerialNumber,
                           .inode = joined(found.nFileIndexHigh, found.nFileIndexLow),
                           .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
                           .names = found.nNumberOfLinks,
                           .modified_seconds = (int64_t)(ticks / TICKS_PER_SECOND),
                           .modified_nanoseconds = (int64_t)(ticks % TICKS_PER_SECOND * 100),
                           .permissions = attributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666};
    return 0;
}

/* A device is not opened, since that would use up a pipe's connection. */
static int describe_path(const char *path, DWORD flags, FileStatus *status)
{
    WidePath wide;
    HANDLE handle;
    *status = device_status;
    int error = widen(path, &wide);
    if (error || is_device(&wide) || (error = open_wide(&wide, 0, OPEN_EXISTING, flags, &handle)))
        return error;
    error = describe(handle, status);
    CloseHandle(handle);
    return error;
}

int file_status(File file, FileStatus *status)
{
    return describe(handle_of(file), status);
}

int path_status(const char *path, FileStatus *status)
{
    return describe_path(path, 0, status);
}

int entry_status(const char *path, FileStatus *status)
{
    return describe_path(path, FILE_FLAG_OPEN_REPARSE_POINT, status);
}

/* ---- Reading and writing ---- */

int file_open_to_read(const char *path, File *file)
{
    return open_file(path, GENERIC_READ, OPEN_EXISTING, 0, file);
}

int file_open_to_write(const char *path, File *file)
{
    return open_file(path, GENERIC_WRITE, OPEN_EXISTING, 0, file);
}

/* A new file takes its permissions from its folder. */
int file_create(const char *path, const FileStatus *like, File *file)
{
    (void)like;
    return open_file(path, GENERIC_WRITE, CREATE_NEW, 0, file);
}

int file_close(File *file)
{
    int error = *file == NO_FILE || _close(*file) == 0 ? 0 : errno;
    *file = NO_FILE;
    return error;
}

static OVERLAPPED position(uint64_t offset)
{
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

int file_read_at(File file, uint64_t offset, size_t size, void *into)
{
    DWORD got;
    for (size_t done = 0; done < size; done += got) {
        OVERLAPPED at = position(offset + done);
        if (!ReadFile(handle_of(file), (char *)into + done, (DWORD)one_transfer(size - done), &got, &at))
            return error_unless(false);
        if (got == 0)
            return FILE_ENDED;
    }
    return 0;
}

/* Without an offset, at the file's own position. */
static int write_all(File file, const uint64_t *offset, const char *bytes, size_t size)
{
    DWORD written;
    for (size_t done = 0; done < size; done += written) {
        OVERLAPPED at = position(offset ? *offset + done : 0);
        if (!WriteFile(handle_of(file), bytes + done, (DWORD)one_transfer(size - done), &written, offset ? &at : NULL))
            return error_unless(false);
    }
    return 0;
}

int file_write_at(File file, uint64_t offset, const void *bytes, size_t size)
{
    return write_all(file, &offset, bytes, size);
}

void file_reserve(File file, uint64_t size)
{
    (void)file;
    (void)size;
}

int file_write(File file, const void *bytes, size_t size)
{
    return write_all(file, NULL, bytes, size);
}

int file_sync(File file)
{
    return error_unless(FlushFileBuffers(handle_of(file)));
}

/* ---- Names ---- */

/* In one step, even if `to` is open. Only NTFS can do that. */
static bool rename_as_posix(const WidePath *from, const WidePath *to)
{
    enum { REPLACE_IF_EXISTS = 1, POSIX_SEMANTICS = 2, FILE_RENAME_INFO_EX = 22 };
    struct {
        DWORD flags;
        HANDLE root;
        DWORD name_size;
        WidePath name;
    } request = {REPLACE_IF_EXISTS | POSIX_SEMANTICS, NULL, (DWORD)(wcslen(to->text) * sizeof *to->text), *to};
    HANDLE handle;
    if (open_wide(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, &handle))
        return false;
    bool renamed =
        SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)FILE_RENAME_INFO_EX, &request, sizeof request);
    CloseHandle(handle);
    return renamed;
}

static int move(const WidePath *from, const WidePath *to, DWORD flags)
{
    return error_unless(MoveFileExW(from->text, to->text, flags));
}

/* Elsewhere an open file cannot be replaced, but it can be renamed, and deleted for when its readers are done. */
static int move_aside_and_replace(const WidePath *from, const WidePath *to)
{
    WidePath aside = *from;
    if (wcslen(aside.text) + 1 >= ARRAYSIZE(aside.text))
        return ENAMETOOLONG;
    wcscat(aside.text, L"~");
    int error = move(to, &aside, 0);
    if (error)
        return error;
    error = move(from, to, 0);
    if (error)
        move(&aside, to, 0);
    else
        DeleteFileW(aside.text);
    return error;
}

int file_rename(const char *from, const char *to)
{
    WidePath source, target;
    int error = widen(from, &source);
    error = error ? error : widen(to, &target);
    if (error || rename_as_posix(&source, &target))
        return error;
    error = move(&source, &target, MOVEFILE_REPLACE_EXISTING);
    bool may_be_open =
        error == EACCES && !(GetFileAttributesW(target.text) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY));
    return may_be_open ? move_aside_and_replace(&source, &target) : error;
}

int file_add_name(const char *path, const char *name)
{
    WidePath existing, added;
    int error = widen(path, &existing);
    error = error ? error : widen(name, &added);
    return error ? error : error_unless(CreateHardLinkW(added.text, existing.text, NULL));
}

int file_delete(const char *path)
{
    WidePath wide;
    int error = widen(path, &wide);
    return error ? error : error_unless(DeleteFileW(wide.text));
}

/* The lock is the file itself, shared with nobody. While the last holder's is being deleted, access is denied. */
int file_try_lock(const char *path, File *lock)
{
    int error = EACCES;
    for (int attempt = 0; error == EACCES && attempt < 100; attempt++) {
        error = open_file(path, GENERIC_WRITE | DELETE, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, lock);
        if (error)
            Sleep(1);
    }
    return error == WINDOWS_ERRORS + ERROR_SHARING_VIOLATION ? EAGAIN : error;
}

void file_unlock(const char *path, File *lock)
{
    (void)path;
    file_close(lock);
}
