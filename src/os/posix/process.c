#include "src/os/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool process_start(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

void catch_stop_signals(void (*handler)(int number))
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = handler}, NULL);
    }
}

bool is_terminal(FILE *stream)
{
    /* Emscripten's isatty takes any standard stream for one. */
    struct stat status;
    return isatty(fileno(stream)) && fstat(fileno(stream), &status) == 0 && S_ISCHR(status.st_mode);
}

bool takes_escapes(FILE *stream)
{
    const char *kind = getenv("TERM");
    return is_terminal(stream) && !(kind && strcmp(kind, "dumb") == 0);
}

bool reader_has_gone(void)
{
    return errno == EPIPE;
}
