/*
 * Usage: soak SPEED SERVICES. Threads look up, enumerate, fork and get cancelled while a test
 * replaces the cache, and the module's clock runs SPEED times too fast. Each answer tells its
 * version, and must be wholly that of tests/src/soak.rs and no older than the lease allows.
 *
 *   start        starts the threads
 *   meet N       version N is in place. Returns once one of the threads has been given it
 *   stop         stops them, and tells the versions met, lookups, walks, forks and cancellations
 */

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "netgrent.h"
#include "nss_sup.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EXPECT(text, ...)                                                              \
    do {                                                                               \
        char expected[256];                                                            \
        snprintf(expected, sizeof expected, __VA_ARGS__);                              \
        assert(strcmp(text, expected) == 0);                                           \
    } while (0)

enum { FIRST_UID = 100000, FIRST_GID = 1000000, TEAM_GID = 5000, FEWEST_USERS = 3 };
enum { ROOM = 2048, LEASE_NANOS = 10000000, PATIENCE_SECONDS = 120 };

static __typeof__(clock_gettime) *real_clock_gettime;
static long long began_at;
static long speed;
static bool is_first;
static atomic_bool stopping;
static atomic_int oldest_allowed, newest_met = -1;
static atomic_long versions, lookups, walks, forks, cancellations;

static long long coarse_nanos(void)
{
    struct timespec now;
    /* A fast clock has to be a fine one, or it would leap by many leases at once. */
    clockid_t clock = speed == 1 ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC;
    assert(real_clock_gettime(clock, &now) == 0);
    return (now.tv_sec * 1000000000LL + now.tv_nsec - began_at) * speed;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_MONOTONIC_COARSE || speed <= 1)
        return real_clock_gettime(clock, now);
    long long nanos = coarse_nanos();
    *now = (struct timespec){.tv_sec = nanos / 1000000000, .tv_nsec = nanos % 1000000000};
    return 0;
}

static int users_in(int version)
{
    return FEWEST_USERS + version % 41;
}

/* Each of these asserts that an entry is whole, and returns its version. */

static int check_user(const struct passwd *user, int place)
{
    int version = user->pw_gid - FIRST_GID;
    EXPECT(user->pw_name, "u%02d", place);
    EXPECT(user->pw_passwd, "x");
    assert(user->pw_uid == (uid_t)(FIRST_UID + place));
    EXPECT(user->pw_gecos, "%0*d", (version + place) % 97, version);
    EXPECT(user->pw_dir, "/%d/%d", version, place);
    EXPECT(user->pw_shell, "/sh%d", version);
    return version;
}

static int check_members(char **members, int version)
{
    for (int place = 0; place < users_in(version); place++) {
        assert(members[place]);
        EXPECT(members[place], "u%02d", place);
    }
    assert(!members[users_in(version)]);
    return version;
}

/* The first is "team" with the version in its gid, and the second has it in its name. */
static int check_group(const struct group *group, int place)
{
    int version = place == 0 ? (int)group->gr_gid - FIRST_GID : atoi(group->gr_name + 1);
    EXPECT(group->gr_name, place == 0 ? "team" : "v%d", version);
    assert(place == 0 || group->gr_gid == TEAM_GID);
    return check_members(group->gr_mem, version);
}

static int check_shadow(const struct spwd *shadow, int place)
{
    EXPECT(shadow->sp_namp, "u%02d", place);
    /* The hashes are replaced on their own, so theirs may be another version. */
    if (place < FEWEST_USERS)
        EXPECT(shadow->sp_pwdp, "$%ld$%d", shadow->sp_lstchg, place);
    return shadow->sp_expire - FIRST_GID;
}

static int ask_user_by_name(void)
{
    struct passwd user, *found;
    char buffer[ROOM];
    assert(getpwnam_r("u01", &user, buffer, ROOM, &found) == 0 && found);
    return check_user(&user, 1);
}

static int ask_user_by_uid(void)
{
    struct passwd user, *found;
    char buffer[ROOM];
    assert(getpwuid_r(FIRST_UID + 2, &user, buffer, ROOM, &found) == 0 && found);
    return check_user(&user, 2);
}

