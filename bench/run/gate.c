#include "bench/run/gate.h"

#include <stdlib.h>

#include "src/base/thread.h"

struct gate {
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
    struct gate *gate;
    int index;
};

static void open_if_all_wait(struct gate *gate)
{
    if (gate->waiting < gate->members)
        return;
    gate->waiting = 0;
    gate->openings++;
    pthread_cond_broadcast(&gate->opened);
}

void gate_pass(struct gate *gate)
{
    if (!gate)
        return;
    pthread_mutex_lock(&gate->lock);
    int64_t openings = gate->openings;
    gate->waiting++;
    open_if_all_wait(gate);
    while (gate->openings == openings)
        pthread_cond_wait(&gate->opened, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
}

static void leave(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->members--;
    open_if_all_wait(gate);
    pthread_mutex_unlock(&gate->lock);
}

static void *run_member(void *argument)
{
    struct member *member = argument;
    struct gate *gate = member->gate;

    gate_pass(gate);
    if (!gate->called_off)
        gate->job(gate->context, member->index);
    leave(gate);
    return NULL;
}

int gate_run_jobs(struct gate **shared, int count, bool parallel,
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
    struct gate gate = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .members = count + 1,
                        .job = job, .context = context};
    int status = 0;
    *shared = &gate;
    for (int index = 0; index < count; index++) {
        members[index] = (struct member){.gate = &gate, .index = index};
        if (status == 0)
            status =
                thread_start(&members[index].thread, run_member, &members[index], "a job", error);
        if (status < 0)
            leave(&gate);
    }
    gate.called_off = status < 0;
    leave(&gate);
    for (int index = 0; index < count; index++)
        thread_finish(&members[index].thread);
    *shared = NULL;
    free(members);
    return status;
}
