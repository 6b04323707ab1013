#include "reports/csv/csv_writer.h"

#include <stdlib.h>
#include <string.h>

#include "reports/table/spelling.h"

struct csv_style csv_style_of_dialect(enum csv_dialect dialect)
{
    if (dialect == DIALECT_SEMICOLON)
        return (struct csv_style){';', ',', true, "\n"};
    return (struct csv_style){',', '.', false, "\n"};
}

/* Import dialogs may split at any of the three separators, and readers trim bare spaces. */
static bool needs_quotes(const char *text)
{
    return strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text[strlen(text) - 1] == ' ';
}

/* A file may end up on a terminal, so its controls are spelled out. Lines and tabs are kept. */
static void write_text(struct text_buffer *out, const char *text)
{
    const char *quote = needs_quotes(text) ? "\"" : "";
    struct text_buffer piece = {0};

    text_buffer_add(out, quote);
    text_buffer_add(out, text_needs_apostrophe(text) ? "'" : "");
    /* A quote is doubled, and a carriage return is harmless only before a new line. */
    for (const char *rest = text; *rest;) {
        size_t length = strcspn(rest, "\"\r");
        if (!rest[length]) {
            text_buffer_add_printable_keeping(out, rest, "\n\t");
            break;
        }
        text_buffer_cut(&piece, 0);
        text_buffer_add_bytes(&piece, rest, length);
        text_buffer_add_printable_keeping(out, text_buffer_text(&piece), "\n\t");
        rest += length + 1;
        text_buffer_add(out, rest[-1] == '"' ? "\"\"" : *rest == '\n' ? "\r" : "\\x0d");
    }
    text_buffer_add(out, quote);
    out->failed |= piece.failed;
    text_buffer_free(&piece);
}

static void write_number(struct text_buffer *out, const struct csv_style *style, const char *number)
{
    const char *point = strchr(number, '.');
    const char *quote = point && style->decimal_mark == style->separator ? "\"" : "";
    /* With a fourth decimal, no locale can take the first three for thousands. */
    const char *padding = point && strlen(point + 1) == 3 ? "0" : "";

    if (point && (style->decimal_mark != '.' || *padding))
        text_buffer_format(out, "%s%.*s%c%s%s%s", quote, (int)(point - number), number,
                           style->decimal_mark, point + 1, padding, quote);
    else
        text_buffer_add(out, number);
}

/* A column that someone added may hold numbers, and -5 is no formula. */
static bool is_foreign_number(const struct column *column, const char *cell)
{
    char *end;

    if (column->index < column_count() || cell[strspn(cell, "-.0123456789")] != '\0')
        return false;
    (void)strtod(cell, &end);
    return *end == '\0';
}

void csv_write_header(struct text_buffer *out, const struct csv_style *style,
                      const struct column_list *list)
{
    if (style->byte_order_mark)
        text_buffer_add(out, BYTE_ORDER_MARK);
    for (int position = 0; position < list->count; position++) {
        if (position > 0)
            text_buffer_add_bytes(out, &style->separator, 1);
        write_text(out, list->columns[position]->name);
    }
    text_buffer_add(out, style->line_end);
}

void csv_write_row(struct text_buffer *out, const struct csv_style *style,
                   const struct column_list *list, const struct row *row)
{
    char separators[COUNT_OF(list->columns)];
    int written = 0; /* of those; most cells are empty, so they go out in runs */

    memset(separators, style->separator, (size_t)list->count);
    for (int position = 0; position < list->count; position++) {
        const struct column *column = list->columns[position];
        const char *cell = column ? row_cell(row, column) : "";

        if (!column || !*cell)
            continue;
        text_buffer_add_bytes(out, separators, (size_t)(position - written));
        written = position;
        if (column_is_numeric(column))
            write_number(out, style, cell);
        else if (is_foreign_number(column, cell))
            text_buffer_add(out, cell);
        else
            write_text(out, cell);
    }
    text_buffer_add_bytes(out, separators, (size_t)larger(0, list->count - 1 - written));
    text_buffer_add(out, style->line_end);
}
