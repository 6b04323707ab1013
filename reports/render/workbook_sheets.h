/* What the files that fill a workbook's sheets share. */
#pragma once

#include <xlsxwriter.h>

#include "reports/render/chart_set.h"

struct book {
    lxw_workbook *workbook;
    lxw_format *heading, *text, *title;
    struct arena *arena;
    lxw_error failure; /* the first */
};

void book_note(struct book *book, lxw_error outcome);

/* A user's text as a cell or a chart may hold it. It lives in the book's arena, or is `text`. */
const char *book_safe_text(struct book *book, const char *text);
void book_write_text(struct book *book, lxw_worksheet *sheet, int row, int column, const char *text,
                     lxw_format *format);

/* Draws native charts on `sheet` from that row down, with their numbers on `data`. */
void book_add_charts(struct book *book, struct chart_set charts, lxw_worksheet *sheet, int row,
                     lxw_worksheet *data);
