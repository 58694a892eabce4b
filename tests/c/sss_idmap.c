/* Prints the ids that SSSD's own library gives to RIDs of one domain, one a line.
 * Usage: sss_idmap MIN MAX SIZE SLICE DOMAIN RID...    where a SLICE of -1 is found by hash.
 * With AUTORID in the environment, slices are given out in order. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Declared here, so that the library is enough without its headers. */
struct range {
    uint32_t min, max;
};
int sss_idmap_init(void *allocate, void *data, void *release, void **context);
int sss_idmap_ctx_set_autorid(void *context, bool is_on);
int sss_idmap_ctx_set_lower(void *context, uint32_t id);
int sss_idmap_ctx_set_upper(void *context, uint32_t id);
int sss_idmap_ctx_set_rangesize(void *context, uint32_t size);
int sss_idmap_calculate_range(void *context, const char *domain, uint32_t *slice, struct range *);
int sss_idmap_add_auto_domain_ex(void *context, const char *name, const char *domain,
                                 struct range *, const char *range_id, uint32_t first_rid,
                                 bool is_external, void *callback, void *data);
int sss_idmap_sid_to_unix(void *context, const char *sid, uint32_t *id);

static uint32_t number(const char *text) {
    return (uint32_t)strtoll(text, NULL, 10);
}

int main(int count, char **arguments) {
    if (count < 7)
        return 2;
    const char *domain = arguments[5];
    uint32_t slice = number(arguments[4]);
    struct range range;
    void *context;
    if (sss_idmap_init(NULL, NULL, NULL, &context) ||
        sss_idmap_ctx_set_autorid(context, getenv("AUTORID") != NULL) ||
        sss_idmap_ctx_set_lower(context, number(arguments[1])) ||
        sss_idmap_ctx_set_upper(context, number(arguments[2])) ||
        sss_idmap_ctx_set_rangesize(context, number(arguments[3])) ||
        sss_idmap_calculate_range(context, domain, &slice, &range) ||
        sss_idmap_add_auto_domain_ex(context, "example", domain, &range, NULL, 0, false, NULL, NULL))
        return 1;
    for (int i = 6; i < count; i++) {
        char sid[128];
        uint32_t id;
        snprintf(sid, sizeof sid, "%s-%s", domain, arguments[i]);
        if (sss_idmap_sid_to_unix(context, sid, &id))
            return 1;
        printf("%u\n", id);
    }
    return 0;
}
