#include "reports/render/grid.h"

#include <ctype.h>
#include <string.h>

#include "src/base/text.h"

#define GAP_COLUMNS 2
#define WIDEST_CELL 40
#define MOST_FOOTNOTES 99
#define FOOTNOTE_MARK_COLUMNS 5 /* its title, "notes" */

void grid_add_column(struct grid *grid, const char *title, enum grid_style style)
{
    const char **cells = arena_array(grid->arena, (size_t)grid->row_count, sizeof *cells);

    if (grid->column_count < MOST_COLUMNS)
        grid->columns[grid->column_count++] = (struct grid_column){title, style, cells};
}

void grid_set_at(struct grid *grid, int row, int column, const char *text)
{
    if (*text)
        grid->columns[column].cells[row] = arena_text(grid->arena, text);
}

void grid_set(struct grid *grid, int row, const char *text)
{
    grid_set_at(grid, row, grid->column_count - 1, text);
}

/* Long paths and labels tend to differ at an end, so it is the middle that goes. */
static const char *shortened(const char *text, char *buffer, size_t size)
{
    int width = text_width(text);
    int kept = (WIDEST_CELL - (int)strlen("...")) / 2;
    const char *head_end = text, *tail = text;
    struct character character;

    if (width <= WIDEST_CELL)
        return text;
    for (int passed = 0; width - passed > kept; tail += character.bytes) {
        character = text_character(tail);
        passed += text_character_width(character);
        if (passed <= kept)
            head_end = tail + character.bytes;
    }
    text_format(buffer, size, "%.*s...%s", (int)(head_end - text), text, tail);
    return buffer;
}

/* 0 for a column with no cells. */
static int column_width(const struct grid *grid, const struct grid_column *column)
{
    int64_t widest = column->style == GRID_TEXT ? WIDEST_CELL : INT32_MAX;
    int64_t width = 0;

    for (int row = 0; row < grid->row_count; row++)
        if (column->cells[row])
            width = larger(width, clamp(text_width(column->cells[row]), 1, widest));
    return width > 0 ? (int)larger(width, text_width(column->title)) : 0;
}

int grid_least_width(const struct grid *grid)
{
    int total = -GAP_COLUMNS;

    for (int index = 0; index < grid->column_count; index++) {
        const struct grid_column *column = &grid->columns[index];
        int width = column->style <= GRID_NUMBER ? column_width(grid, column) : 0;
        total += width > 0 ? width + GAP_COLUMNS : 0;
    }
    return total;
}

struct grid_layout {
    int widths[MOST_COLUMNS]; /* 0: left out */
    bool uses_footnotes;
    const char *footnotes[MOST_FOOTNOTES];
    int footnote_count;
};

/* Notes get their room first, and then the optional columns, from the first on. */
static void choose_layout(const struct grid *grid, int table_width, struct grid_layout *layout)
{
    int room = table_width - grid_least_width(grid);

    for (int index = 0; index < grid->column_count; index++) {
        int width = layout->widths[index] = column_width(grid, &grid->columns[index]);
        if (grid->columns[index].style != GRID_NOTE || width == 0)
            continue;
        layout->uses_footnotes = width + GAP_COLUMNS > room;
        room -= (layout->uses_footnotes ? FOOTNOTE_MARK_COLUMNS : width) + GAP_COLUMNS;
    }
    for (int index = 0; index < grid->column_count; index++) {
        int *width = &layout->widths[index];
        if (grid->columns[index].style != GRID_OPTIONAL_NUMBER || *width == 0)
            continue;
        if (*width + GAP_COLUMNS > room)
            *width = 0;
        else
            room -= *width + GAP_COLUMNS;
    }
}

static const char *footnote_mark(struct grid_layout *layout, const char *note, char *buffer,
                                 size_t size)
{
    int number = 0;

    while (number < layout->footnote_count && strcmp(layout->footnotes[number], note) != 0)
        number++;
    if (number == MOST_FOOTNOTES)
        return note;
    if (number == layout->footnote_count)
        layout->footnotes[layout->footnote_count++] = note;
    text_format(buffer, size, "[%d]", number + 1);
    return buffer;
}

static void add_spaces(struct text_buffer *out, int count)
{
    static const char spaces[] = "                ";

    for (; count > 0; count -= (int)strlen(spaces))
        text_buffer_add_bytes(out, spaces, (size_t)smaller(count, (int64_t)strlen(spaces)));
}

