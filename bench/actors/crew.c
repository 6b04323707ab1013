#include "bench/actors/crew.h"

enum stage {
    STAGE_SETTING_UP,
    STAGE_WORKING,
    STAGE_DONE,
};

struct crew {
    struct trial *trial;
    crew_task *task;
    struct barrier *barrier; /* NULL for a crew of one */
    atomic_int ready, done;
};

void crew_begin(struct crew_member *member)
{
    struct crew *crew = member->crew;
    struct trial *trial = member->trial;
    struct error error = {0};

    member->stage = STAGE_WORKING;
    if (++crew->ready == trial->meter_count && !trial_is_broken_off(trial) &&
        trial_enter(trial, NULL, &error) < 0)
        trial_fail(trial, &error);
    barrier_pass(crew->barrier);
}

void crew_end(struct crew_member *member)
{
    member->stage = STAGE_DONE;
    if (++member->crew->done == member->trial->meter_count)
        trial_leave(member->trial);
    barrier_pass(member->crew->barrier);
}

static void run_member(void *context, int index)
{
    struct crew *crew = context;
    struct crew_member member = {crew->trial, index, &crew->trial->meters[index], crew,
                                 STAGE_SETTING_UP};
    struct error error = {0};

    if (crew->task(&member, &error) < 0)
        trial_fail(crew->trial, &error);
    if (member.stage == STAGE_SETTING_UP)
        crew_begin(&member);
    if (member.stage == STAGE_WORKING)
        crew_end(&member);
}

int crew_run(struct trial *trial, crew_task *task, struct error *error)
{
    struct crew crew = {.trial = trial, .task = task};
    return barrier_run_jobs(&crew.barrier, trial->meter_count, true, run_member, &crew, error);
}
