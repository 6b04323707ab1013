/* What tells cases apart, so that tables and legends can leave out what they have in common. */
#pragma once

#include "reports/analysis/summary.h"

/* Whether the cell is empty only because the setting has no effect on that case. */
bool cell_is_moot(const struct row *row, const struct column *column);

/* Takes out of the list the columns in which all the cases agree. */
void variation_keep_varying(struct column_list *list, struct case_selection selection);

/* Takes out, from the last on, each column without which the others tell the same cases apart. */
void variation_keep_needed(struct column_list *list, struct case_selection selection);

/* The few columns that tell their places apart, and then every setting that varies. */
void variation_find(struct column_list *list, const struct summary *summary,
                    struct case_selection selection);

/* The pattern, and as little else as tells the cases apart. */
void variation_find_naming(struct column_list *list, const struct summary *summary,
                           struct case_selection selection);

/* A column's heading for people. A setting goes by its option's name. */
const char *column_title(const struct column *column);

/* A cell for people, such as "256 kB" for 32 pages. */
const char *cell_display(const struct row *row, const struct column *column,
                         struct short_text *buffer);

/* Such as "backward, prefetch 32". Empty for an empty list. */
const char *variation_describe(const struct column_list *list, const struct row *row,
                               struct arena *arena);
