#include "reports/render/grid.h"

#include <math.h>
#include <string.h>

#include "src/base/text.h"

#define GAP_COLUMNS 2
#define WIDEST_CELL 40
#define MOST_FOOTNOTES 99
#define FOOTNOTE_MARK_COLUMNS 5 /* its title, "notes" */

void grid_add_column(struct grid *grid, const char *title, enum grid_style style)
{
    const char **cells = arena_array(grid->arena, (size_t)grid->row_count, sizeof *cells);

    if (cells && grid->column_count < MOST_COLUMNS)
        grid->columns[grid->column_count++] = (struct grid_column){title, style, cells};
}

void grid_set(struct grid *grid, int row, const char *text)
{
    if (!grid->arena->failed && *text)
        grid->columns[grid->column_count - 1].cells[row] = arena_text(grid->arena, text);
}

struct short_text figure_text(double value)
{
    struct short_text result = {""};
    double size = fabs(value);

    if (isfinite(value))
        text_format(result.text, sizeof result.text, "%.*f",
                    size == 0 || size >= 99.95 ? 0
                    : size >= 9.995            ? 1
                    : size >= 0.1              ? 2
                    : size >= 0.01             ? 3
                                               : 4,
                    value);
    return result;
}

struct short_text latency_text(double microseconds)
{
    double scale = microseconds >= 999500 ? 1e6 : microseconds >= 999.5 ? 1e3 : 1;
    struct short_text result = figure_text(microseconds / scale);

    if (result.text[0])
        text_append(result.text, sizeof result.text, " %s",
                    scale == 1     ? "us"
                    : scale == 1e3 ? "ms"
                                   : "s");
    return result;
}

/* Close enough without a locale: East Asian scripts and emoji are wide, and accents take no room.
 */
static int character_width(const char *text, size_t *bytes)
{
    const unsigned char *code = (const unsigned char *)text;

    *bytes = text_character_bytes(text);
    if (*bytes == 0 || code[0] < 0x20 || code[0] == 0x7f) {
        *bytes = 1;
        return (int)strlen("\\xNN");
    }
    if (code[0] == 0xcc || (code[0] == 0xcd && code[1] < 0xb0))
        return 0;
    return code[0] >= 0xe3 ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;

    for (size_t bytes = 0; *text; text += bytes)
        width += character_width(text, &bytes);
    return width;
}

/* Long paths and labels tend to differ at an end, so it is the middle that goes. */
static const char *shortened(const char *text, char *buffer, size_t size)
{
    int width = text_width(text);
    int kept = (WIDEST_CELL - (int)strlen("...")) / 2;
    const char *head_end = text, *tail = text;
    size_t bytes = 0;

    if (width <= WIDEST_CELL)
        return text;
    for (int passed = 0; width - passed > kept; tail += bytes) {
        passed += character_width(tail, &bytes);
        if (passed <= kept)
            head_end = tail + bytes;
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
            text_buffer_format(out, "%*s", owed_spaces, "");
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
        text_buffer_add(out, "<tr>");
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
        text_buffer_add(out, "</tr>\n");
    }
    text_buffer_add(out, "</table></div>\n");
    if (grid->row_count > most_rows)
        text_buffer_format(
            out, "<p>%d more rows are left out; <code>iobench report</code> prints them all.</p>\n",
            grid->row_count - most_rows);
}
