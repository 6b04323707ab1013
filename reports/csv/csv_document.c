#include "reports/csv/csv_document.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/text.h"

#define SEPARATORS ",;\t"
#define HEAD_BYTES (256 * KIB) /* the header must lie within these */

/* Our column, if that is what a heading such as "mib_per_s" or " MiB per s" names. */
static const struct column *column_of_heading(const char *heading, size_t length)
{
    char name[64];

    if (!text_format(name, sizeof name, "%.*s", (int)smaller((int64_t)length, sizeof name),
                     heading))
        return NULL;
    char *start = name + strspn(name, BYTE_ORDER_MARK " \"");
    start[strcspn(start, "\"")] = '\0';
    start = text_trim(start);
    for (char *letter = start; *letter; letter++)
        if (*letter == ' ' || *letter == '-')
            *letter = '_';
    return column_find(start);
}

static bool has_column(const struct column_list *list, const char *name)
{
    return column_list_position(list, column_find(name)) >= 0;
}

static bool is_our_header(const struct column_list *list)
{
    return has_column(list, "pattern") &&
           (has_column(list, "format_version") || has_column(list, "iobench_version") ||
            has_column(list, "mib_per_s") || has_column(list, "ops_per_s"));
}

/* Our headings hold no separator, so this needs no parser, which a title's quotes could upset. */
static void list_headings(const char *line, size_t length, char separator, struct column_list *list)
{
    list->count = 0;
    for (const char *end = line + length; line < end;) {
        const char *next = memchr(line, separator, (size_t)(end - line));
        size_t heading_bytes = (size_t)((next ? next : end) - line);
        const struct column *column = column_of_heading(line, heading_bytes);
        if (column)
            column_list_add(list, column);
        line += heading_bytes + 1;
    }
}

static const char *line_end_at(const char *text)
{
    return text[0] != '\r' ? "\n" : text[1] == '\n' ? "\r\n" : "\r";
}

static int find_header(struct csv_document *document, struct error *error)
{
    const char *text = text_buffer_text(&document->text);
    const char *line = text;

    for (int number = 1; *line && number <= MOST_TITLE_LINES + 1; number++) {
        size_t length = strcspn(line, "\r\n");
        if (line - text + (int64_t)length > HEAD_BYTES)
            break;
        for (const char *separator = SEPARATORS; *separator; separator++) {
            list_headings(line, length, *separator, &document->layout);
            if (!is_our_header(&document->layout))
                continue;
            document->header_offset = (size_t)(line - text);
            document->header_line = number;
            document->kind =
                has_column(&document->layout, "elapsed_s") ? FILE_OF_INTERVALS : FILE_OF_RESULTS;
            document->style.separator = *separator;
            document->style.line_end = line_end_at(line + length);
            return 0;
        }
        line += length + (line[length] ? strlen(line_end_at(line + length)) : 0);
    }
    if (document->text.length == 0)
        return error_usage(error, "\"%s\" is empty", document->name);
    if (strncmp(text, "PK\3\4", 4) == 0)
        return error_usage(error, "\"%s\" is a workbook or an archive; save it as CSV",
                           document->name);
    return error_usage(error,
                       "\"%s\" is not a CSV file of iobench's: it has no header with the columns "
                       "pattern and mib_per_s",
                       document->name);
}

struct record_walk {
    const struct csv_document *document;
    struct column_list layout;
    int pattern_field, status_field; /* or -1 */
    struct text_buffer fields;       /* those of the record so far, each terminated */
    size_t offsets[MOST_FILE_COLUMNS];
    struct csv_record record;
    bool record_ended;
    struct error *error;
    int status; /* libcsv's callbacks cannot fail, so the first failure waits here */
};

static int refuse_long_field(struct error *error)
{
    return error_usage(error, "a field is longer than the limit of %s; is a closing quote missing?",
                       size_text(LONGEST_FIELD_BYTES).text);
}

static void on_field(void *bytes, size_t length, void *context)
{
    struct record_walk *walk = context;

    if (walk->status < 0)
        return;
    if (length > LONGEST_FIELD_BYTES) {
        walk->status = refuse_long_field(walk->error);
    } else if (walk->record.field_count == MOST_FILE_COLUMNS) {
        walk->status =
            error_usage(walk->error, "there are more than %d columns", MOST_FILE_COLUMNS);
    } else {
        walk->offsets[walk->record.field_count++] = walk->fields.length;
        text_buffer_add_bytes(&walk->fields, length > 0 ? bytes : "", length + 1);
    }
}

static void on_record(int terminator, void *context)
{
    (void)terminator;
    ((struct record_walk *)context)->record_ended = true;
}

