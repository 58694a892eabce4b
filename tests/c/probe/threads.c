/*
 * Lookups from other threads.
 *
 *   spin N LOOKUP       starts N threads that repeat it
 *   hold N LOOKUP       starts N threads that stop inside the module, when it calls realloc
 *   join                lets them all finish, and lists their distinct answers, split by "|"
 *   cancelled LOOKUP    from a thread whose cancellation is pending
 *   destructor LOOKUP   from a thread, and again from a key destructor as it exits
 */

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

#include "probe.h"

static struct worker {
    pthread_t thread;
    char lookup[256];
} workers[256];
static size_t worker_count;

static sem_t started, released;
static atomic_bool stopping;

static pthread_mutex_t seen_lock = PTHREAD_MUTEX_INITIALIZER;
static char *seen[512];
static size_t seen_count;

static void remember(const char *text)
{
    pthread_mutex_lock(&seen_lock);
    size_t i = 0;
    while (i < seen_count && strcmp(seen[i], text) != 0)
        i++;
    REQUIRE(i < COUNT(seen));
    if (i == seen_count)
        seen[seen_count++] = strdup(text);
    pthread_mutex_unlock(&seen_lock);
}

static void look_up_and_remember(void *lookup)
{
    struct answer answer = {0};
    REQUIRE(lookup_command(lookup, &answer));
    remember(answer.text);
}

static void *spin(void *lookup)
{
    look_up_and_remember(lookup);
    sem_post(&started);
    while (!stopping)
        look_up_and_remember(lookup);
    return NULL;
}

static void wait_for_release(void)
{
    sem_post(&started);
    sem_wait(&released);
}

static void *hold(void *lookup)
{
    before_realloc = wait_for_release;
    look_up_and_remember(lookup);
    REQUIRE(!before_realloc);
    return NULL;
}

/* One at a time, so that what each thread finds does not depend on the scheduler. */
static void start(void *(*work)(void *), const char *line)
{
    if (worker_count == 0)
        REQUIRE(sem_init(&started, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    for (long long count = take_number(&line); count > 0; count--) {
        REQUIRE(worker_count < COUNT(workers));
        struct worker *worker = &workers[worker_count++];
        snprintf(worker->lookup, sizeof worker->lookup, "%s", line);
        REQUIRE(pthread_create(&worker->thread, NULL, work, worker->lookup) == 0);
        sem_wait(&started);
    }
}

static void join(struct answer *answer)
{
    stopping = true;
    for (size_t i = 0; i < worker_count; i++)
        sem_post(&released);
    for (size_t i = 0; i < worker_count; i++)
        REQUIRE(pthread_join(workers[i].thread, NULL) == 0);
    for (size_t i = 0; i < seen_count; i++) {
        say(answer, i ? "|%s" : "%s", seen[i]);
        free(seen[i]);
    }
    worker_count = seen_count = 0;
    stopping = false;
}

struct errand {
    const char *lookup;
    struct answer *answer;
};

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    REQUIRE(lookup_command(errand->lookup, errand->answer));
}

static void *while_cancelled(void *errand)
{
    pthread_cancel(pthread_self());
    run_errand(errand);
    pthread_testcancel();
    return NULL;
}

static void *before_and_during_exit(void *errand)
{
    pthread_key_t key;
    run_errand(errand);
    say(((struct errand *)errand)->answer, "|");
    REQUIRE(pthread_key_create(&key, run_errand) == 0 && pthread_setspecific(key, errand) == 0);
    return NULL;
}

static void *in_thread(void *(*work)(void *), const char *lookup, struct answer *answer)
{
    struct errand errand = {lookup, answer};
    pthread_t thread;
    void *result;
    REQUIRE(pthread_create(&thread, NULL, work, &errand) == 0);
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

bool thread_command(const char *line, struct answer *answer)
{
    if (take_word(&line, "spin"))
        start(spin, line);
    else if (take_word(&line, "hold"))
        start(hold, line);
    else if (take_word(&line, "join"))
        join(answer);
    else if (take_word(&line, "cancelled"))
        REQUIRE(in_thread(while_cancelled, line, answer) == PTHREAD_CANCELED);
    else if (take_word(&line, "destructor"))
        in_thread(before_and_during_exit, line, answer);
    else
        return false;
    return true;
}
