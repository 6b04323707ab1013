/* Rows as CSV. */
#pragma once

#include "reports/table/rows.h"
#include "src/base/text_buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct csv_style {
    char separator;
    char decimal_mark;
    bool byte_order_mark; /* without it, Excel does not read a file as UTF-8 */
    const char *line_end;
};

struct csv_style csv_style_of_dialect(enum csv_dialect dialect);

/* The start of a file. */
void csv_write_header(struct text_buffer *out, const struct csv_style *style,
                      const struct column_list *list);

/* A NULL in the list is a column of someone else's, which stays empty. */
void csv_write_row(struct text_buffer *out, const struct csv_style *style,
                   const struct column_list *list, const struct row *row);