static int ask_group_by_name(void)
{
    struct group group, *found;
    char buffer[ROOM];
    assert(getgrnam_r("team", &group, buffer, ROOM, &found) == 0 && found);
    return check_group(&group, 0);
}

static int ask_group_by_gid(void)
{
    struct group group, *found;
    char buffer[ROOM];
    assert(getgrgid_r(TEAM_GID, &group, buffer, ROOM, &found) == 0 && found);
    return check_group(&group, 1);
}

static int ask_shadow(void)
{
    struct spwd shadow, *found;
    char buffer[ROOM];
    assert(getspnam_r("u00", &shadow, buffer, ROOM, &found) == 0 && found);
    return check_shadow(&shadow, 0);
}

static int ask_gids(void)
{
    gid_t gids[4];
    int count = COUNT(gids);
    assert(getgrouplist("u02", 7, gids, &count) == 3 && gids[1] == TEAM_GID);
    return gids[2] - FIRST_GID;
}

static int ask_netgroup(void)
{
    struct __netgrent walk;
    char buffer[ROOM];
    int place = 0, version = -1;
    assert(_nss_sup_setnetgrent("team", &walk) == NSS_STATUS_SUCCESS);
    for (; _nss_sup_getnetgrent_r(&walk, buffer, ROOM, &errno) == NSS_STATUS_SUCCESS; place++) {
        version = place == 0 ? atoi(walk.strings[0]) : version;
        EXPECT(walk.strings[0], "%d", version);
        EXPECT(walk.strings[1], "u%02d", place);
    }
    _nss_sup_endnetgrent(&walk);
    assert(place == users_in(version));
    return version;
}

static int fresh(int (*ask)(void))
{
    int oldest = oldest_allowed, version = ask();
    assert(version >= oldest);
    return version;
}

static void look_up_each_way(void)
{
    static int (*const ways[])(void) = {ask_user_by_name, ask_user_by_uid, ask_group_by_name,
                                        ask_group_by_gid, ask_gids, ask_netgroup, ask_shadow};
    for (size_t i = 0; i < COUNT(ways); i++) {
        int version = fresh(ways[i]), newest = newest_met;
        if (version > newest && atomic_compare_exchange_strong(&newest_met, &newest, version))
            versions++;
    }
    lookups += COUNT(ways);
}

/* Now and then a walk pauses, so that the cache is replaced under it. It may be cancelled here. */
static void between_entries(bool pauses)
{
    if (pauses)
        usleep(2 * LEASE_NANOS / 1000);
    pthread_testcancel();
}

#define DEFINE_WALK(name, type, rewind, next, check, count)                            \
    static int name(void)                                                              \
    {                                                                                  \
        struct type entry, *found = NULL;                                              \
        char buffer[ROOM];                                                             \
        int place = 0, version = -1;                                                   \
        bool pauses = ++walks % 16 == 0;                                               \
        for (rewind; next; place++) {                                                  \
            version = place == 0 ? check(&entry, place) : version;                     \
            assert(check(&entry, place) == version);                                   \
            between_entries(pauses && place == 0);                                     \
        }                                                                              \
        assert(!found && place == (count));                                            \
        return version;                                                                \
    }

DEFINE_WALK(walk_users, passwd, setpwent(), getpwent_r(&entry, buffer, ROOM, &found) == 0,
            check_user, users_in(version))
DEFINE_WALK(walk_groups, group, setgrent(), getgrent_r(&entry, buffer, ROOM, &found) == 0,
            check_group, 2)
DEFINE_WALK(walk_shadow, spwd, setspent(), getspent_r(&entry, buffer, ROOM, &found) == 0,
            check_shadow, users_in(version))
/* In the child of a fork, glibc's own lock on a walk may be held for ever. */
DEFINE_WALK(walk_users_directly, passwd, _nss_sup_setpwent(0),
            _nss_sup_getpwent_r(&entry, buffer, ROOM, &errno) == NSS_STATUS_SUCCESS, check_user,
            users_in(version))

