/*
 * Advice for one server on one drive. The drive plans and runs its experiments with its own:
 *
 *   consultation_open       before drive_plan; gives the drive its sweeps
 *   consultation_conclude   after drive_run; fills in the advice
 */
#pragma once

#include "bench/advise/topics.h"
#include "bench/qualify/drive.h"
#include "src/postgres/server.h"

enum advice_kind {
    ADVICE_NONE,   /* nothing that can be believed was measured */
    ADVICE_UNSURE, /* noise would have decided */
    ADVICE_KEEP,
    ADVICE_CHANGE,
};

struct advice {
    const struct topic *topic; /* NULL unless it was asked for */
    int value_count;
    struct short_text values[MOST_CANDIDATES]; /* the first is in force */
    const struct workload *workloads[WORKLOAD_PARTS];
    int experiments[WORKLOAD_PARTS][MOST_CANDIDATES]; /* indexes in the drive's list */

    enum advice_kind kind;
    struct short_text advised;
    char gain[96], price[96];
    char lines[256];           /* for postgresql.conf; behind a # if the server might refuse them */
    char reason[REASON_BYTES]; /* the measurement behind it, or why there is none */
};

struct consultation {
    struct drive *drive;
    struct server server; /* borrows the command's, in the version that the advice is for */
    bool version_is_assumed;
    bool is_thorough; /* all topics, and not only the quick ones */
    const char *names[TOPIC_COUNT + 1];
    struct advice advice[TOPIC_COUNT];
};

/* The drive must be open. Refuses options that contradict the server. There is nothing to close. */
MUST_CHECK int consultation_open(struct consultation *consultation, struct drive *drive,
                                 const struct server *server, bool is_thorough,
                                 struct error *error);

void consultation_conclude(struct consultation *consultation);

/* shared_buffers of the server, unless the command line says otherwise. */
int64_t consultation_pool_bytes(const struct consultation *consultation);

/* What all the advice takes for granted. */
void consultation_assumptions(const struct consultation *consultation, char text[REASON_BYTES]);

static inline struct experiment *advice_experiment(const struct consultation *consultation,
                                                   const struct advice *advice,
                                                   enum workload_part part, int candidate)
{
    return &consultation->drive->list.items[advice->experiments[part][candidate]];
}
