#include "bench/cli/output_stream.h"

#include <stdio.h>
#include <unistd.h>

#include "bench/cli/console.h"
#include "reports/render/json_writer.h"

int output_print(const struct text_buffer *text, struct error *error)
{
    int status = text_buffer_check(text, error);

    if (status < 0)
        return status;
    console_status("");
    status = fflush(stdout) != 0
                 ? error_status(errno)
                 : console_write(STDOUT_FILENO, text_buffer_text(text), text->length);
    return status < 0 ? error_io(error, -status, "write", "standard output", NO_OFFSET) : 0;
}

void row_stream_init(struct row_stream *stream, enum output_format format, enum csv_dialect dialect)
{
    *stream = (struct row_stream){.format = format, .style = csv_style_of_dialect(dialect)};
    column_list_of_file(&stream->columns, FILE_OF_RESULTS);
}

static int print_and_free(struct text_buffer *text, struct error *error)
{
    int status = output_print(text, error);

    text_buffer_free(text);
    return status;
}

int row_stream_add(struct row_stream *stream, const struct row *row, struct error *error)
{
    struct text_buffer text = {0};

    if (stream->format == FORMAT_JSON) {
        text_buffer_add(&text, stream->begun ? ",\n" : "[\n");
        json_write_row(&text, &stream->columns, row);
    } else {
        if (!stream->begun)
            csv_write_header(&text, &stream->style, &stream->columns);
        csv_write_row(&text, &stream->style, &stream->columns, row);
    }
    stream->begun |= !text.failed;
    return print_and_free(&text, error);
}

int row_stream_end(struct row_stream *stream, struct error *error)
{
    struct text_buffer text = {0};

    if (stream->format == FORMAT_JSON)
        text_buffer_add(&text, stream->begun ? "\n]\n" : "[]\n");
    else if (!stream->begun)
        csv_write_header(&text, &stream->style, &stream->columns);
    return print_and_free(&text, error);
}
