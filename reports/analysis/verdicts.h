/* What `qualify` concluded, gathered from its rows. */
#pragma once

#include "reports/table/row_set.h"

/* From the worst on. */
enum grade {
    GRADE_FAIL,
    GRADE_SUSPECT,
    GRADE_UNKNOWN, /* skipped, cut short, or a word that we do not know */
    GRADE_ADVISORY,
    GRADE_PASS,
    GRADE_COUNT,
};

/* One target in one run. */
struct drive_verdicts {
    const struct row **rows; /* one for each different verdict or advice, in their order */
    int count;
    const struct row *overall; /* NULL if the run ended before it */
    enum grade grade;
    int miss_count; /* of the statements that did not pass */
};

struct verdicts {
    struct drive_verdicts *drives; /* the worst first */
    int count;
    int grade_counts[GRADE_COUNT];
};

struct verdicts verdicts_gather(const struct row_set *set, struct arena *arena);

/* Of a row that has a verdict. A miss of an advisory limit is ADVISORY, and no FAIL. */
enum grade row_grade(const struct row *row);
const char *row_verdict_word(const struct row *row);

/* The row with the drive's worst verdict on that check, or NULL. */
const struct row *verdicts_find(const struct drive_verdicts *drive, const char *check);

/* Such as "host db1, target /mnt/new, serial Y", from those columns. */
const char *verdicts_name(const struct drive_verdicts *drive, const char *columns,
                          struct arena *arena);
