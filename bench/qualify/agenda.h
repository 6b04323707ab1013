/* Turns a profile and the command line into the experiments to run. No target is involved. */
#pragma once

#include "bench/qualify/experiment.h"

/* --postgres, or the newest version. */
int64_t agenda_postgres(const struct request *command);

/* Refuses options that contradict each other, and names in --only that the profile lacks. */
MUST_CHECK int agenda_check(const struct profile *profile, const struct request *command,
                            struct error *error);

/* Whether the command asks for advice on this setting, and the chosen version has it. */
bool agenda_advises(const struct profile *profile, const struct request *command,
                    const struct postgres_setting *setting);

static inline bool agenda_wants_steady(const struct request *command)
{
    return request_value(command, OPTION_STEADY) || request_has(command, OPTION_STEADY_FOR);
}

/*
 * Appends the class probe (unless --profile is given), the checks, then the candidates for advice.
 * The experiments borrow from the profile and the command.
 */
MUST_CHECK int agenda_build(struct experiment_list *list, const struct profile *profile,
                            const struct request *command, struct error *error);
