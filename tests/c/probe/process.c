/*
 * What host processes do around their lookups.
 *
 *   fork N LOOKUP        from N children in turn, which must all give the same answer
 *   atexit LOOKUP        prints its answer when the probe exits
 *   reopen PATH          closes descriptors 3 to 1023, and opens the file as 3
 *   read                 reads from descriptor 3
 *   descriptors N        allows only those below N
 *   clearenv, chroot PATH, seteuid UID
 *   rewind-time SECONDS  puts later children in a time namespace whose clock is behind
 */

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

static void in_children(const char *line, struct answer *answer)
{
    struct answer *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(shared != MAP_FAILED);
    for (long long count = take_number(&line); count > 0; count--) {
        int status;
        shared->len = shared->text[0] = 0;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(!lookup_command(line, shared));
        }
        REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
        REQUIRE(answer->len == 0 || strcmp(answer->text, shared->text) == 0);
        *answer = *shared;
    }
    munmap(shared, sizeof *shared);
}

static char *last_lookup;

static void look_up_at_exit(void)
{
    struct answer answer = {0};
    REQUIRE(lookup_command(last_lookup, &answer));
    puts(answer.text);
}

static void reopen(const char *path)
{
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    REQUIRE(open(path, O_RDONLY) == 3);
}

static void limit_descriptors(rlim_t count)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = count;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

static void rewind_time(long long seconds)
{
    REQUIRE(unshare(CLONE_NEWTIME) == 0);
    int offsets = open("/proc/self/timens_offsets", O_WRONLY);
    REQUIRE(dprintf(offsets, "1 %lld 0\n", -seconds) > 0); /* 1 is CLOCK_MONOTONIC. */
    close(offsets);
}

bool process_command(const char *line, struct answer *answer)
{
    if (take_word(&line, "fork"))
        in_children(line, answer);
    else if (take_word(&line, "atexit"))
        REQUIRE((last_lookup = strdup(line)) && atexit(look_up_at_exit) == 0);
    else if (take_word(&line, "reopen"))
        reopen(line);
    else if (take_word(&line, "read"))
        REQUIRE(read(3, answer->text, sizeof answer->text - 1) >= 0);
    else if (take_word(&line, "descriptors"))
        limit_descriptors(take_number(&line));
    else if (take_word(&line, "clearenv"))
        REQUIRE(clearenv() == 0);
    else if (take_word(&line, "chroot"))
        REQUIRE(chroot(line) == 0);
    else if (take_word(&line, "seteuid"))
        REQUIRE(seteuid(take_number(&line)) == 0);
    else if (take_word(&line, "rewind-time"))
        rewind_time(take_number(&line));
    else
        return false;
    return true;
}
