/* Rows as JSON. */
#pragma once

#include "reports/table/rows.h"
#include "src/base/text_buffer.h"

/* One object on one line. Numbers are numbers, and an empty cell is null. */
void json_write_row(struct text_buffer *out, const struct column_list *list, const struct row *row);
