/* Results on stdout. A closed pipe or a full disk there is an error. */
#pragma once

#include "reports/csv/csv_writer.h"

/* Writes and flushes the text, unless memory ran out while it was put together. */
MUST_CHECK int output_print(const struct text_buffer *text, struct error *error);

/* Rows as CSV or as a JSON array, each written whole and at once. */
struct row_stream {
    enum output_format format;
    struct csv_style style;
    struct column_list columns;
    bool begun;
};

/* With the columns of a results file. */
void row_stream_init(struct row_stream *stream, enum output_format format,
                     enum csv_dialect dialect);
MUST_CHECK int row_stream_add(struct row_stream *stream, const struct row *row,
                              struct error *error);

/* With no rows, this leaves a bare header or an empty array. */
MUST_CHECK int row_stream_end(struct row_stream *stream, struct error *error);
