#include "reports/csv/csv_writer.h"

#include <csv.h>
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

static void write_text(struct text_buffer *out, const char *text)
{
    size_t start = out->length;
    size_t length = strlen(text);
    bool quoted = needs_quotes(text);
    size_t bytes = quoted ? csv_write(NULL, 0, text, length) : length;
    char *room = text_buffer_reserve(out, bytes + 1);

    if (!room)
        return;
    if (quoted)
        csv_write(room, bytes, text, length);
    else
        memcpy(room, text, length + 1);
    if (text_needs_apostrophe(text)) {
        char *first = out->bytes + start + quoted;
        memmove(first + 1, first, bytes++ - quoted);
        *first = '\'';
    }
    text_buffer_advance(out, bytes);
}

static void write_number(struct text_buffer *out, const struct csv_style *style, const char *number)
{
    const char *point = strchr(number, '.');
    const char *quote = point && style->decimal_mark == style->separator ? "\"" : "";

    if (!point) {
        text_buffer_add(out, number);
        return;
    }
    /* With a fourth decimal, no locale can take 1.234 for a thousand and more. */
    text_buffer_format(out, "%s%.*s%c%s%s%s", quote, (int)(point - number), number,
                       style->decimal_mark, point + 1,
                       number_reads_two_ways(number + (*number == '-')) ? "0" : "", quote);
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
    for (int position = 0; position < list->count; position++) {
        const struct column *column = list->columns[position];
        const char *cell = column ? row_cell(row, column) : "";

        if (position > 0)
            text_buffer_add_bytes(out, &style->separator, 1);
        if (!column || !*cell)
            continue;
        if (column_is_numeric(column))
            write_number(out, style, cell);
        else if (is_foreign_number(column, cell))
            text_buffer_add(out, cell);
        else
            write_text(out, cell);
    }
    text_buffer_add(out, style->line_end);
}
