/* stopwatch PROGRAM [ARGUMENT]...   runs it, and prints the nanoseconds that took to stderr. */

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct timespec began, ended;
    pid_t child;
    int status;

    clock_gettime(CLOCK_MONOTONIC, &began);
    if (argc < 2 || posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) != 0)
        return 127;
    if (waitpid(child, &status, 0) != child || status != 0)
        return 1;
    clock_gettime(CLOCK_MONOTONIC, &ended);
    fprintf(stderr, "%.0f\n", (ended.tv_sec - began.tv_sec) * 1e9 + (ended.tv_nsec - began.tv_nsec));
    return 0;
}
