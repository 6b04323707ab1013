#include "reports/analysis/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void column_list_add_place(struct column_list *list)
{
    column_list_add_names(list, "label host target check serial model firmware kernel filesystem "
                                "mount_options write_cache scheduler read_ahead_kib");
}

void column_list_add_case(struct column_list *list)
{
    column_list_add_settings(list);
    column_list_remove(list, column_find("seed"));
    column_list_remove(list, column_find("warmup"));
}

/* `qualify` also writes rows for what it did not run. */
static bool is_measurement(const struct row *row)
{
    if (row_is(row, "phase", PHASE_VERDICT))
        return false;
    return !row_is(row, "status", "ok") || *row_text(row, "seconds") ||
           *row_text(row, "mib_per_s") || *row_text(row, "ops_per_s");
}

bool row_is_result(const struct row *row)
{
    return row_is(row, "status", "ok") && row_is(row, "phase", "total") && is_measurement(row);
}

struct sample_summary case_figure(const struct summary *summary,
                                  const struct case_summary *summarised, const char *name)
{
    for (int index = 0; index < summarised->count; index++)
        summary->scratch[index] = row_number(summarised->rows[index], name);
    return statistics_summarise(summary->scratch, summarised->count);
}

/* Gathers those of the rows that are of the same phase as the first. */
static struct case_summary *gather_phase(struct summary *summary, const struct row_set *set,
                                         struct keyed *members, int count)
{
    const struct row *first = &set->rows[members[0].position];
    const char *phase = row_text(first, "phase");
    struct case_summary *gathered = arena_array(&summary->arena, 1, sizeof *gathered);
    const struct row **rows =
        arena_array(&summary->arena, (size_t)count, sizeof(const struct row *));

    if (!gathered || !rows)
        return NULL;
    *gathered = (struct case_summary){.first = first, .rows = rows, .traits = row_traits(first)};
    for (int index = 0; index < count; index++) {
        if (members[index].position < 0 ||
            !row_is(&set->rows[members[index].position], "phase", phase))
            continue;
        const struct row *row = &set->rows[members[index].position];
        members[index].position = -1;
        if (row_is(row, "status", "ok")) {
            rows[gathered->count++] = row;
            gathered->warnings |= row_warnings(row);
            gathered->capped |= row_is(row, "capped", "1");
        }
        gathered->failed += row_is(row, "status", "failed");
        gathered->interrupted += row_is(row, "status", "interrupted");
    }
    gathered->rate = case_figure(summary, gathered, gathered->traits->table->rate_column);
    return gathered;
}

#define MOST_SUMMARISED_PHASES 16

static int add_case(struct summary *summary, const struct row_set *set, struct keyed *members,
                    int count, struct error *error)
{
    struct case_summary *total = NULL, *phases = NULL, **end = &phases;
    int phase_count = 0;

    for (int index = 0; index < count; index++) {
        if (members[index].position < 0)
            continue;
        if (++phase_count > MOST_SUMMARISED_PHASES)
            return error_usage(
                error, "a case has more than %d different phases; is the phase column damaged?",
                MOST_SUMMARISED_PHASES);
        struct case_summary *gathered = gather_phase(summary, set, members + index, count - index);
        if (!gathered)
            return error_no_memory(error, "the summary");
        if (row_is(gathered->first, "phase", "total")) {
            total = gathered;
        } else {
            *end = gathered;
            end = &gathered->next_phase;
        }
    }
    if (total) {
        total->next_phase = total->count > 0 ? phases : NULL;
        summary->all.cases[summary->all.count++] = total;
    }
    return 0;
}

static int compare_first_rows(const void *left_pointer, const void *right_pointer)
{
    const struct row *left = (*(struct case_summary *const *)left_pointer)->first;
    const struct row *right = (*(struct case_summary *const *)right_pointer)->first;

    return (left > right) - (left < right);
}

int summary_build(struct summary *summary, const struct row_set *set, struct error *error)
{
    struct column_list identity = {0};
    size_t room = (size_t)set->count;
    int count = 0;

    *summary = (struct summary){0};
    struct keyed *keys = arena_array(&summary->arena, room, sizeof *keys);
    summary->scratch = arena_array(&summary->arena, room, sizeof *summary->scratch);
    summary->all.cases = arena_array(&summary->arena, room, sizeof(struct case_summary *));
    if (!keys || !summary->scratch || !summary->all.cases)
        return error_no_memory(error, "the summary");

    column_list_add_place(&identity);
    column_list_add_case(&identity);
    for (int index = 0; index < set->count; index++)
        if (is_measurement(&set->rows[index]))
            keys[count++] = (struct keyed){row_key(&set->rows[index], &identity), index};
    keyed_sort(keys, count);
    for (int start = 0, end; start < count; start = end) {
        end = keyed_run_end(keys, count, start);
        int status = add_case(summary, set, keys + start, end - start, error);
        if (status < 0)
            return status;
    }
    qsort(summary->all.cases, (size_t)summary->all.count, sizeof(struct case_summary *),
          compare_first_rows);
    identity.count = 0;
    column_list_add_names(&identity, "pattern");
    summary->patterns = summary_group_by(summary, summary->all, &identity);
    return 0;
}

void summary_free(struct summary *summary)
{
    arena_free(&summary->arena);
}

int summary_check(const struct summary *summary, struct error *error)
{
    return summary->arena.failed ? error_no_memory(error, "the summary") : 0;
}

struct case_selection selection_copy(struct case_selection selection, struct arena *arena)
{
    struct case_selection copy = {
        arena_array(arena, (size_t)selection.count, sizeof(struct case_summary *)), 0};

    for (; copy.cases && copy.count < selection.count; copy.count++)
        copy.cases[copy.count] = selection.cases[copy.count];
    return copy;
}

void selection_keep_measured(struct case_selection *selection)
{
    int kept = 0;

    for (int index = 0; index < selection->count; index++)
        if (selection->cases[index]->rate.median > 0)
            selection->cases[kept++] = selection->cases[index];
    selection->count = kept;
}

static int compare_groups(const void *left, const void *right)
{
    return compare_first_rows(((const struct case_selection *)left)->cases,
                              ((const struct case_selection *)right)->cases);
}

struct case_groups summary_group(struct summary *summary, struct case_selection selection,
                                 uint64_t (*key_of)(const struct row *row, const void *context),
                                 const void *context)
{
    size_t room = (size_t)selection.count;
    struct keyed *keys = arena_array(&summary->arena, room, sizeof *keys);
    struct case_summary **sorted =
        arena_array(&summary->arena, room, sizeof(struct case_summary *));
    struct case_groups result = {arena_array(&summary->arena, room, sizeof *result.groups), 0};

    if (!keys || !sorted || !result.groups)
        return result;
    for (int index = 0; index < selection.count; index++)
        keys[index] = (struct keyed){key_of(selection.cases[index]->first, context), index};
    keyed_sort(keys, selection.count);
    for (int index = 0; index < selection.count; index++) {
        sorted[index] = selection.cases[keys[index].position];
        if (index == 0 || keys[index].key != keys[index - 1].key)
            result.groups[result.count++].cases = &sorted[index];
        result.groups[result.count - 1].count++;
    }
    qsort(result.groups, (size_t)result.count, sizeof *result.groups, compare_groups);
    return result;
}

static uint64_t key_in_columns(const struct row *row, const void *list)
{
    return row_key(row, list);
}

struct case_groups summary_group_by(struct summary *summary, struct case_selection selection,
                                    const struct column_list *list)
{
    return summary_group(summary, selection, key_in_columns, list);
}
