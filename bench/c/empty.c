/* An NSS module that claims success and does nothing: what a lookup costs in glibc alone. */

#include <nss.h>

#define EMPTY(name) \
    enum nss_status _nss_empty_##name(void) { return NSS_STATUS_SUCCESS; }

EMPTY(getpwnam_r)
EMPTY(getpwuid_r)
EMPTY(getgrgid_r)

/* After a success, glibc would ask the next service for more groups. */
enum nss_status _nss_empty_initgroups_dyn(void) { return NSS_STATUS_RETURN; }
