#include "src/os/process.h"

#include "src/os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <shellapi.h>
#include <signal.h>
#include <stdlib.h>

/* main's own are in the legacy code page, which has lost most characters. These last as long as the process. */
static bool read_arguments(int *argc, char ***argv)
{
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), argc);
    bool read = words && (*argv = calloc((size_t)*argc + 1, sizeof **argv));
    for (int i = 0; read && i < *argc; i++) {
        int size = to_utf8(words[i], NULL, 0);
        read = ((*argv)[i] = malloc((size_t)size)) && to_utf8(words[i], (*argv)[i], size);
    }
    LocalFree(words);
    return read;
}

/* The console outlives the process, and keeps its code page. */
static UINT former_code_page;

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(former_code_page);
}

bool process_start(int *argc, char ***argv)
{
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    former_code_page = GetConsoleOutputCP();
    if ((is_terminal(stdout) || is_terminal(stderr)) && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
    return read_arguments(argc, argv);
}

void catch_stop_signals(void (*handler)(int number))
{
    signal(SIGINT, handler);
    signal(SIGBREAK, handler);
}

/* Not isatty, which also holds for NUL. */
bool is_terminal(FILE *stream)
{
    return GetConsoleMode(handle_of(_fileno(stream)), &(DWORD){0});
}

bool takes_escapes(FILE *stream)
{
    HANDLE console = handle_of(_fileno(stream));
    DWORD mode;
    return GetConsoleMode(console, &mode) && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool reader_has_gone(void)
{
    return errno == EPIPE || _doserrno == ERROR_NO_DATA;
}