static int take_header(struct record_walk *walk)
{
    const struct csv_record *record = &walk->record;
    struct column_list *layout = &walk->layout;

    for (layout->count = 0; layout->count < record->field_count; layout->count++) {
        const char *heading = record->fields[layout->count];
        const struct column *column = column_of_heading(heading, strlen(heading));
        if (column && column_list_position(layout, column) >= 0)
            return error_usage(walk->error, "two columns are called %s; rename one", column->name);
        layout->columns[layout->count] = column;
    }
    walk->pattern_field = column_list_position(layout, column_find("pattern"));
    walk->status_field = column_list_position(layout, column_find("status"));
    if (walk->pattern_field < 0)
        return error_usage(walk->error, "the header has no column called pattern");
    if (has_column(layout, "elapsed_s") != (walk->document->kind == FILE_OF_INTERVALS))
        return error_usage(walk->error, "results and intervals cannot share a file");
    return 0;
}

static const char *field_at(const struct csv_record *record, int position)
{
    return position >= 0 && position < record->field_count ? record->fields[position] : "";
}

/* Excel may leave out empty cells at the end of a row. Anything else has lost or gained a cell. */
static int check_width(const struct record_walk *walk, bool has_line_end)
{
    const struct csv_record *record = &walk->record;
    bool amiss = false;

    for (int position = walk->layout.count; position < record->field_count; position++)
        amiss |= record->fields[position][0] != '\0';
    for (int position = record->field_count; position < walk->layout.count; position++) {
        const struct column *column = walk->layout.columns[position];
        amiss |= !has_line_end || (column && column->group <= GROUP_WORK);
    }
    if (!amiss)
        return 0;
    return error_usage(walk->error, "the row has %d fields but the header has %d; %s",
                       record->field_count, walk->layout.count,
                       record->field_count < walk->layout.count
                           ? "it was cut short, so mend or remove it"
                           : "put quotes round a value that holds the separator");
}

static int finish_record(struct record_walk *walk, bool has_line_end)
{
    struct csv_record *record = &walk->record;
    int status = text_buffer_check(&walk->fields, walk->error);

    if (status < 0)
        return status;
    record->is_header = walk->layout.count == 0;
    for (int position = 0; position < record->field_count; position++)
        record->fields[position] = walk->fields.bytes + walk->offsets[position];

    /* In another header, some heading stands where rows have their pattern. */
    const char *pattern = field_at(record, walk->pattern_field);
    const struct column *heading = column_of_heading(pattern, strlen(pattern));
    record->is_header |= heading != NULL;
    record->is_row = !record->is_header && (*pattern || *field_at(record, walk->status_field));
    if (record->is_header)
        return take_header(walk);
    bool begins_as_a_row = isdigit((unsigned char)*field_at(record, 0)) && !has_line_end;
    return record->is_row || begins_as_a_row ? check_width(walk, has_line_end) : 0;
}

/* Gives the parser one line, in pieces, so that an endless field is noticed early. */
static int parse_line(struct record_walk *walk, struct csv_parser *parser, const char *line,
                      size_t length, bool is_last)
{
    bool parsed = true;

    for (size_t done = 0; parsed && walk->status == 0 && done < length;) {
        size_t piece = (size_t)smaller((int64_t)(length - done), LONGEST_FIELD_BYTES);
        parsed = csv_parse(parser, line + done, piece, on_field, on_record, walk) == piece;
        done += piece;
        if (csv_get_buffer_size(parser) > 2 * LONGEST_FIELD_BYTES)
            return refuse_long_field(walk->error);
    }
    if (parsed && is_last)
        parsed = csv_fini(parser, on_field, on_record, walk) == 0;
    if (parsed || walk->status < 0)
        return walk->status;
    if (csv_error(parser) == CSV_ENOMEM)
        return error_no_memory(walk->error, "a field");
    return error_usage(walk->error,
                       "field %d has a stray or unclosed quote; a quote in a value "
                       "is doubled, and the value put in quotes",
                       walk->record.field_count + 1);
}

static int walk_lines(struct record_walk *walk, struct csv_parser *parser, csv_visitor visit,
                      void *context)
{
    const struct text_buffer *text = &walk->document->text;
    struct csv_record *record = &walk->record;
    size_t offset = walk->document->header_offset;
    bool within_record = false;

    for (int line = walk->document->header_line; offset < text->length; line++) {
        const char *start = text->bytes + offset;
        size_t length = strcspn(start, "\r\n");
        size_t end_bytes = start[length] ? strlen(line_end_at(start + length)) : 0;

        if (!within_record)
            record->line = line;
        record->end_offset = offset + length;
        offset += length + end_bytes;
        if (end_bytes == 0 && offset < text->length)
            return error_usage(walk->error, "it holds a NUL byte, so the file is damaged");

        int status = parse_line(walk, parser, start, length + end_bytes, offset == text->length);
        within_record = !walk->record_ended && (within_record || strspn(start, " \t") < length);
        if (status == 0 && walk->record_ended) {
            status = finish_record(walk, end_bytes > 0);
            if (status == 0)
                status = visit(context, record, walk->error);
            walk->record_ended = false;
            record->field_count = 0;
            text_buffer_cut(&walk->fields, 0);
        }
        if (status < 0)
            return status;
    }
    return 0;
}

