/* The NSS service "later", as systemd's may be: it adds a member to "team", and a group to anyone. */

#include <grp.h>
#include <nss.h>
#include <string.h>

/* The tests' buffers are aligned, and large enough. */
enum nss_status _nss_later_getgrnam_r(const char *name, struct group *group, void *buffer)
{
    struct {
        char *members[2], name[5], password[2], member[4];
    } *room = buffer;
    if (strcmp(name, "team") != 0)
        return NSS_STATUS_NOTFOUND;
    *room = (__typeof__(*room)){{room->member, NULL}, "team", "x", "zed"};
    *group = (struct group){room->name, room->password, 3001, room->members};
    return NSS_STATUS_SUCCESS;
}

enum nss_status _nss_later_initgroups_dyn(const char *user, gid_t primary, long *used, long *size,
                                          gid_t **gids)
{
    (void)user, (void)primary;
    if (*used < *size)
        (*gids)[(*used)++] = 7777;
    return NSS_STATUS_SUCCESS;
}
