/* Preloaded into the builder, to strike at one of its calls that change files.
 *
 * SABOTAGE_AT=N picks the Nth such call. With SABOTAGE=kill the process gets SIGKILL just before
 * it; otherwise the call fails with EIO. The call's name goes to standard error. With
 * SABOTAGE_FROM=NAME the count starts at the first call of that name.
 */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static bool strikes(const char *call)
{
    static int calls;
    const char *first = getenv("SABOTAGE_FROM");
    if (calls == 0 && first && strcmp(first, call) != 0)
        return false;
    if (++calls != atoi(getenv("SABOTAGE_AT")))
        return false;
    dprintf(STDERR_FILENO, "sabotaged %s\n", call);
    if (strcmp(getenv("SABOTAGE"), "kill") == 0)
        raise(SIGKILL);
    errno = EIO;
    return true;
}

#define INTERPOSE(name, parameters, arguments) \
    int name parameters { return strikes(#name) ? -1 : REAL(name) arguments; }

INTERPOSE(chmod, (const char *path, mode_t mode), (path, mode))
INTERPOSE(fchmod, (int fd, mode_t mode), (fd, mode))
INTERPOSE(fdatasync, (int fd), (fd))
INTERPOSE(flock, (int fd, int operation), (fd, operation))
INTERPOSE(fsync, (int fd), (fd))
INTERPOSE(ftruncate64, (int fd, off64_t length), (fd, length))
INTERPOSE(linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags))
INTERPOSE(mkdir, (const char *path, mode_t mode), (path, mode))
INTERPOSE(unlink, (const char *path), (path))
INTERPOSE(unlinkat, (int folder, const char *path, int flags), (folder, path, flags))

/* The rename that publishes is told from the others. */
int rename(const char *from, const char *to)
{
    return strikes(strstr(to, "/cache.db") ? "publish" : "rename") ? -1 : REAL(rename)(from, to);
}

int open64(const char *path, int flags, ...)
{
    mode_t mode = 0;
    if (flags & O_CREAT) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, mode_t);
        va_end(rest);
    }
    if ((flags & O_ACCMODE) != O_RDONLY && strikes("open"))
        return -1;
    return REAL(open64)(path, flags, mode);
}

/* SQLite's writes. */
ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t offset)
{
    return strikes("pwrite") ? -1 : REAL(pwrite64)(fd, bytes, length, offset);
}

/* Files are written in short pieces, so that a strike can leave one half done. */
ssize_t write(int fd, const void *bytes, size_t length)
{
    const size_t piece = 256;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return REAL(write)(fd, bytes, length);
    return strikes("write") ? -1 : REAL(write)(fd, bytes, length < piece ? length : piece);
}
