#include "reports/csv/csv_reader.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reports/csv/csv_document.h"
#include "reports/csv/output_file.h"
#include "src/base/text.h"

struct csv_reader {
    const struct csv_document *document;
    struct report_input *input;
    struct row_set *set;
    const struct column *columns[MOST_FILE_COLUMNS]; /* of each field; NULL if it has no heading */
    /* Most cells repeat the one above, which then needs neither reading nor memory. */
    struct {
        const char *field, *cell;
    } above[MOST_FILE_COLUMNS];
    int line;
    bool remarked_on_time;
};

static void add_remark(struct report_input *input, const char *remark)
{
    if (input->remark_count < MOST_REMARKS)
        input->remarks[input->remark_count++] = arena_text(&input->results.arena, remark);
}

static void remark_on_line(struct csv_reader *reader, const char *value, const char *remark)
{
    char text[512];

    text_format(text, sizeof text, "%.300s, line %d: \"%.40s\" %s", reader->document->name,
                reader->line, value, remark);
    add_remark(reader->input, text);
}

/* The column for a heading that is not ours. Files that share the heading share the column. */
static int find_added_column(struct row_set *set, const char *heading, const struct column **found,
                             struct error *error)
{
    for (int index = 0; index < set->added_count; index++)
        if (strcasecmp(set->added[index]->name, heading) == 0) {
            *found = set->added[index];
            return 0;
        }
    if (column_count() + set->added_count >= MOST_FILE_COLUMNS)
        return error_usage(error, "there are more than %d columns", MOST_FILE_COLUMNS);

    struct column *column = arena_array(&set->arena, 1, sizeof *column);
    const char *name = arena_text(&set->arena, heading);
    if (!column || !*name)
        return error_no_memory(error, "a column");
    *column = (struct column){
        .name = name, .type = COLUMN_TEXT, .index = column_count() + set->added_count};
    *found = set->added[set->added_count++] = column;
    return 0;
}

static int read_header(struct csv_reader *reader, struct csv_record *record, struct error *error)
{
    static const char *const needed[] = {"status", "phase"};

    for (size_t index = 0; reader->document->kind == FILE_OF_RESULTS && index < COUNT_OF(needed);
         index++)
        if (column_list_position(record->layout, column_find(needed[index])) < 0)
            return error_usage(error,
                               "the column %s is missing, and without it whole results "
                               "cannot be told from other rows",
                               needed[index]);

    memset(reader->above, 0, sizeof reader->above);
    for (int position = 0; position < record->field_count; position++) {
        const char *heading = text_trim(record->fields[position]);
        const struct column **column = &reader->columns[position];

        *column = record->layout->columns[position];
        if (*column) {
            reader->set->has_column[(*column)->index] = true;
        } else if (*heading) {
            int status = find_added_column(reader->set, heading, column, error);
            if (status < 0)
                return status;
        }
    }
    return 0;
}

static int read_number(const struct csv_reader *reader, const struct column *column,
                       const char *field, struct short_text *cell, struct error *error)
{
    const struct csv_document *document = reader->document;
    char usual_mark = document->style.separator == '\t' ? '\0' : document->style.decimal_mark;
    enum number_reading reading =
        spelling_read_number(field, &document->conventions, usual_mark, cell);

    if (reading == READING_AMBIGUOUS)
        return error_usage(
            error,
            "%s is \"%s\", which may have decimals or thousands, and the rest of "
            "the file does not settle it; save it without thousands separators and with one "
            "decimal mark",
            column->name, field);
    if (reading == READING_INVALID)
        return error_usage(
            error,
            "%s is \"%.40s\", which is not a bare number of 0 or more; mend or empty the cell",
            column->name, field);
    if (column->type != COLUMN_DECIMAL && strchr(cell->text, '.'))
        return error_usage(error, "%s is \"%.40s\", which is not a whole number", column->name,
                           field);
    return 0;
}

