/*
 * Times lookups through glibc.
 *
 *   driver SERVICE CALL QUERIES START THREADS      repeats a call in one process
 *   driver SERVICE once-CALL QUERIES START COUNT   times the first call for each of COUNT keys
 *   driver SERVICE first QUERIES START COUNT       times the first getpwnam_r of COUNT new processes
 *
 * SERVICE is "-" to follow nsswitch.conf. Each line of QUERIES is a key, a number that the right
 * answer holds, and the FNV-1a hash of that answer's text. Each line printed is nanoseconds per
 * call, and how many answers were wrong.
 */

#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <nss.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                                           \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);  \
            exit(1);                                                                 \
        }                                                                            \
    } while (0)

enum {
    WARM_UP_NANOS = 40000000,
    TIMED_NANOS = 60000000,
    FEWEST_CALLS = 15,
    /* Enough for the group of everyone. libnss-cache refuses less than 1 MiB for any group. */
    BUFFER_LEN = 4 << 20,
    MOST_QUERIES = 100000,
    MOST_THREADS = 64,
    PRIMARY_GID = 1,
};

static struct query {
    char name[16];
    uint32_t id, number;
} queries[MOST_QUERIES];
static uint64_t hashes[MOST_QUERIES];
static size_t query_count;

/* Returns the number to compare. With `text` it also writes out the whole answer. */
typedef uint32_t call_fn(const struct query *query, char *buffer, FILE *text);

static uint32_t user_answer(const struct passwd *found, FILE *text)
{
    if (found && text)
        putpwent(found, text);
    return found ? found->pw_uid : 0;
}

static uint32_t pwnam(const struct query *query, char *buffer, FILE *text)
{
    struct passwd entry = {0}, *found;
    REQUIRE(getpwnam_r(query->name, &entry, buffer, BUFFER_LEN, &found) == 0);
    return user_answer(found, text);
}

static enum nss_status (*entry_point)(const char *, struct passwd *, char *, size_t, int *);

static void find_entry_point(const char *service)
{
    char library[64], symbol[64];
    snprintf(library, sizeof library, "libnss_%s.so.2", service);
    snprintf(symbol, sizeof symbol, "_nss_%s_getpwnam_r", service);
    void *module = dlopen(library, RTLD_NOW);
    REQUIRE(module && (entry_point = dlsym(module, symbol)));
}

/* pwnam with no glibc in between. */
static uint32_t direct(const struct query *query, char *buffer, FILE *text)
{
    struct passwd entry = {0};
    enum nss_status status = entry_point(query->name, &entry, buffer, BUFFER_LEN, &errno);
    return user_answer(status == NSS_STATUS_SUCCESS ? &entry : NULL, text);
}

static uint32_t pwuid(const struct query *query, char *buffer, FILE *text)
{
    struct passwd entry = {0}, *found;
    REQUIRE(getpwuid_r(query->id, &entry, buffer, BUFFER_LEN, &found) == 0);
    return user_answer(found, text);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char **)a, *(char **)b);
}

/* The order of members means nothing, and SSSD has its own. */
static void put_sorted_group(struct group *group, FILE *text)
{
    size_t count = 0;
    while (group->gr_mem[count])
        count++;
    qsort(group->gr_mem, count, sizeof *group->gr_mem, compare_names);
    putgrent(group, text);
}

static uint32_t grgid(const struct query *query, char *buffer, FILE *text)
{
    struct group entry = {0}, *found;
    REQUIRE(getgrgid_r(query->id, &entry, buffer, BUFFER_LEN, &found) == 0);
    /* The empty module fills in nothing. */
    if (found && found->gr_mem && text)
        put_sorted_group(found, text);
    return found ? found->gr_gid : 0;
}

static int compare_gids(const void *a, const void *b)
{
    return (*(gid_t *)a > *(gid_t *)b) - (*(gid_t *)a < *(gid_t *)b);
}

static uint32_t grouplist(const struct query *query, char *buffer, FILE *text)
{
    gid_t *gids = (gid_t *)buffer;
    int count = 64;
    /* A call that finds too little room says how much it needs. */
    if (getgrouplist(query->name, PRIMARY_GID, gids, &count) < 0)
        REQUIRE(getgrouplist(query->name, PRIMARY_GID, gids, &count) >= 0);
    if (text) {
        qsort(gids, count, sizeof *gids, compare_gids);
        for (int i = 1; i < count; i++)
            fprintf(text, "%u\n", gids[i]);
    }
    return count - 1;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static int whole_answer_is_wrong(call_fn *call, size_t index, char *buffer)
{
    char *text;
    size_t len;
    FILE *stream = open_memstream(&text, &len);
    call(&queries[index], buffer, stream);
    fclose(stream);
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < len; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    free(text);
    return hash != hashes[index];
}

struct worker {
    pthread_t thread;
    call_fn *call;
    size_t ordinal, threads, start;
    uint64_t began, ended, calls, wrong;
};

static pthread_barrier_t warmed_up;
static cpu_set_t allowed_cores;

/* Left to itself, the scheduler may keep two short-lived threads on one core. */
static void keep_to_own_core(size_t ordinal)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    ordinal %= CPU_COUNT(&allowed_cores);
    for (int core = 0; CPU_COUNT(&own) == 0; core++)
        if (CPU_ISSET(core, &allowed_cores) && ordinal-- == 0)
            CPU_SET(core, &own);
    REQUIRE(sched_setaffinity(0, sizeof own, &own) == 0);
}

