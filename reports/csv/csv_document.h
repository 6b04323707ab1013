/*
 * The structure of one of our CSV files, as we or a spreadsheet saved it: its encoding, separator,
 * header and records. Both reading and appending stand on it. Refusals are ERROR_USAGE, and name
 * the file and the line.
 */
#pragma once

#include "reports/csv/csv_writer.h"
#include "reports/csv/encoding.h"
#include "reports/table/spelling.h"
#include "src/base/text_buffer.h"

#define LARGEST_FILE_BYTES (512 * MIB)
#define LONGEST_FIELD_BYTES (64 * KIB)
#define MOST_TITLE_LINES 100

struct csv_document {
    const char *name; /* borrowed */
    struct text_buffer text;
    struct encoding encoding;
    size_t header_offset; /* what stands before it is a title */
    int header_line;
    int row_count;
    enum file_kind kind;
    struct csv_style style;
    struct conventions conventions;
    struct column_list layout; /* under the last header; NULL for a column that is not ours */
};

/* Each decodes and checks the whole file. Call csv_document_free whatever they return. */
MUST_CHECK int csv_document_parse(struct csv_document *document, const char *name,
                                  const char *bytes, size_t length, struct error *error);
MUST_CHECK int csv_document_load(struct csv_document *document, const char *name, int fd,
                                 struct error *error);

void csv_document_free(struct csv_document *document);

struct csv_record {
    int line;       /* where it begins */
    bool is_header; /* files that were joined with cat have several */
    bool is_row;    /* it has a pattern or a status; otherwise it is blank, a total or a remark */
    const struct column_list *layout;
    int field_count;
    char *fields[MOST_FILE_COLUMNS]; /* the visitor may change them */
    size_t end_offset;               /* in the document's text, before the line's end */
};

typedef int (*csv_visitor)(void *context, struct csv_record *record, struct error *error);

/* Visits each record from the header on, until one fails. The line is added to its message. */
MUST_CHECK int csv_document_walk(const struct csv_document *document, csv_visitor visit,
                                 void *context, struct error *error);
