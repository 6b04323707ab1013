/*
 * A row of cells: what a result becomes on its way out, and a file's line on its way in. Cells are
 * UTF-8, and each value has one spelling (a number has a decimal point and no exponent), so equal
 * values are equal strings.
 */
#pragma once

#include <stdint.h>

#include "reports/table/arena.h"
#include "reports/table/columns.h"

#define MOST_FILE_COLUMNS 1000
#define MOST_ROWS 500000

struct row {
    const char **cells; /* by column index; NULL is an empty cell */
    int cell_count;     /* above column_count() if there are columns that are not ours */
};

static inline const char *row_cell(const struct row *row, const struct column *column)
{
    return column->index < row->cell_count && row->cells[column->index] ? row->cells[column->index]
                                                                        : "";
}

/* The cell in the column of that name, which must exist. As a number, an empty cell is NAN. */
const char *row_text(const struct row *row, const char *name);
double row_number(const struct row *row, const char *name);
bool row_is(const struct row *row, const char *name, const char *text);

/* The traits of its pattern. One that we do not know has no name, no flags and a general table. */
const struct traits *row_traits(const struct row *row);

/* Its `warnings` as WARNING_BITs. */
unsigned row_warnings(const struct row *row);

/* The cells are copied into the arena. */
MUST_CHECK int row_from_result(struct row *row, const struct result *result, struct arena *arena,
                               struct error *error);
MUST_CHECK int row_from_interval(struct row *row, const struct interval *interval,
                                 struct arena *arena, struct error *error);

/* Start with {0}. */
struct row_set {
    struct arena arena; /* holds the cells */
    struct row *rows;
    int count, capacity;
    bool has_column[MOST_COLUMNS];                 /* in the header of a file that was read */
    const struct column *added[MOST_FILE_COLUMNS]; /* columns of those files that are not ours */
    int added_count;
};

MUST_CHECK int row_set_add(struct row_set *set, struct row row, struct error *error);
void row_set_free(struct row_set *set);

/* Some columns, in an order. Start with {0}. */
struct column_list {
    int count;
    const struct column *columns[MOST_FILE_COLUMNS + MOST_COLUMNS];
};

/* Where the column stands in the list, or -1. */
int column_list_position(const struct column_list *list, const struct column *column);

/* These leave out what is in the list already. `names` are separated by spaces. */
void column_list_add(struct column_list *list, const struct column *column);
void column_list_add_names(struct column_list *list, const char *names);
void column_list_add_settings(struct column_list *list);
void column_list_add_all(struct column_list *list, const struct column_list *others);

void column_list_remove(struct column_list *list, const struct column *column);

enum file_kind {
    FILE_OF_RESULTS,
    FILE_OF_INTERVALS,
};

/* Sets the list to the columns that iobench writes to such a file. */
void column_list_of_file(struct column_list *list, enum file_kind kind);

/* Equal for rows that agree in those columns. It is a sum, so a column's part can be taken out. */
uint64_t row_key(const struct row *row, const struct column_list *list);
uint64_t row_key_part(const struct row *row, const struct column *column);

/* Sorting these brings equal keys together, each run in its first order. */
struct keyed {
    uint64_t key;
    int position;
};
void keyed_sort(struct keyed *items, int count);

/* The end of the run of equal keys that begins at `start`. */
int keyed_run_end(const struct keyed *items, int count, int start);
