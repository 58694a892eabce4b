/*
 * Lookups. An answer is the entry as getent prints it, "none", or the name of an errno.
 *
 *   pwnam NAME, pwuid UID, grnam NAME, grgid GID, spnam NAME
 *   setpwent, pwent, endpwent, and likewise for gr and sp
 *   grouplist GID NAME
 *   again UID                 getpwnam_r with a name that lies in the buffer it is to fill
 *   direct LOOKUP             calls the entry point itself; a failure is "STATUS ERRNO"
 *   direct initgroups GID SIZE LIMIT NAME
 *   direct setnetgrent NAME, direct netgrent (a triple), direct endnetgrent
 *   buffer LEN OFFSET         the buffer for later lookups, and how far it is from aligned
 *
 * Every lookup also checks that nothing around the buffer is written, that the entry points only
 * into it, and that an entry point which succeeds leaves errno alone.
 */

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

#include "../netgrent.h"
#include "nss_sup.h"
#include "probe.h"

#define ENTRY_POINTS(X)                                                                 \
    X(getpwnam_r) X(getpwuid_r) X(setpwent) X(getpwent_r) X(endpwent)                   \
    X(getgrnam_r) X(getgrgid_r) X(setgrent) X(getgrent_r) X(endgrent)                   \
    X(getspnam_r) X(setspent) X(getspent_r) X(endspent) X(initgroups_dyn)           \
    X(setnetgrent) X(getnetgrent_r) X(endnetgrent)

#define DECLARE(name) __typeof__(_nss_sup_##name) *name;
static struct { ENTRY_POINTS(DECLARE) } module;

void load_module(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);
    REQUIRE(handle);
#define RESOLVE(name) REQUIRE(module.name = dlsym(handle, "_nss_sup_" #name));
    ENTRY_POINTS(RESOLVE)
}

enum { BUFFER_MAX = 16384, GUARD_LEN = 64, GUARD_BYTE = 0x5a, HOSTS_ERRNO = EDOM };

static size_t buffer_len = BUFFER_MAX, buffer_offset;

struct call {
    bool direct;
    char *buffer;
    struct answer *answer;
};

static const char *errno_name(int code)
{
#define NAME(known) case known: return #known;
    switch (code) {
        NAME(EACCES) NAME(EIO) NAME(EMFILE) NAME(ENAMETOOLONG) NAME(ENOENT) NAME(ENOMEM)
        NAME(ENOTSUP) NAME(ERANGE)
    }
    return strerror(code);
}

static const char *status_name(enum nss_status status)
{
    static const char *const names[] = {"TRYAGAIN", "UNAVAIL", "NOTFOUND", "SUCCESS", "RETURN"};
    REQUIRE(status >= NSS_STATUS_TRYAGAIN && status <= NSS_STATUS_RETURN);
    return names[status - NSS_STATUS_TRYAGAIN];
}

static bool module_found(struct call *call, enum nss_status status)
{
    if (status == NSS_STATUS_SUCCESS)
        REQUIRE(errno == HOSTS_ERRNO);
    else
        say(call->answer, "%s %s", status_name(status), errno_name(errno));
    return status == NSS_STATUS_SUCCESS;
}

static bool glibc_found(struct call *call, int code, const void *found)
{
    if (!found)
        say(call->answer, "%s", code ? errno_name(code) : "none");
    return found;
}

static const char *inside(struct call *call, const char *string)
{
    const char *end = call->buffer + buffer_len;
    REQUIRE(string >= call->buffer && string < end && memchr(string, '\0', end - string));
    return string;
}

static void say_passwd(struct call *call, const struct passwd *user)
{
    say(call->answer, "%s:%s:%u:%u:%s:%s:%s", inside(call, user->pw_name),
        inside(call, user->pw_passwd), user->pw_uid, user->pw_gid, inside(call, user->pw_gecos),
        inside(call, user->pw_dir), inside(call, user->pw_shell));
}

static void say_group(struct call *call, const struct group *group)
{
    char **member = group->gr_mem;
    REQUIRE((uintptr_t)member % _Alignof(char *) == 0 && (char *)member >= call->buffer);
    say(call->answer, "%s:%s:%u:", inside(call, group->gr_name), inside(call, group->gr_passwd),
        group->gr_gid);
    for (; *member; member++)
        say(call->answer, "%s%s", member == group->gr_mem ? "" : ",", inside(call, *member));
    REQUIRE((char *)(member + 1) <= call->buffer + buffer_len);
}

static void say_spwd(struct call *call, const struct spwd *shadow)
{
    const long numbers[] = {shadow->sp_lstchg, shadow->sp_min,    shadow->sp_max, shadow->sp_warn,
                            shadow->sp_inact,  shadow->sp_expire, shadow->sp_flag};
    say(call->answer, "%s:%s", inside(call, shadow->sp_namp), inside(call, shadow->sp_pwdp));
    for (size_t i = 0; i < COUNT(numbers); i++)
        say(call->answer, numbers[i] == -1 ? ":" : ":%ld", numbers[i]);
}

static void say_gids(struct answer *answer, const gid_t *gids, long count)
{
    for (long i = 0; i < count; i++)
        say(answer, i ? ",%u" : "%u", gids[i]);
}