/* The words that the column allows, or NULL for any. */
static const char *const *words_of(const struct column *column)
{
    static const char *const statuses[] = {"ok", "interrupted", "failed", NULL};
    static const char *const switches[] = {"off", "on", NULL};
    static const char *const flags[] = {"0", "1", NULL};

    if (column->type == COLUMN_FLAG)
        return flags;
    if (column->source == SOURCE_OPTION)
        return options[column->option].type == TYPE_SWITCH ? switches
                                                           : options[column->option].choices;
    return column->source == SOURCE_STATUS ? statuses : NULL;
}

static int read_word(const struct csv_reader *reader, const struct column *column, char *field,
                     const char **cell, struct error *error)
{
    const char *const *words = words_of(column);
    struct short_text number;
    char allowed[256] = "";

    for (char *letter = field; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    *cell = field;
    if (!words)
        return 0;

    bool numeric =
        spelling_read_number(field, &reader->document->conventions, 0, &number) == READING_GOOD;
    const char *word = numeric ? number.text : field;
    int truth = spelling_read_truth(word);
    for (int index = 0; words[index]; index++) {
        if (strcmp(word, words[index]) == 0 ||
            (truth >= 0 && truth == spelling_read_truth(words[index]))) {
            *cell = words[index];
            return 0;
        }
        text_append(allowed, sizeof allowed, "%s%s", index > 0 ? ", " : "", words[index]);
    }
    /* A newer iobench has more words. */
    if (column->source == SOURCE_OPTION)
        return 0;
    return error_usage(error, "%s is \"%.40s\", which is none of %s", column->name, field, allowed);
}

/* No figure depends on the time, so one that cannot be read is kept, with a remark. */
static const char *read_time(struct csv_reader *reader, const char *field, struct short_text *cell)
{
    enum number_reading reading = spelling_read_time(field, &reader->document->conventions, cell);

    if (reading == READING_GOOD)
        return cell->text;
    if (!reader->remarked_on_time)
        remark_on_line(reader, field,
                       reading == READING_AMBIGUOUS
                           ? "may have the day or the month first, so it is kept as it is"
                           : "is no date that iobench knows, so it is kept as it is");
    reader->remarked_on_time = true;
    return field;
}

static int read_field(struct csv_reader *reader, int position, char *field, struct error *error)
{
    const struct column *column = reader->columns[position];
    const char *spelled = arena_text(&reader->set->arena, field);
    const char *cell = field;
    struct short_text value;
    int status = 0;

    if (column->type == COLUMN_TEXT) {
        cell += field[0] == '\'' && text_needs_apostrophe(field);
    } else if (!*(field = text_trim(field))) {
        cell = "";
    } else if (column->type == COLUMN_TIME) {
        cell = read_time(reader, field, &value);
    } else if (column->type == COLUMN_WORD || column->type == COLUMN_FLAG) {
        status = read_word(reader, column, field, &cell, error);
    } else {
        status = read_number(reader, column, field, &value, error);
        cell = value.text;
    }
    if (status < 0)
        return status;
    reader->above[position].field = spelled;
    reader->above[position].cell =
        strcmp(cell, spelled) == 0 ? spelled : arena_text(&reader->set->arena, cell);
    return 0;
}

static int check_row(const struct row *row, struct error *error)
{
    static const char *const needed[] = {"pattern", "status", "phase"};

    if (row_is(row, "phase", PHASE_VERDICT))
        return 0;
    for (size_t index = 0; index < COUNT_OF(needed); index++)
        if (!*row_text(row, needed[index]))
            return error_usage(error, "the row has no %s; fill it in or remove the row",
                               needed[index]);
    return 0;
}

static int read_row(struct csv_reader *reader, struct csv_record *record, struct error *error)
{
    struct row row = {.cell_count = column_count() + reader->set->added_count};
    int count = (int)smaller(record->field_count, record->layout->count);

    row.cells = arena_array(&reader->set->arena, (size_t)row.cell_count, sizeof *row.cells);
    for (int position = 0; row.cells && position < count; position++) {
        char *field = record->fields[position];
        const char *above = reader->above[position].field;

        if (!*field || !reader->columns[position])
            continue;
        int status =
            above && strcmp(field, above) == 0 ? 0 : read_field(reader, position, field, error);
        if (status < 0)
            return status;
        row.cells[reader->columns[position]->index] = reader->above[position].cell;
    }
    if (!row.cells || reader->set->arena.failed)
        return error_no_memory(error, "the rows of results");
    /* An interval stands for a whole measurement, however its case ended later. */
    if (reader->document->kind == FILE_OF_INTERVALS) {
        row.cells[column_find("status")->index] = "ok";
        row.cells[column_find("phase")->index] = "total";
    }
    int status = check_row(&row, error);
    return status < 0 ? status : row_set_add(reader->set, row, error);
}

static int read_record(void *context, struct csv_record *record, struct error *error)
{
    struct csv_reader *reader = context;

    reader->line = record->line;
    if (record->is_header)
        return read_header(reader, record, error);
    if (record->is_row)
        return read_row(reader, record, error);
    for (int position = 0; position < record->field_count; position++)
        if (*text_trim(record->fields[position])) {
            remark_on_line(reader, record->fields[position],
                           "begins a row with no pattern or status, which is left out");
            break;
        }
    return 0;
}

static int read_document(struct report_input *input, const struct csv_document *document,
                         struct error *error)
{
    struct csv_reader reader = {
        .document = document,
        .input = input,
        .set = document->kind == FILE_OF_RESULTS ? &input->results : &input->intervals,
    };

    return csv_document_walk(document, read_record, &reader, error);
}

int csv_read_bytes(struct report_input *input, const char *name, const char *bytes, size_t length,
                   struct error *error)
{
    struct csv_document document;
    int status = csv_document_parse(&document, name, bytes, length, error);

    if (status == 0)
        status = read_document(input, &document, error);
    csv_document_free(&document);
    return status;
}

int csv_read_file(struct report_input *input, const char *path, struct error *error)
{
    struct csv_document document = {0};
    struct stat file;

    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode))
        return error_usage(error, "\"%s\" is a %s; name a CSV file that --csv wrote", path,
                           S_ISDIR(file.st_mode) ? "folder" : "device");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(error, ERROR_USAGE, errno, "open", path, NO_OFFSET);

    /* A run may be adding a row just now. */
    int status = output_file_lock(fd, LOCK_SH, path, error);
    if (status == 0)
        status = csv_document_load(&document, path, fd, error);
    close(fd);
    if (status == 0)
        status = read_document(input, &document, error);
    csv_document_free(&document);
    return status;
}

