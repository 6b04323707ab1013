/* Several threads that do a pattern's one phase together, each with its own set-up and meter. */
#pragma once

#include "bench/actors/trial.h"

struct crew_member {
    struct trial *trial;
    int index;
    struct meter *meter;
    struct crew *crew;
    int stage;
};

/* Sets up, calls crew_begin, works, calls crew_end and cleans up. It may fail at any point. */
typedef int crew_task(struct crew_member *member, struct error *error);

/* Runs the task once for each of the trial's meters. A failure shows as the trial's. */
MUST_CHECK int crew_run(struct trial *trial, crew_task *task, struct error *error);

/* Waits until all are set up. The clock then starts. */
void crew_begin(struct crew_member *member);

/* Waits until all are done. The clock stops with the last. */
void crew_end(struct crew_member *member);
