/* The rows from which columns.c builds the column table. */
#pragma once

#include "reports/table/columns.h"

/* Ends with a row that has no description. The one row of SOURCE_OPTION stands for all options. */
extern const struct column column_rows[];
