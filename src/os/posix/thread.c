#include "src/os/thread.h"

static void *run(void *data)
{
    const Thread *thread = data;
    thread->body(thread->data);
    return NULL;
}

bool thread_start(Thread *thread, void (*body)(void *data), void *data)
{
    *thread = (Thread){.body = body, .data = data};
    thread->running = pthread_create(&thread->handle, NULL, run, thread) == 0;
    return thread->running;
}

void thread_join(Thread *thread)
{
    if (thread->running)
        pthread_join(thread->handle, NULL);
    thread->running = false;
}
