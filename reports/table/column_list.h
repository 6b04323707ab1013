/* Choices of columns: those of a file, of a key, or of a table. */
#pragma once

#include "reports/table/columns.h"

#define MOST_FILE_COLUMNS 1000

/* Some columns, in an order. Start with {0}. */
struct column_list {
    int count;
    const struct column *columns[2 * MOST_FILE_COLUMNS];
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
