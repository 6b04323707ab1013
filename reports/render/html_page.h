/* The report as one HTML page that needs nothing else: no script, no font, no network. */
#pragma once

#include "reports/analysis/summary.h"
#include "reports/csv/csv_reader.h"
#include "src/base/text_buffer.h"

/* Every page begins so, which is how a later --html knows that it may replace the file. */
#define PAGE_SIGNATURE "<!DOCTYPE html>\n<!-- iobench report -->\n"

/* `summary` is that of the input's results. */
MUST_CHECK int page_write(struct text_buffer *out, const struct report_input *input,
                          struct summary *summary, struct error *error);
