/* What `qualify` concluded, gathered from its rows. */
#pragma once

#include "reports/table/rows.h"
#include "src/base/text_buffer.h"

/* One target in one run. */
struct drive_verdicts {
    const struct row **rows; /* one for each different verdict or advice, in their order */
    int count;
};

struct verdicts {
    struct drive_verdicts *drives; /* in the order of their first rows */
    int count;
};

struct verdicts verdicts_gather(const struct row_set *set, struct arena *arena);

/* Such as "db1, /mnt/new, model X, serial Y, profile nvme". */
const char *verdicts_heading(const struct drive_verdicts *drive, struct arena *arena);

/* For each drive: its conclusions, the checks that it did not pass, and the advice. */
void verdicts_write_text(struct text_buffer *out, struct verdicts verdicts, struct arena *arena);
