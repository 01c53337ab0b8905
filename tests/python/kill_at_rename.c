/* Preloaded, it kills the process before the rename whose number is in KILL_AT_RENAME, or stops it for STOP_AT_RENAME.
 * With NO_LINKS, it is a file system without hard links. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int rename(const char *from, const char *to) /* NOLINT: libc names its parameters otherwise */
{
    static long renames;
    const char *fatal = getenv("KILL_AT_RENAME");
    const char *held = getenv("STOP_AT_RENAME");
    renames++;
    if (held && renames == strtol(held, NULL, 10))
        raise(SIGSTOP);
    if (fatal && renames == strtol(fatal, NULL, 10))
        raise(SIGKILL);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char *from, const char *to) /* NOLINT */
{
    errno = EPERM;
    return getenv("NO_LINKS") ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