/* Row -1 is the titles. */
static void write_line(struct text_buffer *out, const struct grid *grid, struct grid_layout *layout,
                       int row)
{
    int owed_spaces = 0; /* written only before more text, so that no line ends in spaces */

    for (int index = 0; index < grid->column_count; index++) {
        const struct grid_column *column = &grid->columns[index];
        const char *text = row < 0 ? column->title : column->cells[row];
        bool to_right = column->style == GRID_NUMBER || column->style == GRID_OPTIONAL_NUMBER;
        char buffer[8 * WIDEST_CELL];

        if (layout->widths[index] == 0)
            continue;
        if (!text)
            text = "";
        else if (column->style == GRID_TEXT)
            text = shortened(text, buffer, sizeof buffer);
        else if (column->style == GRID_NOTE && layout->uses_footnotes && row >= 0)
            text = footnote_mark(layout, text, buffer, sizeof buffer);

        int padding = layout->widths[index] - text_width(text);
        owed_spaces += to_right ? padding : 0;
        if (*text) {
            add_spaces(out, owed_spaces);
            text_buffer_add_printable(out, text);
            owed_spaces = 0;
        }
        owed_spaces += GAP_COLUMNS + (to_right ? 0 : padding);
    }
    text_buffer_add(out, "\n");
}

void grid_write_text(struct text_buffer *out, const struct grid *grid, int width)
{
    struct grid_layout layout = {0};

    choose_layout(grid, width, &layout);
    for (int row = -1; row < grid->row_count; row++)
        write_line(out, grid, &layout, row);
    for (int number = 0; number < layout.footnote_count; number++) {
        text_buffer_format(out, "[%d] ", number + 1);
        text_buffer_add_printable(out, layout.footnotes[number]);
        text_buffer_add(out, "\n");
    }
}

void grid_write_html(struct text_buffer *out, const struct grid *grid, int most_rows)
{
    static const char *const classes[] = {[GRID_TEXT] = "text",
                                          [GRID_WHOLE_TEXT] = "text",
                                          [GRID_NUMBER] = "number",
                                          [GRID_OPTIONAL_NUMBER] = "number",
                                          [GRID_NOTE] = "note"};
    bool shown[MOST_COLUMNS];

    for (int index = 0; index < grid->column_count; index++)
        shown[index] = column_width(grid, &grid->columns[index]) > 0;
    text_buffer_add(out, "<div class=\"scroll\"><table>\n");
    for (int row = -1; row < smaller(grid->row_count, most_rows); row++) {
        text_buffer_add(out, row < 0 ? "<thead><tr>" : "<tr>");
        for (int index = 0; index < grid->column_count; index++) {
            const struct grid_column *column = &grid->columns[index];
            const char *text = row < 0 ? column->title : column->cells[row];
            if (!shown[index])
                continue;
            text_buffer_format(out, "<%s class=\"%s\">", row < 0 ? "th" : "td",
                               classes[column->style]);
            text_buffer_add_markup(out, text ? text : "");
            text_buffer_add(out, row < 0 ? "</th>" : "</td>");
        }
        text_buffer_add(out, row < 0 ? "</tr></thead>\n" : "</tr>\n");
    }
    text_buffer_add(out, "</table></div>\n");
    if (grid->row_count > most_rows)
        text_buffer_format(
            out, "<p>%d more rows are left out; <code>iobench report</code> prints them all.</p>\n",
            grid->row_count - most_rows);
}

void markdown_add(struct text_buffer *out, const char *text)
{
    struct text_buffer printable = {0};

    text_buffer_add_printable(&printable, text);
    const char *start = text_buffer_text(&printable);
    for (const char *letter = start; *letter; letter++) {
        bool within_word = *letter == '_' && letter > start && isalnum((unsigned char)letter[-1]) &&
                           isalnum((unsigned char)letter[1]);
        bool is_mark = strchr("\\`*_[]<>|&~#$@", *letter) && !within_word;
        text_buffer_add(out, is_mark ? "\\" : "");
        text_buffer_add_bytes(out, letter, 1);
    }
    out->failed |= printable.failed;
    text_buffer_free(&printable);
}

void grid_write_markdown(struct text_buffer *out, const struct grid *grid)
{
    enum {
        TITLES = -2,
        RULE = -1
    };
    bool shown[MOST_COLUMNS];

    for (int index = 0; index < grid->column_count; index++)
        shown[index] = column_width(grid, &grid->columns[index]) > 0;
    for (int row = TITLES; row < grid->row_count; row++) {
        for (int index = 0; index < grid->column_count; index++) {
            const struct grid_column *column = &grid->columns[index];
            bool to_right = column->style == GRID_NUMBER || column->style == GRID_OPTIONAL_NUMBER;
            const char *text = row == TITLES ? column->title
                               : row == RULE ? (to_right ? "--:" : "---")
                                             : column->cells[row];
            if (!shown[index])
                continue;
            text_buffer_add(out, "| ");
            markdown_add(out, text ? text : "");
            text_buffer_add(out, " ");
        }
        text_buffer_add(out, "|\n");
    }
}
