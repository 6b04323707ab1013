/* The rows of `qualify` that hold a conclusion, and no measurement. */
#pragma once

#include "bench/cli/output.h"
#include "bench/qualify/drive.h"

/* A row with no measurement. */
struct result qualify_conclusion_row(const struct drive *drive, const char *run_id,
                                     const char *title);

/* All of one drive's but its last word. Call it after drive_run and before drive_close. */
MUST_CHECK int qualify_rows_of_drive(struct output *output, const struct drive *drive,
                                     const char *run_id, struct error *error);

/* How it compares with its peers, and its overall verdict. */
MUST_CHECK int qualify_rows_closing(struct output *output, const struct drive *drive,
                                    const char *run_id, struct error *error);

/* Nothing, if that was not looked at. */
MUST_CHECK int qualify_row_of_aspect(struct output *output, const struct drive *drive,
                                     const char *run_id, enum aspect aspect, struct error *error);
