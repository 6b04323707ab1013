/* Rows as JSON. */
#pragma once

#include "reports/buffer.h"
#include "reports/rows.h"

/* One object on one line. Numbers are numbers, and an empty cell is null. */
void json_write_row(struct buffer *out, const struct column_list *list, const struct row *row);