/* The warm-up checks whole answers. The timed part goes on to other keys, and checks a number. */
static void *work(void *argument)
{
    struct worker *worker = argument;
    call_fn *call = worker->call;
    char *buffer = malloc(BUFFER_LEN);
    size_t index = (worker->start + worker->ordinal * query_count / worker->threads) % query_count;
    uint64_t calls = 0, wrong = 0;

    if (worker->threads > 1)
        keep_to_own_core(worker->ordinal);
    for (uint64_t end = now() + WARM_UP_NANOS; now() < end; index = (index + 1) % query_count)
        wrong += whole_answer_is_wrong(call, index, buffer);
    pthread_barrier_wait(&warmed_up);

    uint64_t began = now(), ended = began;
    while (ended - began < TIMED_NANOS || calls < FEWEST_CALLS) {
        /* In growing batches, so that reading the clock costs next to nothing. */
        for (uint64_t batch_end = calls + calls / 32 + 1; calls < batch_end; calls++) {
            wrong += call(&queries[index], buffer, NULL) != queries[index].number;
            if (++index == query_count)
                index = 0;
        }
        ended = now();
    }
    worker->began = began;
    worker->ended = ended;
    worker->calls = calls;
    worker->wrong = wrong;
    return NULL;
}

/* The first worker is the main thread, since glibc is quicker in a process that has no other. */
static void time_repeated(call_fn *call, size_t start, size_t threads)
{
    struct worker workers[MOST_THREADS];
    REQUIRE(threads >= 1 && threads <= MOST_THREADS);
    REQUIRE(sched_getaffinity(0, sizeof allowed_cores, &allowed_cores) == 0);
    REQUIRE(pthread_barrier_init(&warmed_up, NULL, threads) == 0);
    for (size_t i = 0; i < threads; i++)
        workers[i] = (struct worker){.call = call, .ordinal = i, .threads = threads, .start = start};
    for (size_t i = 1; i < threads; i++)
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    work(&workers[0]);

    struct worker all = workers[0];
    for (size_t i = 1; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        all.began = workers[i].began < all.began ? workers[i].began : all.began;
        all.ended = workers[i].ended > all.ended ? workers[i].ended : all.ended;
        all.calls += workers[i].calls;
        all.wrong += workers[i].wrong;
    }
    printf("%f %" PRIu64 "\n", (double)(all.ended - all.began) / all.calls, all.wrong);
}

/* For a cache that has yet to see the keys. A second call checks the whole answer. */
static void time_each_once(call_fn *call, size_t start, size_t count)
{
    char *buffer = malloc(BUFFER_LEN);
    REQUIRE(start + count <= query_count);
    for (size_t i = start; i < start + count; i++) {
        uint64_t began = now();
        int wrong = call(&queries[i], buffer, NULL) != queries[i].number;
        uint64_t ended = now();
        printf("%" PRIu64 " %d\n", ended - began, wrong || whole_answer_is_wrong(call, i, buffer));
    }
}

/* Executed, not just forked, so that each process starts as a real one does. */
static void time_first_calls(const char *service, size_t start, size_t count)
{
    for (size_t i = start; i < start + count; i++) {
        const struct query *query = &queries[i % query_count];
        char number[16];
        int status;
        snprintf(number, sizeof number, "%u", query->number);
        if (fork() == 0)
            _exit(execl("/proc/self/exe", "driver", service, query->name, number, NULL));
        REQUIRE(wait(&status) > 0 && status == 0);
    }
}

static void time_one_call(const char *name, uint32_t number)
{
    struct passwd entry = {0}, *found;
    char buffer[1024];
    now(); /* The clock's own first use is not the lookup's. */
    uint64_t began = now();
    getpwnam_r(name, &entry, buffer, sizeof buffer, &found);
    uint64_t ended = now();
    printf("%" PRIu64 " %d\n", ended - began, user_answer(found, NULL) != number);
}

static void read_queries(const char *path)
{
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    for (struct query *query = queries; query_count < MOST_QUERIES; query++, query_count++) {
        uint64_t *hash = &hashes[query_count];
        if (fscanf(file, "%15s %" SCNu32 " %" SCNu64, query->name, &query->number, hash) != 3)
            break;
        query->id = strtoul(query->name, NULL, 10);
    }
    REQUIRE(query_count > 0);
    fclose(file);
}

static call_fn *call_named(const char *name)
{
#define CALL(known) if (strcmp(name, #known) == 0) return known;
    CALL(pwnam) CALL(direct) CALL(pwuid) CALL(grgid) CALL(grouplist)
    REQUIRE(!"a known call");
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4 || argc == 6);
    const char *service = argv[1];
    if (strcmp(service, "-") != 0) {
        REQUIRE(__nss_configure_lookup("passwd", service) == 0);
        REQUIRE(__nss_configure_lookup("group", service) == 0);
        REQUIRE(__nss_configure_lookup("initgroups", service) == 0);
    }
    if (argc == 4) {
        time_one_call(argv[2], atol(argv[3]));
        return 0;
    }
    read_queries(argv[3]);
    if (strcmp(argv[2], "direct") == 0)
        find_entry_point(service);
    if (strcmp(argv[2], "first") == 0)
        time_first_calls(service, atol(argv[4]), atol(argv[5]));
    else if (strncmp(argv[2], "once-", strlen("once-")) == 0)
        time_each_once(call_named(argv[2] + strlen("once-")), atol(argv[4]), atol(argv[5]));
    else
        time_repeated(call_named(argv[2]), atol(argv[4]), atol(argv[5]));
    return 0;
}
