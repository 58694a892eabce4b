/*
 * Calls every entry point, for valgrind to watch. Each key and buffer is a heap block of just its
 * size, and each answer is printed, so a byte too many or one left unset is an error.
 *
 * A line of input is a number, and starts one sweep: buffers begin empty and grow by that many
 * bytes until the entry fits. The answers are one line, split by "|". The clock moves only between
 * sweeps, by more than a lease. With the argument "first", sup_first is asked before sup, and
 * must give whatever sup could.
 */

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "netgrent.h"
#include "nss_sup.h"

/* Turns a hang into a failure. */
#define PATIENCE_SECONDS 120

static time_t sweeps;
static bool is_first;
static size_t growth;
static FILE *answers;

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){.tv_sec = sweeps};
    return 0;
}

static void say_list(char **names)
{
    for (char **name = names; *name; name++)
        fprintf(answers, name == names ? "%s" : ",%s", *name);
}

static void say_passwd(const struct passwd *it)
{
    fprintf(answers, "%s:%s:%u:%u:%s:%s:%s", it->pw_name, it->pw_passwd, it->pw_uid, it->pw_gid,
            it->pw_gecos, it->pw_dir, it->pw_shell);
}

static void say_group(const struct group *it)
{
    fprintf(answers, "%s:%s:%u:", it->gr_name, it->gr_passwd, it->gr_gid);
    say_list(it->gr_mem);
}

static void say_spwd(const struct spwd *it)
{
    fprintf(answers, "%s:%s:%ld:%ld:%ld:%ld:%ld:%ld:%ld", it->sp_namp, it->sp_pwdp, it->sp_lstchg,
            it->sp_min, it->sp_max, it->sp_warn, it->sp_inact, it->sp_expire, (long)it->sp_flag);
}

static void say_sgrp(const struct sgrp *it)
{
    fprintf(answers, "%s:%s:", it->sg_namp, it->sg_passwd);
    say_list(it->sg_adm);
    fputc(':', answers);
    say_list(it->sg_mem);
}

static void say___netgrent(const struct __netgrent *it)
{
    for (int i = 0; i < (it->is_netgroup ? 1 : 3); i++)
        fprintf(answers, i ? ",%s" : "%s", it->strings[i] ? it->strings[i] : "");
}

static enum nss_status end_answer(enum nss_status status)
{
    static const char *const names[] = {"TRYAGAIN", "UNAVAIL", "NOTFOUND", "", "RETURN"};
    assert(status >= NSS_STATUS_TRYAGAIN && status <= NSS_STATUS_RETURN);
    fprintf(answers, "%s|", names[status - NSS_STATUS_TRYAGAIN]);
    return status;
}

#define IN_ORDER(function, ...)                                                        \
    ({                                                                                 \
        enum nss_status last = NSS_STATUS_NOTFOUND;                                    \
        if (is_first)                                                                  \
            last = _nss_sup_first_##function(__VA_ARGS__);                             \
        if (last == NSS_STATUS_NOTFOUND) {                                             \
            last = _nss_sup_##function(__VA_ARGS__);                                   \
            assert(!is_first || last != NSS_STATUS_SUCCESS);                           \
        }                                                                              \
        last;                                                                          \
    })

/* From here on, these names stand for both services. */
#define _nss_sup_getpwnam_r(...) IN_ORDER(getpwnam_r, __VA_ARGS__)
#define _nss_sup_getpwuid_r(...) IN_ORDER(getpwuid_r, __VA_ARGS__)
#define _nss_sup_getgrnam_r(...) IN_ORDER(getgrnam_r, __VA_ARGS__)
#define _nss_sup_getgrgid_r(...) IN_ORDER(getgrgid_r, __VA_ARGS__)

