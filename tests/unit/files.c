#include "tests/unit/files.h"

#include "src/os/system.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

String read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    ck_assert(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *bytes = NEW(test_arena, char, size);
    ck_assert(fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, size, file) == size && fclose(file) == 0);
    return (String){bytes, size};
}

int for_each_file(const char *folder, int (*visit)(const char *name))
{
    DIR *entries = opendir(folder);
    ck_assert_ptr_nonnull(entries);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        ck_assert(!visit || visit(entry->d_name) == 0);
        count++;
    }
    closedir(entries);
    return count;
}

/* dup fails on a descriptor that is not open. */
int count_open_files(void)
{
    int count = 0;
    for (int file = 0; file < 256; file++) {
        int copy = dup(file);
        count += copy >= 0 && close(copy) == 0;
    }
    return count;
}

#ifdef _WIN32
#define mkdir(path, mode) mkdir(path)
#endif

static void remove_folder(void *folder)
{
    for_each_file(".", unlink);
    ck_assert(chdir("..") == 0 && rmdir(folder) == 0);
}

void enter_new_folder(void)
{
    char *folder = arena_format(test_arena, "test-%ld", process_id());
    ck_assert(mkdir(folder, 0700) == 0 && chdir(folder) == 0);
    arena_defer(test_arena, remove_folder, folder);
}
