/*
 * Stand-ins for the clock and the heap, so that no test of either depends on timing or luck.
 *
 *   clock NANOS      stops the coarse monotonic clock at that time
 *   allocations      how often the heap has been asked for memory
 *   out-of-memory    makes realloc fail
 */

#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

#include "probe.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static atomic_llong stopped_at = -1;
static atomic_long allocations;
static bool out_of_memory;
static __typeof__(clock_gettime) *real_clock_gettime;
__thread void (*before_realloc)(void);

__attribute__((constructor)) static void find_real_clock(void)
{
    REQUIRE(real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime"));
}

/* The real clock is read even when stopped, so that a sandbox sees any system call it needs. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = real_clock_gettime(clock, now);
    long long nanos = stopped_at;
    if (clock == CLOCK_MONOTONIC_COARSE && nanos >= 0)
        *now = (struct timespec){.tv_sec = nanos / 1000000000, .tv_nsec = nanos % 1000000000};
    return result;
}

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    void (*hook)(void) = before_realloc;
    before_realloc = NULL;
    if (hook)
        hook();
    allocations++;
    return out_of_memory ? NULL : __libc_realloc(memory, size);
}

bool interposer_command(const char *line, struct answer *answer)
{
    if (take_word(&line, "clock"))
        stopped_at = take_number(&line);
    else if (take_word(&line, "allocations"))
        say(answer, "%ld", (long)allocations);
    else if (take_word(&line, "out-of-memory"))
        out_of_memory = true;
    else
        return false;
    return true;
}