/* Returns how many rows it dropped, or -errno. */
static int drop_copies(struct row_set *set, struct error *error)
{
    struct keyed *keys = calloc((size_t)set->count + 1, sizeof *keys);
    struct column_list identity = {0};
    int kept = 0;

    if (!keys)
        return error_no_memory(error, "the rows of results");
    column_list_add_names(&identity,
                          "run_id host label target serial phase repeat status check verdict "
                          "reason elapsed_s seconds mib_per_s ops_per_s lat_p99_us");
    column_list_add_settings(&identity);
    for (int index = 0; index < set->count; index++)
        keys[index] = (struct keyed){row_key(&set->rows[index], &identity), index};
    keyed_sort(keys, set->count);
    for (int index = 1; index < set->count; index++) {
        struct row *row = &set->rows[keys[index].position];
        if (keys[index].key == keys[index - 1].key && *row_text(row, "run_id"))
            row->cells = NULL;
    }
    free(keys);

    for (int index = 0; index < set->count; index++)
        if (set->rows[index].cells)
            set->rows[kept++] = set->rows[index];
    int dropped = set->count - kept;
    set->count = kept;
    return dropped;
}

int report_input_drop_copies(struct report_input *input, struct error *error)
{
    int results = drop_copies(&input->results, error);
    int intervals = results < 0 ? results : drop_copies(&input->intervals, error);
    char remark[128];

    if (intervals < 0)
        return intervals;
    text_format(remark, sizeof remark, "rows that are copies of others are left out: %d",
                results + intervals);
    if (results + intervals > 0)
        add_remark(input, remark);
    return 0;
}

void report_input_free(struct report_input *input)
{
    row_set_free(&input->results);
    row_set_free(&input->intervals);
    input->remark_count = 0;
}
