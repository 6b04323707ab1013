#include "reports/grid.h"

#include <math.h>
#include <string.h>

#include "src/base/text.h"

#define GAP_COLUMNS 2
#define WIDEST_CELL 40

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
    int64_t width = 0;

    for (int row = 0; row < grid->row_count; row++)
        if (column->cells[row])
            width = larger(width, clamp(text_width(column->cells[row]), 1, WIDEST_CELL));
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

/* Gives optional columns what room is left, from the first on. */
static void choose_widths(const struct grid *grid, int *widths)
{
    int room = TERMINAL_COLUMNS - grid_least_width(grid);

    for (int index = 0; index < grid->column_count; index++) {
        widths[index] = column_width(grid, &grid->columns[index]);
        if (grid->columns[index].style != GRID_OPTIONAL_NUMBER || widths[index] == 0)
            continue;
        if (widths[index] + GAP_COLUMNS > room)
            widths[index] = 0;
        else
            room -= widths[index] + GAP_COLUMNS;
    }
}

static void write_note(struct buffer *out, const char *note, int used_columns, int owed_spaces)
{
    if (used_columns + text_width(note) <= TERMINAL_COLUMNS)
        buffer_format(out, "%*s", owed_spaces, "");
    else
        buffer_add(out, "\n    ^ ");
    buffer_add_printable(out, note);
}

/* Row -1 is the titles. */
static void write_line(struct buffer *out, const struct grid *grid, const int *widths, int row)
{
    int used_columns = 0;
    int owed_spaces = 0; /* written only before more text, so that no line ends in spaces */

    for (int index = 0; index < grid->column_count; index++) {
        const struct grid_column *column = &grid->columns[index];
        const char *text = row < 0 ? column->title : column->cells[row];
        char buffer[8 * WIDEST_CELL];

        if (widths[index] == 0)
            continue;
        if (column->style == GRID_NOTE) {
            if (text && row >= 0)
                write_note(out, text, used_columns, owed_spaces);
            break;
        }
        text = shortened(text ? text : "", buffer, sizeof buffer);
        int padding = widths[index] - text_width(text);
        owed_spaces += column->style == GRID_TEXT ? 0 : padding;
        if (*text) {
            buffer_format(out, "%*s", owed_spaces, "");
            buffer_add_printable(out, text);
            owed_spaces = 0;
        }
        owed_spaces += GAP_COLUMNS + (column->style == GRID_TEXT ? padding : 0);
        used_columns += widths[index] + GAP_COLUMNS;
    }
    buffer_add(out, "\n");
}

void grid_write_text(struct buffer *out, const struct grid *grid)
{
    int widths[MOST_COLUMNS];

    choose_widths(grid, widths);
    for (int row = -1; row < grid->row_count; row++)
        write_line(out, grid, widths, row);
}

void grid_write_html(struct buffer *out, const struct grid *grid, int most_rows)
{
    static const char *const classes[] = {[GRID_TEXT] = "text",
                                          [GRID_NUMBER] = "number",
                                          [GRID_OPTIONAL_NUMBER] = "number",
                                          [GRID_NOTE] = "note"};
    bool shown[MOST_COLUMNS];

    for (int index = 0; index < grid->column_count; index++)
        shown[index] = column_width(grid, &grid->columns[index]) > 0;
    buffer_add(out, "<div class=\"scroll\"><table>\n");
    for (int row = -1; row < smaller(grid->row_count, most_rows); row++) {
        buffer_add(out, "<tr>");
        for (int index = 0; index < grid->column_count; index++) {
            const struct grid_column *column = &grid->columns[index];
            const char *text = row < 0 ? column->title : column->cells[row];
            if (!shown[index])
                continue;
            buffer_format(out, "<%s class=\"%s\">", row < 0 ? "th" : "td", classes[column->style]);
            buffer_add_markup(out, text ? text : "");
            buffer_add(out, row < 0 ? "</th>" : "</td>");
        }
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</table></div>\n");
    if (grid->row_count > most_rows)
        buffer_format(
            out, "<p>%d more rows are left out; <code>iobench report</code> prints them all.</p>\n",
            grid->row_count - most_rows);
}
