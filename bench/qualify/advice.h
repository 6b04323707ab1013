/* Turns the runs of each candidate value into postgresql.conf lines, with their evidence. */
#pragma once

#include "bench/qualify/experiment.h"

struct advice {
    const struct postgres_setting *setting;
    char lines[256];           /* joined by newlines; empty if there is no advice */
    char reason[REASON_BYTES]; /* the measurement behind it, or why there is none */
};

/* `list` must hold the experiments of the setting's topic for that version, whether or not they
 * ran. */
void advice_derive(struct advice *advice, const struct postgres_setting *setting, int64_t version,
                   const struct experiment_list *list);

/* What all the advice takes for granted. */
void advice_assumptions(char text[REASON_BYTES], const struct request *command);
