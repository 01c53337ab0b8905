/* Arguments, standard streams and signals. These belong to the whole process, so only the command links them. */
#ifndef ONNXFOLD_OS_PROCESS_H
#define ONNXFOLD_OS_PROCESS_H

#include <stdbool.h>
#include <stdio.h>

/* From here on the arguments are UTF-8, the standard streams carry bytes unchanged, and a write that fails returns an
 * error and does not end the process. False when memory is short. */
bool process_start(int *argc, char ***argv);

/* Calls `handler` where the user or the system would end the process. A signal that nohup ignores stays ignored. */
void catch_stop_signals(void (*handler)(int number));

bool is_terminal(FILE *stream);
/* Whether it is a terminal that obeys escape sequences. */
bool takes_escapes(FILE *stream);
/* After a failed write: whether the other end of the pipe was closed. */
bool reader_has_gone(void);

#endif
