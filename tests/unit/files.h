/* Files for tests. */
#ifndef ONNXFOLD_TESTS_FILES_H
#define ONNXFOLD_TESTS_FILES_H

#include "tests/unit/support.h"

/* It is removed with the test's arena. */
void enter_new_folder(void);
void write_file(const char *path, const void *bytes, size_t size);
String read_file(const char *path);
/* Returns how many there are. `visit` may be NULL. */
int for_each_file(const char *folder, int (*visit)(const char *name));
int count_open_files(void);

#endif
