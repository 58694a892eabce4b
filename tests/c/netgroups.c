/*
 * Asks innetgr about the netgroup "outer" from several threads during a walk, and prints how many
 * triples the walk saw and how many pages further lookups leave mapped.
 */

#include <assert.h>
#include <errno.h>
#include <netdb.h>
#include <nss.h>
#include <pthread.h>
#include <stdio.h>

static int mapped_pages(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/statm", "r");
    assert(maps && fscanf(maps, "%d", &count) == 1);
    fclose(maps);
    return count;
}

static void *ask(void *unused)
{
    for (int i = 0; i < 2000; i++) {
        assert(innetgr("outer", "n2", NULL, NULL) == 1);
        assert(innetgr("outer", "n3", NULL, NULL) == 0);
        assert(innetgr("unknown", "n2", NULL, NULL) == 0);
    }
    return unused;
}

static int walk(void)
{
    char *host, *user, *domain, buffer[64];
    int triples = 0;
    assert(setnetgrent("outer") == 1);
    /* A buffer that is too small must not lose the triple. */
    assert(getnetgrent_r(&host, &user, &domain, buffer, 1) == 0 && errno == ERANGE);
    while (getnetgrent_r(&host, &user, &domain, buffer, sizeof buffer))
        triples++;
    endnetgrent();
    return triples;
}

int main(void)
{
    pthread_t threads[4];
    assert(__nss_configure_lookup("netgroup", "sup") == 0);
    for (int i = 0; i < 4; i++)
        assert(pthread_create(&threads[i], NULL, ask, NULL) == 0);
    int triples = walk();
    for (int i = 0; i < 4; i++)
        assert(pthread_join(threads[i], NULL) == 0);

    int before = mapped_pages();
    ask(NULL);
    printf("%d triples, %d pages\n", triples, mapped_pages() - before);
}
