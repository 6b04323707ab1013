#include "reports/table/rows.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/text.h"

const char *row_text(const struct row *row, const char *name)
{
    const struct column *column = column_find(name);

    assert(column);
    return row_cell(row, column);
}

double row_number(const struct row *row, const char *name)
{
    const char *cell = row_text(row, name);

    return *cell ? strtod(cell, NULL) : NAN;
}

bool row_is(const struct row *row, const char *name, const char *text)
{
    return strcmp(row_text(row, name), text) == 0;
}

const struct traits *row_traits(const struct row *row)
{
    static const struct table_layout general_table = {
        .title = "Other patterns",
        .rate_column = "ops_per_s",
        .rate_unit = "ops/s",
        .figures = {{"mib_per_s", "MiB/s", FIGURE_PLAIN, false},
                    {"seconds", "time", FIGURE_SECONDS, false},
                    {"lat_p50_us", "p50", FIGURE_MICROSECONDS, true},
                    {"lat_p99_us", "p99", FIGURE_MICROSECONDS, false}},
    };
    static const struct traits unknown = {.name = "", .summary = "", .table = &general_table};
    const char *name = row_text(row, "pattern");

    for (int index = 0; traits_at(index); index++)
        if (strcmp(traits_at(index)->name, name) == 0)
            return traits_at(index);
    return &unknown;
}

unsigned row_warnings(const struct row *row)
{
    unsigned warnings = 0;

    for (const char *code = row_text(row, "warnings"); *code; code += strspn(code, " ")) {
        size_t length = strcspn(code, " ");
        for (int warning = 0; warning < WARNING_COUNT; warning++) {
            const char *known = warning_texts[warning].code;
            if (strlen(known) == length && strncmp(code, known, length) == 0)
                warnings |= WARNING_BIT(warning);
        }
        code += length;
    }
    return warnings;
}

/* A path or a label may hold any bytes, but CSV and JSON are UTF-8. */
static const char *copy_as_utf8(struct arena *arena, const char *text)
{
    const char *rest = text;

    while (text_character_bytes(rest) > 0)
        rest += text_character_bytes(rest);
    if (!*rest)
        return arena_text(arena, text);

    size_t size = strlen(text) * strlen("\\xNN") + 1;
    char *copy = arena_array(arena, size, 1);
    if (copy)
        text_printable(copy, size, text);
    return copy;
}

int row_from_result(struct row *row, const struct result *result, struct arena *arena,
                    struct error *error)
{
    row->cell_count = column_count();
    row->cells = arena_array(arena, (size_t)row->cell_count, sizeof *row->cells);
    for (int index = 0; row->cells && index < row->cell_count; index++) {
        struct cell_buffer buffer;
        row->cells[index] = copy_as_utf8(arena, column_cell(column_at(index), result, &buffer));
    }
    return !row->cells || arena->failed ? error_no_memory(error, "a row of results") : 0;
}

int row_from_interval(struct row *row, const struct interval *interval, struct arena *arena,
                      struct error *error)
{
    struct result result = *interval->result;

    result.figures.seconds = interval->seconds;
    result.figures.ops = interval->ops;
    result.figures.bytes = interval->bytes;
    result.figures.ops_per_s = interval->ops_per_s;
    result.figures.mib_per_s = interval->mib_per_s;
    result.figures.lat_mean_us = interval->lat_mean_us;
    result.figures.wal_syncs = interval->wal_syncs;

    int status = row_from_result(row, &result, arena, error);
    if (status < 0)
        return status;
    row->cells[column_find("elapsed_s")->index] =
        arena_text(arena, number_cell(interval->elapsed_s).text);
    return arena->failed ? error_no_memory(error, "a row of results") : 0;
}

int row_set_add(struct row_set *set, struct row row, struct error *error)
{
    if (set->count == MOST_ROWS)
        return error_usage(error, "there are more than %d rows; split the input", MOST_ROWS);
    if (set->count == set->capacity) {
        int capacity = 2 * set->capacity + 64;
        struct row *rows = reallocarray(set->rows, (size_t)capacity, sizeof *rows);
        if (!rows)
            return error_no_memory(error, "the rows of results");
        set->rows = rows;
        set->capacity = capacity;
    }
    set->rows[set->count++] = row;
    return 0;
}

void row_set_free(struct row_set *set)
{
    arena_free(&set->arena);
    free(set->rows);
    *set = (struct row_set){0};
}

int column_list_position(const struct column_list *list, const struct column *column)
{
    for (int position = 0; position < list->count; position++)
        if (list->columns[position] == column)
            return position;
    return -1;
}

void column_list_add(struct column_list *list, const struct column *column)
{
    assert(column && list->count < (int)COUNT_OF(list->columns));
    if (column_list_position(list, column) < 0)
        list->columns[list->count++] = column;
}

void column_list_add_names(struct column_list *list, const char *names)
{
    for (; *names; names += strspn(names, " ")) {
        struct short_text name;
        int length = (int)strcspn(names, " ");
        text_format(name.text, sizeof name.text, "%.*s", length, names);
        column_list_add(list, column_find(name.text));
        names += length;
    }
}

void column_list_add_settings(struct column_list *list)
{
    for (int index = 0; index < column_count(); index++)
        if (column_at(index)->source == SOURCE_OPTION)
            column_list_add(list, column_at(index));
}

void column_list_add_all(struct column_list *list, const struct column_list *others)
{
    for (int position = 0; position < others->count; position++)
        column_list_add(list, others->columns[position]);
}

void column_list_remove(struct column_list *list, const struct column *column)
{
    int kept = 0;

    for (int position = 0; position < list->count; position++)
        if (list->columns[position] != column)
            list->columns[kept++] = list->columns[position];
    list->count = kept;
}

void column_list_of_file(struct column_list *list, enum file_kind kind)
{
    list->count = 0;
    for (int index = 0; index < column_count(); index++) {
        const struct column *column = column_at(index);
        if (kind == FILE_OF_RESULTS ? column->group != GROUP_INTERVAL
                                    : column->group == GROUP_IDENTITY)
            column_list_add(list, column);
    }
    if (kind == FILE_OF_INTERVALS) {
        column_list_add_settings(list);
        column_list_add_names(list, "repeat device serial check elapsed_s seconds ops bytes "
                                    "ops_per_s mib_per_s lat_mean_us wal_syncs");
    }
}

uint64_t row_key_part(const struct row *row, const struct column *column)
{
    const char *cell = row_cell(row, column);

    return *cell ? XXH3_64bits_withSeed(cell, strlen(cell), (uint64_t)column->index) : 0;
}

uint64_t row_key(const struct row *row, const struct column_list *list)
{
    uint64_t key = 0;

    for (int position = 0; position < list->count; position++)
        key += row_key_part(row, list->columns[position]);
    return key;
}

static int compare_keyed(const void *left_pointer, const void *right_pointer)
{
    const struct keyed *left = left_pointer;
    const struct keyed *right = right_pointer;

    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return left->position - right->position;
}

void keyed_sort(struct keyed *items, int count)
{
    qsort(items, (size_t)count, sizeof *items, compare_keyed);
}

int keyed_run_end(const struct keyed *items, int count, int start)
{
    int end = start + 1;

    while (end < count && items[end].key == items[start].key)
        end++;
    return end;
}
