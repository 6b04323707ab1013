/* Rows gathered into cases: the repeats of the same settings, in the same place. */
#pragma once

#include "reports/table/rows.h"
#include "src/measure/statistics.h"

struct case_summary {
    const struct row *first; /* for its settings and hardware; it may have failed */
    const struct row **rows; /* the repeats that are results */
    int count;
    int failed, interrupted;
    const struct traits *traits;
    struct sample_summary rate; /* in the pattern's rate column */
    unsigned warnings;          /* of any repeat */
    bool capped;
    double outlier_ratio; /* its rate over that of its peers; 0 unless it is an outlier */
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
    struct case_selection all;   /* totals only, in the order of their first rows */
    struct case_groups patterns; /* the same, by pattern */
    double *scratch;             /* room for one value of each row */
};

/* The rows must outlive it. Call summary_free whatever this returns. */
MUST_CHECK int summary_build(struct summary *summary, const struct row_set *set,
                             struct error *error);
void summary_free(struct summary *summary);

/* Fails if memory ran out for anything that was built in the summary's arena. */
MUST_CHECK int summary_check(const struct summary *summary, struct error *error);

/* A copy of the selection, to be thinned or sorted. */
struct case_selection selection_copy(struct case_selection selection, struct arena *arena);

/* Takes out the cases that have no rate above 0. */
void selection_keep_measured(struct case_selection *selection);

/* Splits the cases by their keys into groups in the order of their first cases. */
struct case_groups summary_group(struct summary *summary, struct case_selection selection,
                                 uint64_t (*key_of)(const struct row *row, const void *context),
                                 const void *context);

/* The same, for cases that agree in those columns. */
struct case_groups summary_group_by(struct summary *summary, struct case_selection selection,
                                    const struct column_list *list);

/* A numeric column over the case's repeats. It leaves the known values in `scratch`. */
struct sample_summary case_figure(const struct summary *summary,
                                  const struct case_summary *summarised, const char *name);

/* Whether it is the total of a case that ran to its end. */
bool row_is_result(const struct row *row);

/* Adds the columns that say where a case ran, those that tell a person most first. */
void column_list_add_place(struct column_list *list);

/* Adds the settings in which repeats must agree. */
void column_list_add_case(struct column_list *list);
