#include "reports/render/json_writer.h"

#include <json.h>
#include <string.h>

/*
 * json-c only quotes the strings. Its serialiser drops pieces without a word when memory runs out,
 * which for a single string shows in the length.
 */
static void write_string(struct text_buffer *out, const char *text)
{
    struct json_object *string = json_object_new_string(text);
    size_t length = 0;
    const char *quoted =
        string ? json_object_to_json_string_length(string, JSON_C_TO_STRING_NOSLASHESCAPE, &length)
               : NULL;

    if (quoted && length >= strlen(text) + 2)
        text_buffer_add_bytes(out, quoted, length);
    else
        out->failed = true;
    json_object_put(string);
}

void json_write_row(struct text_buffer *out, const struct column_list *list, const struct row *row)
{
    text_buffer_add(out, "{");
    for (int position = 0; position < list->count; position++) {
        const struct column *column = list->columns[position];
        const char *cell = row_cell(row, column);

        text_buffer_add(out, position > 0 ? ", " : "");
        write_string(out, column->name);
        text_buffer_add(out, ": ");
        if (!*cell)
            text_buffer_add(out, "null");
        else if (column_is_numeric(column))
            text_buffer_add(out, cell);
        else
            write_string(out, cell);
    }
    text_buffer_add(out, "}");
}
