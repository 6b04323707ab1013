/* A comparison for people, and as rows for programs. Both build in the base summary's arena. */
#pragma once

#include "reports/analysis/comparison.h"
#include "src/base/text_buffer.h"

/* The pairs, the unmatched cases, the differences in hardware, and a closing count. */
void comparison_write_text(struct text_buffer *out, struct comparison *comparison, int width);

/* Sets the list to the columns of comparison_row. */
MUST_CHECK int comparison_columns(struct comparison *comparison, struct column_list *list,
                                  struct error *error);

/* The new side's place and settings, and then the figures and the verdict. */
MUST_CHECK int comparison_row(struct comparison *comparison, const struct case_pair *pair,
                              struct row *row, struct error *error);
