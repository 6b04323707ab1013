/* Rows gathered into cases: the repeats of the same settings, in the same place. */
#pragma once

#include "reports/table/row_set.h"
#include "src/measure/statistics.h"

struct case_summary {
    const struct row *first;      /* for its settings and hardware; it may have failed */
    const struct row **rows;      /* the repeats that are results; NULL in a batch */
    struct case_summary **drives; /* what a batch has in their place (batches.h) */
    int count;                    /* of either */
    int failed, interrupted;
    const struct row *failure; /* the last repeat that failed, or NULL */
    unsigned warnings;         /* of any repeat */
    bool capped;
    const struct traits *traits;
    struct sample_summary rate; /* in the pattern's rate column */
    double ratio;               /* over the first rate of its sweep; 0 if it stands alone */
    double outlier_ratio;       /* its rate over that of its peers; 0 unless it is an outlier */
    struct case_summary *next_phase;
};

struct case_selection {
    struct case_summary **cases;
    int count;
};

struct case_groups {
    struct case_selection *groups;
    int count;
};

struct summary {
    struct arena arena;          /* also for whatever is built from the summary */
    struct column_list place;    /* where a case ran; what tells a person most comes first */
    struct column_list settings; /* with the place, what its repeats agree in */
    const struct column *by;     /* set in a summary of batches: the column that makes them */
    struct case_selection all;   /* totals only, in the order of their first rows */
    struct case_groups patterns; /* the same, by pattern */
    struct case_groups sweeps;   /* the same, by the command and pattern that they came from */
    int row_count;
    double *scratch; /* room for three values of each row */
};

/*
 * The rows must outlive it. With a column `by`, a place is only that column and the drive, so that
 * a drive counts once in its batch.
 */
void summary_build(struct summary *summary, const struct row_set *set, const struct column *by);
void summary_free(struct summary *summary);

/* For a builder that has set `all`. Cases that agree in `sweep` get ratios to one another. */
void summary_finish(struct summary *summary, const struct column_list *sweep);

/* An empty selection with room for so many, and a copy to be thinned or sorted. */
struct case_selection selection_with_room(int count, struct arena *arena);
struct case_selection selection_copy(struct case_selection selection, struct arena *arena);

/* A copy without the cases that have no rate above 0. */
struct case_selection selection_measured(struct case_selection selection, struct arena *arena);

/* Groups of cases that agree in those columns, in the order of their first cases. */
struct case_groups selection_group(struct case_selection selection, const struct column_list *list,
                                   struct arena *arena);

/* A numeric column over the case's repeats or drives. It leaves the known values in `scratch`. */
struct sample_summary case_figure(const struct summary *summary,
                                  const struct case_summary *summarised, const char *name);

/* A column of two cases, perhaps of two summaries: the first over the second. */
struct ratio_estimate case_ratio(const struct summary *summary, const struct case_summary *one,
                                 const struct summary *other_summary,
                                 const struct case_summary *other, const char *name);

/* Whether it is the total of a case that ran to its end. */
bool row_is_result(const struct row *row);

/* Whether `qualify` ran it only to choose a profile or its advice, and judged no drive by it. */
bool row_is_aside(const struct row *row);

/* Device names change from boot to boot, so a drive goes by its serial if it has one. */
uint64_t row_drive_key(const struct row *row);

/* How many drives the cases ran on. */
int selection_drive_count(struct case_selection selection);

/* Lines for people. They hold users' text as it is. */
struct sentences {
    const char **items;
    int count, capacity;
};
void sentences_add(struct sentences *sentences, const char *text, struct arena *arena);
