/* Turns a profile and the command line into the experiments to run. No target is involved. */
#pragma once

#include "bench/qualify/experiment.h"

/* Whether --only has that name. */
bool agenda_only_names(const struct request *command, const char *name);

/* Refuses names in --only that neither the profile nor the sweeps have. */
MUST_CHECK int agenda_check(const struct profile *profile, const struct sweeps *sweeps,
                            const struct request *command, struct error *error);

static inline bool agenda_wants_steady(const struct request *command)
{
    return request_value(command, OPTION_STEADY) || request_has(command, OPTION_STEADY_FOR);
}

/*
 * Appends the class probe if there is to be one, the checks, then the sweeps. The experiments
 * borrow from the profile and the command.
 */
MUST_CHECK int agenda_build(struct experiment_list *list, const struct profile *profile,
                            bool probes, const struct sweeps *sweeps, const struct request *command,
                            struct error *error);

/* The command line wins over a request. Unless it `may_grow`, a size of its own only shrinks. */
void agenda_apply_command(struct request *request, const struct request *command, bool may_grow);

/* Appends a copy of `model` for each case of a check, or for the first case of anything else. */
MUST_CHECK int agenda_add(struct experiment_list *list, const struct experiment *model,
                          const struct request *request, const struct request *command,
                          struct error *error);
