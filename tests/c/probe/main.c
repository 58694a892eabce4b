/* Usage: probe MODULE [SERVICE]. Without a service, glibc follows nsswitch.conf. */

#include <nss.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe.h"

/* Turns a hang into a failure. */
#define PATIENCE_SECONDS 300

void say(struct answer *answer, const char *format, ...)
{
    size_t room = sizeof answer->text - answer->len;
    va_list arguments;
    va_start(arguments, format);
    size_t len = vsnprintf(answer->text + answer->len, room, format, arguments);
    va_end(arguments);
    REQUIRE(len < room);
    answer->len += len;
}

bool take_word(const char **line, const char *word)
{
    size_t len = strlen(word);
    if (strncmp(*line, word, len) != 0 || ((*line)[len] != ' ' && (*line)[len] != '\0'))
        return false;
    *line += len + ((*line)[len] == ' ');
    return true;
}

long long take_number(const char **line)
{
    char *end;
    long long number = strtoll(*line, &end, 10);
    REQUIRE(end != *line);
    *line = end + (*end == ' ');
    return number;
}

int main(int argc, char **argv)
{
    static const char *const databases[] = {"passwd", "group", "shadow", "initgroups"};
    static char input[BUFSIZ], output[BUFSIZ], line[8192];

    REQUIRE(argc == 2 || argc == 3);
    alarm(PATIENCE_SECONDS);
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    setvbuf(stdin, input, _IOFBF, sizeof input);
    setvbuf(stdout, output, _IOLBF, sizeof output);
    load_module(argv[1]);
    for (size_t i = 0; argc == 3 && i < COUNT(databases); i++)
        REQUIRE(__nss_configure_lookup(databases[i], argv[2]) == 0);

    while (fgets(line, sizeof line, stdin)) {
        struct answer answer = {0};
        line[strcspn(line, "\n")] = '\0';
        REQUIRE(lookup_command(line, &answer) || thread_command(line, &answer) ||
                process_command(line, &answer) || interposer_command(line, &answer) ||
                sandbox_command(line));
        puts(answer.text);
    }
    return 0;
}
