/* The result files that `report` and `compare` are given. */
#pragma once

#include "reports/csv/csv_reader.h"

/* Reads them all, leaves out copies of rows, and warns of whatever was passed over. */
MUST_CHECK int input_read(struct report_input *input, char *const *paths, int count,
                          struct error *error);
