/* The result files that `report` and `compare` are given, and the options that they share. */
#pragma once

#include "bench/cli/commands.h"
#include "reports/csv/csv_reader.h"

/* Reads them all, leaves out copies of rows, and warns of whatever was passed over. */
MUST_CHECK int input_read(struct report_input *input, char *const *paths, int count,
                          struct error *error);

/* The column that --by names, or NULL. */
const struct column *input_batch_column(const struct request *request);

/* Refuses a --title or --csv-dialect that nothing would show. */
MUST_CHECK int input_check_format(const struct request *request, struct error *error);
