#include "src/os/thread.h"

#include "src/os/windows/win32.h"

#include <process.h>

static unsigned __stdcall run(void *data)
{
    const Thread *thread = data;
    thread->body(thread->data);
    return 0;
}

bool thread_start(Thread *thread, void (*body)(void *data), void *data)
{
    *thread = (Thread){.body = body, .data = data};
    thread->handle = (HANDLE)_beginthreadex(NULL, 0, run, thread, 0, NULL);
    thread->running = thread->handle != NULL;
    return thread->running;
}

void thread_join(Thread *thread)
{
    if (thread->running) {
        WaitForSingleObject(thread->handle, INFINITE);
        CloseHandle(thread->handle);
    }
    thread->running = false;
}
