/* Drives that stand apart from others of their model on the same case. */
#pragma once

#include "reports/analysis/summary.h"
#include "src/base/text_buffer.h"

#define FEWEST_PEER_DRIVES 3
#define SMALLEST_OUTLIER_PCT 15

/* Sets `outlier_ratio` on such cases. */
void outliers_mark(struct summary *summary);

/* Adds a line for each marked case. Returns how many there are. */
int outliers_describe(struct text_buffer *out, struct summary *summary);
