/* The probe is a host process that a test steers: one command per line in, one answer out. */

#ifndef PROBE_H
#define PROBE_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Stops the probe, and so fails the test. */
#define REQUIRE(condition)                                                           \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);  \
            _Exit(1);                                                                \
        }                                                                            \
    } while (0)

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Of fixed size, so that the probe itself needs neither heap nor system call for a lookup. */
struct answer {
    size_t len;
    char text[16384];
};

void say(struct answer *answer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* If `*line` starts with this word, steps over it. */
bool take_word(const char **line, const char *word);
long long take_number(const char **line);

void load_module(const char *path);

/* Each runs `line` if it is one of that file's commands, and returns whether it was. */
bool lookup_command(const char *line, struct answer *answer);
bool thread_command(const char *line, struct answer *answer);
bool process_command(const char *line, struct answer *answer);
bool interposer_command(const char *line, struct answer *answer);
bool sandbox_command(const char *line);

/* Runs once, in the calling thread's next realloc. */
extern __thread void (*before_realloc)(void);

#endif
