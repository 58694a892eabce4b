/* The start of glibc's private struct, for programs that call the module's netgroup entry points. */

#include <stddef.h>

struct __netgrent {
    unsigned is_netgroup;
    const char *strings[3];
    char *data;
    size_t data_size;
    size_t position;
};
