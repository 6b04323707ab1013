/* A table for people, built one column at a time, for a terminal, Markdown or a page. */
#pragma once

#include "reports/table/arena.h"
#include "reports/table/columns.h"
#include "reports/table/figure_text.h"
#include "src/base/text_buffer.h"

#define TERMINAL_COLUMNS 100

enum grid_style {
    GRID_TEXT, /* shortened on a terminal if it is very long */
    GRID_WHOLE_TEXT,
    GRID_NUMBER,
    GRID_OPTIONAL_NUMBER, /* left out of a terminal table that would be too wide */
    GRID_NOTE,            /* the last column; it turns into footnotes if it does not fit */
};

struct grid_column {
    const char *title;
    enum grid_style style;
    const char **cells; /* users' text as it is; NULL is empty */
};

/* Set `arena` and `row_count` to start. A column whose cells are all empty is not shown. */
struct grid {
    struct arena *arena;
    int row_count;
    int column_count;
    struct grid_column columns[MOST_COLUMNS];
};

void grid_add_column(struct grid *grid, const char *title, enum grid_style style);

/* Each copies the text: into that column, or the newest. */
void grid_set_at(struct grid *grid, int row, int column, const char *text);
void grid_set(struct grid *grid, int row, const char *text);

/* The terminal columns that it needs, without optional columns and notes. */
int grid_least_width(const struct grid *grid);

/* Leaves out what it may, to fit in that many columns of a terminal. */
void grid_write_text(struct text_buffer *out, const struct grid *grid, int width);
void grid_write_html(struct text_buffer *out, const struct grid *grid, int most_rows);
void grid_write_markdown(struct text_buffer *out, const struct grid *grid);

/* Adds a user's text so that Markdown shows it as it is. */
void markdown_add(struct text_buffer *out, const char *text);