/* The buffer starts at an odd address, so that the module has to align its lists. */
#define FILL(type, entry, function, ...)                                               \
    ({                                                                                 \
        enum nss_status status = NSS_STATUS_TRYAGAIN;                                  \
        for (size_t len = 0; status == NSS_STATUS_TRYAGAIN; len += growth) {           \
            assert(len < 65536);                                                       \
            char *block = malloc(1 + len);                                             \
            status = _nss_sup_##function(__VA_ARGS__, block + 1, len, &errno);         \
            if (status == NSS_STATUS_SUCCESS)                                          \
                say_##type(entry);                                                     \
            free(block);                                                               \
        }                                                                              \
        end_answer(status);                                                            \
    })

/* The arguments after `function` are those that come before the buffer. */
#define ASK(type, function, ...)                                                       \
    ({                                                                                 \
        struct type *entry = malloc(sizeof *entry);                                    \
        enum nss_status found = FILL(type, entry, function, __VA_ARGS__);              \
        free(entry);                                                                   \
        found;                                                                         \
    })

#define WALK(type, database)                                                           \
    do {                                                                               \
        _nss_sup_set##database##ent(0);                                                \
        while (ASK(type, get##database##ent_r, entry) == NSS_STATUS_SUCCESS)           \
            continue;                                                                  \
        _nss_sup_end##database##ent();                                                 \
    } while (0)

static void ask_gids(const char *user)
{
    long used = 1, size = 1;
    gid_t *gids = malloc(sizeof *gids);
    gids[0] = 7;
    enum nss_status status = IN_ORDER(initgroups_dyn, user, 7, &used, &size, &gids, -1, &errno);
    if (status == NSS_STATUS_RETURN)
        status = used > 1 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
    for (long i = 1; i < used; i++)
        fprintf(answers, i > 1 ? ",%u" : "%u", gids[i]);
    end_answer(status);
    free(gids);
}

static void walk_netgroup(const char *name)
{
    struct __netgrent *walk = malloc(sizeof *walk);
    enum nss_status last = _nss_sup_setnetgrent(name, walk);
    if (last != NSS_STATUS_SUCCESS)
        end_answer(last);
    while (last == NSS_STATUS_SUCCESS)
        last = FILL(__netgrent, walk, getnetgrent_r, walk);
    _nss_sup_endnetgrent(walk);
    free(walk);
}

static void ask_about(const char *user_name, uid_t uid, const char *group_name, gid_t gid)
{
    char *user = strdup(user_name), *group = strdup(group_name);
    ASK(passwd, getpwnam_r, user, entry);
    ASK(passwd, getpwuid_r, uid, entry);
    ASK(spwd, getspnam_r, user, entry);
    ask_gids(user);
    ASK(group, getgrnam_r, group, entry);
    ASK(group, getgrgid_r, gid, entry);
    ASK(sgrp, getsgnam_r, group, entry);
    walk_netgroup(group);
    free(user);
    free(group);
}

/* sup_first answers only a busy process. */
static void get_busy(void)
{
    struct passwd user;
    struct group group;
    for (int i = 0; is_first && i < 16; i++) {
        _nss_sup_first_getpwuid_r(0, &user, NULL, 0, &errno);
        _nss_sup_first_getgrgid_r(0, &group, NULL, 0, &errno);
    }
}

int main(int argc, char **argv)
{
    is_first = argc > 1 && strcmp(argv[1], "first") == 0;
    while (scanf("%zu", &growth) == 1) {
        char *line;
        size_t len;
        assert((answers = open_memstream(&line, &len)));
        alarm(PATIENCE_SECONDS);
        sweeps++;
        get_busy();
        ask_about("alice", 2001, "team", 3001);
        ask_about("a-name-of-more-than-one-block", 9999, "", 9999);
        WALK(passwd, pw);
        WALK(group, gr);
        WALK(spwd, sp);
        WALK(sgrp, sg);
        fclose(answers);
        /* A damaged string may hold a line break. */
        for (size_t i = 0; i < len; i++)
            putchar(line[i] == '\n' ? '?' : line[i]);
        putchar('\n');
        fflush(stdout);
        free(line);
    }
}
