/* Threads. */
#ifndef ONNXFOLD_OS_THREAD_H
#define ONNXFOLD_OS_THREAD_H

#include <stdbool.h>

#ifdef _WIN32
typedef void *ThreadHandle;
#else
#include <pthread.h>
typedef pthread_t ThreadHandle;
#endif

typedef struct Thread {
    ThreadHandle handle;
    bool running;
    void (*body)(void *data);
    void *data;
} Thread;

/* False if the system gives no thread. The Thread must stay where it is until it is joined. */
bool thread_start(Thread *thread, void (*body)(void *data), void *data);
/* Does nothing unless it is running. */
void thread_join(Thread *thread);

#endif