static void enumerate_users(void)
{
    fresh(walk_users);
}

static void enumerate_groups(void)
{
    fresh(walk_groups);
    endgrent();
}

/* sup_first answers once a lease has seen enough questions. */
static int ask_until_early(void)
{
    struct passwd user;
    struct group group;
    char buffer[ROOM];
    while (_nss_sup_first_getpwnam_r("u01", &user, buffer, ROOM, &errno) != NSS_STATUS_SUCCESS)
        continue;
    check_user(&user, 1);
    while (_nss_sup_first_getgrnam_r("team", &group, buffer, ROOM, &errno) != NSS_STATUS_SUCCESS)
        continue;
    return check_group(&group, 0);
}

static void look_up_early_too(void)
{
    if (is_first)
        fresh(ask_until_early);
    look_up_each_way();
}

static void outlast_lease(void)
{
    for (long long end = coarse_nanos() + LEASE_NANOS; coarse_nanos() < end;)
        usleep(100);
}

/* The child inherits whatever the other threads were in the middle of, and renews a lease too. */
static void fork_and_ask(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        look_up_each_way();
        fresh(walk_users_directly);
        outlast_lease();
        look_up_early_too();
        _exit(0);
    }
    assert(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    forks++;
}

static void *ask_until_cancelled(void *unused)
{
    for (;;) {
        look_up_each_way();
        fresh(walk_shadow);
    }
    return unused;
}

static void start_and_cancel(void)
{
    pthread_t thread;
    void *result;
    assert(pthread_create(&thread, NULL, ask_until_cancelled, NULL) == 0);
    usleep(cancellations % 20 * 100);
    assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    assert(result == PTHREAD_CANCELED);
    cancellations++;
}

static struct worker {
    void (*job)(void);
    pthread_t thread;
} workers[] = {
    {.job = look_up_early_too}, {.job = look_up_early_too}, {.job = look_up_each_way},
    {.job = enumerate_users},   {.job = enumerate_groups},  {.job = fork_and_ask},
    {.job = start_and_cancel},
};

/* The naps leave the test's own thread a core, and each waking cuts into somebody's lookup. */
static void *work(void *worker)
{
    for (int round = 0; round == 0 || !stopping; round++) {
        ((struct worker *)worker)->job();
        if (round % 16 == 15)
            usleep(100);
    }
    return NULL;
}

static void start(void)
{
    stopping = false;
    for (size_t i = 0; i < COUNT(workers); i++)
        assert(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
}

static void meet(int version)
{
    outlast_lease();
    oldest_allowed = version;
    while (newest_met < version)
        usleep(100);
}

/* Afterwards nothing but the live version has a reason to be mapped. */
static void stop(void)
{
    stopping = true;
    for (size_t i = 0; i < COUNT(workers); i++)
        assert(pthread_join(workers[i].thread, NULL) == 0);
    endpwent();
    endspent();
    outlast_lease();
    look_up_early_too();
    printf("%ld %ld %ld %ld %ld", versions, lookups, walks, forks, cancellations);
}

int main(int argc, char **argv)
{
    static const char *const databases[] = {"passwd", "group", "shadow", "initgroups"};
    char line[64];
    int version;

    assert(argc == 3);
    assert((real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime")));
    speed = 1;
    began_at = coarse_nanos();
    speed = atol(argv[1]);
    is_first = strstr(argv[2], "sup_first");
    /* A new arena for a thread would look like growth. */
    mallopt(M_ARENA_MAX, 1);
    for (size_t i = 0; i < COUNT(databases); i++)
        assert(__nss_configure_lookup(databases[i], argv[2]) == 0);

    while (fgets(line, sizeof line, stdin)) {
        alarm(PATIENCE_SECONDS);
        if (sscanf(line, "meet %d", &version) == 1)
            meet(version);
        else if (strcmp(line, "start\n") == 0)
            start();
        else
            stop();
        putchar('\n');
        fflush(stdout);
    }
}
