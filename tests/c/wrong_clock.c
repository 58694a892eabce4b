/* Preloaded, it adds CLOCK_ERROR seconds to the time of day. */

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = (int)syscall(SYS_clock_gettime, clock, time);
    const char *error = getenv("CLOCK_ERROR");
    if (!failed && error && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        time->tv_sec += atol(error);
    }
    return failed;
}
