/* A row in the making. It allocates nothing, so a run can write its rows whatever else fails. */
#pragma once

#include "reports/table/rows.h"

/* Of the cells in one part of a row. */
#define LONGEST_PART_BYTES (60 * KIB)

/* Large: keep it off the stack. */
struct row_draft {
    struct row row; /* valid from row_draft_begin on */
    size_t text_bytes[PART_COUNT];
    _Alignas(struct row_part) char storage[PART_COUNT][UINT16_MAX + 1];
};

/* Makes every cell empty. */
void row_draft_begin(struct row_draft *draft);

/* Copies the cell. False if the row has no room for it. */
bool row_draft_set(struct row_draft *draft, const struct column *column, const char *cell);

/* Each begins the draft. No result is too long for one. */
void row_from_result(struct row_draft *draft, const struct result *result);
void row_from_interval(struct row_draft *draft, const struct interval *interval);
