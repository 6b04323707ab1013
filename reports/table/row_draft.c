#include "reports/table/row_draft.h"

#include <limits.h>
#include <string.h>

#include "src/base/text.h"

#define TEXT_AT (sizeof(struct row_part) + (MOST_FILE_COLUMNS + MOST_COLUMNS) * sizeof(uint16_t))
_Static_assert(TEXT_AT + LONGEST_PART_BYTES <= UINT16_MAX, "a part must fit its storage");

static struct row_part *part_of(struct row_draft *draft, enum row_part_id id)
{
    return (struct row_part *)draft->storage[id];
}

void row_draft_begin(struct row_draft *draft)
{
    for (enum row_part_id id = 0; id < PART_COUNT; id++) {
        *part_of(draft, id) = (struct row_part){.text_at = TEXT_AT};
        draft->storage[id][TEXT_AT] = '\0';
        draft->text_bytes[id] = 1;
        draft->row.parts[id] = part_of(draft, id);
    }
}

bool row_draft_set(struct row_draft *draft, const struct column *column, const char *cell)
{
    struct row_part *part = part_of(draft, column->part);
    size_t *used = &draft->text_bytes[column->part];
    size_t bytes = *cell ? strlen(cell) + 1 : 0;

    if (*used + bytes > LONGEST_PART_BYTES)
        return false;
    if (bytes == 0 && column->slot >= part->slot_count)
        return true;
    while (part->slot_count <= column->slot)
        part->offsets[part->slot_count++] = 0;
    part->offsets[column->slot] = bytes > 0 ? (uint16_t)*used : 0;
    memcpy(draft->storage[column->part] + TEXT_AT + *used, cell, bytes);
    *used += bytes;
    return true;
}

void row_from_result(struct row_draft *draft, const struct result *result)
{
    row_draft_begin(draft);
    for (int index = 0; index < column_count(); index++) {
        struct cell_buffer buffer;
        char spelled[PATH_MAX * sizeof "xNN"];
        const char *cell = column_cell(column_at(index), result, &buffer);

        /* A path or a label may hold any bytes, but CSV and JSON are UTF-8. */
        if (!text_is_utf8(cell)) {
            text_printable(spelled, sizeof spelled, cell);
            cell = spelled;
        }
        row_draft_set(draft, column_at(index), cell);
    }
}

void row_from_interval(struct row_draft *draft, const struct interval *interval)
{
    struct result result = *interval->result;

    result.figures.seconds = interval->seconds;
    result.figures.ops = interval->ops;
    result.figures.bytes = interval->bytes;
    result.figures.ops_per_s = interval->ops_per_s;
    result.figures.mib_per_s = interval->mib_per_s;
    result.figures.lat_mean_us = interval->lat_mean_us;
    result.figures.wal_syncs = interval->wal_syncs;
    result.figures.lat_p99_us = interval->lat_p99_us;
    result.figures.lat_max_us = interval->lat_max_us;
    result.figures.commits_per_s = interval->commits_per_s;
    result.figures.commit_p99_us = interval->commit_p99_us;

    row_from_result(draft, &result);
    row_draft_set(draft, column_find("elapsed_s"), number_cell(interval->elapsed_s).text);
    if (interval->checkpointer)
        row_draft_set(draft, column_find("checkpointer"), interval->checkpointer);
}
