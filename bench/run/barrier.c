#include "bench/run/barrier.h"

#include <stdlib.h>

#include "src/base/thread.h"

struct barrier {
    pthread_mutex_t lock;
    pthread_cond_t opened;
    int members, waiting;
    int64_t openings;
    bool called_off;
    void (*job)(void *context, int index);
    void *context;
};

struct member {
    struct thread thread;
    struct barrier *barrier;
    int index;
};

static void open_if_all_wait(struct barrier *barrier)
{
    if (barrier->waiting < barrier->members)
        return;
    barrier->waiting = 0;
    barrier->openings++;
    pthread_cond_broadcast(&barrier->opened);
}

static _Thread_local bool goes_alone;

void barrier_go_alone(bool alone)
{
    goes_alone = alone;
}

void barrier_pass(struct barrier *barrier)
{
    if (!barrier || goes_alone)
        return;
    pthread_mutex_lock(&barrier->lock);
    int64_t openings = barrier->openings;
    barrier->waiting++;
    open_if_all_wait(barrier);
    while (barrier->openings == openings)
        pthread_cond_wait(&barrier->opened, &barrier->lock);
    pthread_mutex_unlock(&barrier->lock);
}

static void leave(struct barrier *barrier)
{
    pthread_mutex_lock(&barrier->lock);
    barrier->members--;
    open_if_all_wait(barrier);
    pthread_mutex_unlock(&barrier->lock);
}

static void *run_member(void *argument)
{
    struct member *member = argument;
    struct barrier *barrier = member->barrier;

    barrier_pass(barrier);
    if (!barrier->called_off)
        barrier->job(barrier->context, member->index);
    leave(barrier);
    return NULL;
}

int barrier_run_jobs(struct barrier **shared, int count, bool parallel,
                     void (*job)(void *context, int index), void *context, struct error *error)
{
    if (!parallel || count == 1) {
        for (int index = 0; index < count; index++)
            job(context, index);
        return 0;
    }
    struct member *members = calloc((size_t)count, sizeof *members);
    if (!members)
        return error_no_memory(error, "threads");

    /* We are a member too, until every thread has started: so no job begins before that. */
    struct barrier barrier = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                              .members = count + 1, .job = job, .context = context};
    int status = 0;
    *shared = &barrier;
    for (int index = 0; index < count; index++) {
        members[index] = (struct member){.barrier = &barrier, .index = index};
        if (status == 0)
            status =
                thread_start(&members[index].thread, run_member, &members[index], "a job", error);
        if (status < 0)
            leave(&barrier);
    }
    barrier.called_off = status < 0;
    leave(&barrier);
    for (int index = 0; index < count; index++)
        thread_finish(&members[index].thread);
    *shared = NULL;
    free(members);
    return status;
}
