#include "reports/analysis/verdicts.h"

#include <stdlib.h>
#include <string.h>

#include "reports/analysis/variation.h"

static int compare_drives(const void *left_pointer, const void *right_pointer)
{
    const struct row *left = ((const struct drive_verdicts *)left_pointer)->rows[0];
    const struct row *right = ((const struct drive_verdicts *)right_pointer)->rows[0];

    return (left > right) - (left < right);
}

struct verdicts verdicts_gather(const struct row_set *set, struct arena *arena)
{
    struct column_list drive = {0}, statement;
    struct keyed *keys = arena_array(arena, (size_t)set->count, sizeof *keys);
    int count = 0, kept = 0;

    column_list_add_names(&drive, "run_id host target");
    statement = drive;
    column_list_add_names(&statement, "check verdict reason advice");
    for (int index = 0; keys && index < set->count; index++) {
        const struct row *row = &set->rows[index];
        if (*row_text(row, "verdict") || *row_text(row, "advice") ||
            row_is(row, "phase", PHASE_VERDICT))
            keys[count++] = (struct keyed){row_key(row, &statement), index};
    }
    const struct row **rows = arena_array(arena, (size_t)count, sizeof(const struct row *));
    struct verdicts verdicts = {arena_array(arena, (size_t)count, sizeof *verdicts.drives), 0};
    if (!keys || !rows || !verdicts.drives)
        return verdicts;

    /* Every repeat of a case carries the same statement. */
    keyed_sort(keys, count);
    for (int start = 0, end; start < count; start = end) {
        int position = keys[start].position;
        end = keyed_run_end(keys, count, start);
        keys[kept++] = (struct keyed){row_key(&set->rows[position], &drive), position};
    }
    keyed_sort(keys, kept);
    for (int index = 0; index < kept; index++) {
        rows[index] = &set->rows[keys[index].position];
        if (index == 0 || keys[index].key != keys[index - 1].key)
            verdicts.drives[verdicts.count++].rows = &rows[index];
        verdicts.drives[verdicts.count - 1].count++;
    }
    qsort(verdicts.drives, (size_t)verdicts.count, sizeof *verdicts.drives, compare_drives);
    return verdicts;
}

const char *verdicts_heading(const struct drive_verdicts *drive, struct arena *arena)
{
    struct column_list naming = {0};

    column_list_add_names(&naming, "label host target model serial profile");
    return variation_describe(&naming, drive->rows[drive->count - 1], arena);
}

static void write_advice_lines(struct text_buffer *out, const char *advice, struct arena *arena)
{
    for (; *advice; advice += strspn(advice, "\r\n")) {
        int length = (int)strcspn(advice, "\r\n");
        text_buffer_add(out, "  advice   ");
        text_buffer_add_printable(out, arena_format(arena, "%.*s", length, advice));
        text_buffer_add(out, "\n");
        advice += length;
    }
}

void verdicts_write_text(struct text_buffer *out, struct verdicts verdicts, struct arena *arena)
{
    for (const struct drive_verdicts *drive = verdicts.drives;
         drive < verdicts.drives + verdicts.count; drive++) {
        text_buffer_add(out, out->length > 0 ? "\n" : "");
        text_buffer_add_printable(out, verdicts_heading(drive, arena));
        text_buffer_add(out, "\n");
        for (int index = 0; index < drive->count; index++) {
            const struct row *row = drive->rows[index];
            const char *verdict = row_text(row, "verdict");
            if (!*verdict || (strcmp(verdict, "PASS") == 0 && !row_is(row, "phase", PHASE_VERDICT)))
                continue;
            text_buffer_add_printable(
                out, arena_format(arena, "  %-8s %s", verdict, row_text(row, "check")));
            text_buffer_add(out, "\n");
        }
        for (int index = 0; index < drive->count; index++)
            write_advice_lines(out, row_text(drive->rows[index], "advice"), arena);
    }
}
