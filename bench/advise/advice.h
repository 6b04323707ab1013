/* Turns a topic's runs into advice, with its evidence. */
#pragma once

#include "bench/advise/choice.h"
#include "bench/advise/consultation.h"

/* Whether or not its experiments have run. */
void advice_derive(const struct consultation *consultation, struct advice *advice);

/* Gives the candidate its delay, from the flushes that were timed before. Or skips it. */
void advice_choose_commit_delay(const struct consultation *consultation, struct advice *advice);

/* Once the race has run, skips the guard's runs for every value that has not won it. */
void advice_narrow_guard(const struct consultation *consultation, const struct advice *advice);

/* The rest is shared by advice.c, which holds races, and advice_derived.c, which calculates. */

/* The rates of one experiment. False, with the reason in the advice, if they cannot be believed. */
bool advice_gather(const struct consultation *consultation, struct advice *advice,
                   enum workload_part part, int candidate, struct candidate *rates);

/* Makes the choice among the advice's values, and words it. `work` is what gains. */
struct choice advice_choose(struct advice *advice, const struct candidate *candidates,
                            const char *work);

/* The median of one figure over an experiment's runs. */
double advice_median(const struct experiment *experiment, const char *column);

void advice_derive_page_cost(const struct consultation *consultation, struct advice *advice);
void advice_derive_wal_size(const struct consultation *consultation, struct advice *advice);