static void ask_grouplist(const char *line, struct answer *answer)
{
    gid_t primary = take_number(&line), gids[1024];
    int count = COUNT(gids);
    REQUIRE(getgrouplist(line, primary, gids, &count) >= 0);
    say_gids(answer, gids, count);
}

/* As glibc calls it: the primary gid is already in the array. */
static void ask_initgroups(const char *line, struct call *call)
{
    gid_t primary = take_number(&line);
    long used = 1, size = take_number(&line), limit = take_number(&line);
    gid_t *gids = malloc(size * sizeof *gids);
    gids[0] = primary;
    errno = HOSTS_ERRNO;
    if (module_found(call, module.initgroups_dyn(line, primary, &used, &size, &gids, limit, &errno)))
        say_gids(call->answer, gids, used);
    else
        REQUIRE(used == 1);
    REQUIRE(used <= size && (limit <= 0 || size <= limit));
    REQUIRE(malloc_usable_size(gids) >= size * sizeof *gids && gids[0] == primary);
    free(gids);
}

static struct __netgrent netgroup;

static void ask_netgroup(struct call *call)
{
    errno = HOSTS_ERRNO;
    enum nss_status status = module.getnetgrent_r(&netgroup, call->buffer, buffer_len, &errno);
    if (status == NSS_STATUS_RETURN)
        say(call->answer, "%s", status_name(status));
    else if (module_found(call, status))
        for (size_t i = 0; i < COUNT(netgroup.strings); i++)
            say(call->answer, i ? ",%s" : "%s",
                netgroup.strings[i] ? inside(call, netgroup.strings[i]) : "");
}

static void ask_again(uid_t uid, struct call *call)
{
    struct passwd user, *found;
    REQUIRE(getpwuid_r(uid, &user, call->buffer, buffer_len, &found) == 0 && found);
    REQUIRE(getpwnam_r(user.pw_name, &user, call->buffer, buffer_len, &found) == 0 && found);
    say_passwd(call, &user);
}

/* The arguments after `function` are those that come before the buffer. */
#define ASK(type, function, ...)                                                              \
    do {                                                                                      \
        struct type entry, *found;                                                            \
        errno = HOSTS_ERRNO;                                                                  \
        int code = call->direct                                                               \
                       ? module.function(__VA_ARGS__, call->buffer, buffer_len, &errno)       \
                       : function(__VA_ARGS__, call->buffer, buffer_len, &found);             \
        if (call->direct ? module_found(call, code) : glibc_found(call, code, found))         \
            say_##type(call, &entry);                                                         \
    } while (0)

#define TELL_MODULE(function, ...) say(call->answer, "%s", status_name(module.function(__VA_ARGS__)))
#define TELL(function, ...) (call->direct ? TELL_MODULE(function, __VA_ARGS__) : function())

static bool dispatch(const char *line, struct call *call)
{
    if (take_word(&line, "pwnam")) ASK(passwd, getpwnam_r, line, &entry);
    else if (take_word(&line, "pwuid")) ASK(passwd, getpwuid_r, take_number(&line), &entry);
    else if (take_word(&line, "pwent")) ASK(passwd, getpwent_r, &entry);
    else if (take_word(&line, "grnam")) ASK(group, getgrnam_r, line, &entry);
    else if (take_word(&line, "grgid")) ASK(group, getgrgid_r, take_number(&line), &entry);
    else if (take_word(&line, "grent")) ASK(group, getgrent_r, &entry);
    else if (take_word(&line, "spnam")) ASK(spwd, getspnam_r, line, &entry);
    else if (take_word(&line, "spent")) ASK(spwd, getspent_r, &entry);
    else if (take_word(&line, "setpwent")) TELL(setpwent, 0);
    else if (take_word(&line, "setgrent")) TELL(setgrent, 0);
    else if (take_word(&line, "setspent")) TELL(setspent, 0);
    else if (take_word(&line, "endpwent")) TELL(endpwent);
    else if (take_word(&line, "endgrent")) TELL(endgrent);
    else if (take_word(&line, "endspent")) TELL(endspent);
    else if (take_word(&line, "setnetgrent")) TELL_MODULE(setnetgrent, line, &netgroup);
    else if (take_word(&line, "netgrent")) ask_netgroup(call);
    else if (take_word(&line, "endnetgrent")) TELL_MODULE(endnetgrent, &netgroup);
    else if (take_word(&line, "grouplist")) ask_grouplist(line, call->answer);
    else if (take_word(&line, "initgroups")) ask_initgroups(line, call);
    else if (take_word(&line, "again")) ask_again(take_number(&line), call);
    else return false;
    return true;
}

bool lookup_command(const char *line, struct answer *answer)
{
    if (take_word(&line, "buffer")) {
        buffer_len = take_number(&line);
        buffer_offset = take_number(&line);
        REQUIRE(buffer_offset + buffer_len <= BUFFER_MAX);
        return true;
    }

    _Alignas(16) char area[GUARD_LEN + BUFFER_MAX + GUARD_LEN];
    struct call call = {take_word(&line, "direct"), area + GUARD_LEN + buffer_offset, answer};
    memset(area, GUARD_BYTE, sizeof area);
    bool is_lookup = dispatch(line, &call);
    for (size_t i = 0; i < GUARD_LEN; i++)
        REQUIRE(*(call.buffer - 1 - i) == GUARD_BYTE && call.buffer[buffer_len + i] == GUARD_BYTE);
    return is_lookup;
}
