/* The rows of `qualify`: those of its runs, and those that hold a conclusion. */
#pragma once

#include "bench/cli/output.h"
#include "bench/qualify/drive.h"

/* A drive's rows from its first check on, which wait for the verdicts. Start with {0}. */
struct waiting_rows {
    struct result *rows;
    int count, capacity;
};

/* The --csv file gets it at once, so that no crash can lose it. */
MUST_CHECK int qualify_row_of_run(struct output *output, const struct drive *drive,
                                  struct waiting_rows *waiting, const struct result *row,
                                  struct error *error);

/* A row with no measurement. */
struct result qualify_conclusion_row(const struct drive *drive, const char *run_id,
                                     const char *title);

/* All of one drive's but its last word, between drive_run and drive_close. It frees `waiting`. */
MUST_CHECK int qualify_rows_of_drive(struct output *output, const struct drive *drive,
                                     struct waiting_rows *waiting, const char *run_id,
                                     struct error *error);

/* How it compares with its peers, and its overall verdict. */
MUST_CHECK int qualify_rows_closing(struct output *output, const struct drive *drive,
                                    const char *run_id, struct error *error);

/* Nothing, if that was not looked at. */
MUST_CHECK int qualify_row_of_aspect(struct output *output, const struct drive *drive,
                                     const char *run_id, enum aspect aspect, struct error *error);