int csv_document_walk(const struct csv_document *document, csv_visitor visit, void *context,
                      struct error *error)
{
    struct record_walk walk = {.document = document, .error = error, .pattern_field = -1};
    struct csv_parser parser;

    walk.record.layout = &walk.layout;
    if (csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL) != 0)
        return error_no_memory(error, "the CSV parser");
    csv_set_delim(&parser, (unsigned char)document->style.separator);

    int status = walk_lines(&walk, &parser, visit, context);
    if (status < 0)
        error_add_context(error, "%s, line %d", document->name, walk.record.line);
    csv_free(&parser);
    text_buffer_free(&walk.fields);
    return status;
}

/* Learns the file's conventions before any value is read, as the proof may come in its last row. */
static int survey_record(void *context, struct csv_record *record, struct error *error)
{
    struct csv_document *document = context;
    int count = (int)smaller(record->field_count, record->layout->count);

    if (record->is_header)
        document->layout = *record->layout;
    if (record->is_row && ++document->row_count > MOST_ROWS)
        return error_usage(error, "there are more than %d rows; split the file", MOST_ROWS);
    for (int position = 0; record->is_row && position < count; position++) {
        const struct column *column = record->layout->columns[position];
        const char *field = record->fields[position];

        if (!column || !*field)
            continue;
        if (column->source == SOURCE_FORMAT_VERSION && strtod(field, NULL) > RESULTS_FORMAT_VERSION)
            return error_usage(error, "format_version %.20s needs a newer iobench", field);
        if (column->type == COLUMN_TIME)
            conventions_learn_time(&document->conventions, field);
        else if (column_is_numeric(column))
            conventions_learn_number(&document->conventions, field, column->type != COLUMN_DECIMAL);
    }
    return 0;
}

static int decode_to_header(struct csv_document *document, const char *name, const char *bytes,
                            size_t length, struct error *error)
{
    *document = (struct csv_document){.name = name};
    int status = encoding_decode(bytes, length, &document->text, &document->encoding, error);
    return status < 0 ? status : find_header(document, error);
}

static int refuse_large_file(const char *name, struct error *error)
{
    return error_usage(error, "\"%s\" is larger than the limit of %s; split it", name,
                       size_text(LARGEST_FILE_BYTES).text);
}

int csv_document_parse(struct csv_document *document, const char *name, const char *bytes,
                       size_t length, struct error *error)
{
    *document = (struct csv_document){.name = name};
    if (length > LARGEST_FILE_BYTES)
        return refuse_large_file(name, error);

    int status = decode_to_header(document, name, bytes, length, error);
    if (status == 0)
        status = csv_document_walk(document, survey_record, document, error);

    const struct conventions *shown = &document->conventions;
    bool comma = shown->decimal_comma != shown->decimal_point ? shown->decimal_comma
                                                              : document->style.separator == ';';
    document->style.decimal_mark = comma ? ',' : '.';
    document->style.byte_order_mark = document->encoding.had_mark || document->encoding.converted;
    return status;
}

/* Reads on until the buffer holds `wanted` bytes or the file ends. */
static int read_up_to(int fd, const char *name, size_t wanted, struct text_buffer *bytes,
                      struct error *error)
{
    while (bytes->length < wanted) {
        char *room = text_buffer_reserve(bytes, HEAD_BYTES);
        if (!room)
            return error_no_memory(error, "a file of results");
        ssize_t count = read(fd, room, HEAD_BYTES);
        if (count == 0)
            break;
        if (count > 0)
            text_buffer_advance(bytes, (size_t)count);
        else if (errno != EINTR)
            return error_io(error, errno, "read", name, (int64_t)bytes->length);
    }
    return 0;
}

int csv_document_load(struct csv_document *document, const char *name, int fd, struct error *error)
{
    struct text_buffer bytes = {0};
    struct stat file;

    *document = (struct csv_document){.name = name};
    int status = read_up_to(fd, name, HEAD_BYTES, &bytes, error);

    /* A large file that is not ours is refused on its first bytes. */
    if (status == 0 && bytes.length >= HEAD_BYTES) {
        status = decode_to_header(document, name, bytes.bytes, bytes.length, error);
        csv_document_free(document);
        if (status == 0 && fstat(fd, &file) == 0 && file.st_size > LARGEST_FILE_BYTES)
            status = refuse_large_file(name, error);
        if (status == 0)
            status = read_up_to(fd, name, LARGEST_FILE_BYTES + 1, &bytes, error);
    }
    if (status == 0)
        status = csv_document_parse(document, name, text_buffer_text(&bytes), bytes.length, error);
    text_buffer_free(&bytes);
    return status;
}

void csv_document_free(struct csv_document *document)
{
    text_buffer_free(&document->text);
}
