/* The files of the clients' tables. All but the history serve one case after another. */
#pragma once

#include "bench/actors/bank.h"
#include "bench/run/monitor.h"

/* The tables that an earlier case wrote. Plain data, and {0} for none. */
struct bank_stock {
    int64_t scale, pages;
    struct heap_format format;
};

/* Adds the case's tables to the stock as if they were written. Returns the pages that this takes.
 */
int64_t bank_stock_up(struct bank_stock *stock, const struct settings *settings);

/* Gives the trial its bank, in `folder`. With `is_new` it writes the tables first. */
MUST_CHECK int bank_files_set_up(struct trial *trial, const struct bank_stock *stock, bool is_new,
                                 const struct place *folder, struct preparation *preparation,
                                 struct error *error);

/* Harmless on a trial without a bank. */
MUST_CHECK int bank_files_tear_down(struct trial *trial, struct error *error);
