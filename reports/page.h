/* The report as one HTML page that needs nothing else: no script, no font, no network. */
#pragma once

#include "reports/buffer.h"
#include "reports/csv_reader.h"
#include "reports/summary.h"

/* Every page begins so, which is how a later --html knows that it may replace the file. */
#define PAGE_SIGNATURE "<!DOCTYPE html>\n<!-- iobench report -->\n"

/* `summary` is that of the input's results. */
MUST_CHECK int page_write(struct buffer *out, const struct report_input *input,
                          struct summary *summary, struct error *error);
