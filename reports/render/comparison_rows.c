/* A comparison as rows for programs. */
#include "reports/render/comparison_table.h"

static const char *const figure_names[] = {
    "base_runs",
    "new_runs",
    "base_rate",
    "new_rate",
    "rate_change_pct",
    "rate_change_low_pct",
    "rate_change_high_pct",
    "p99_change_pct",
    "p99_change_low_pct",
    "p99_change_high_pct",
};

static void set_figures(struct row_draft *draft, const struct row_set *set,
                        const struct case_pair *pair)
{
    const struct case_summary *base = pair->cases[SIDE_BASE], *newer = pair->cases[SIDE_NEW];
    const double figures[COUNT_OF(figure_names)] = {
        base->count,
        newer->count,
        base->rate.median,
        newer->rate.median,
        ratio_change_pct(pair->rate.ratio),
        ratio_change_pct(pair->rate.low),
        ratio_change_pct(pair->rate.high),
        ratio_change_pct(pair->p99.ratio),
        ratio_change_pct(pair->p99.low),
        ratio_change_pct(pair->p99.high),
    };

    for (size_t index = 0; index < COUNT_OF(figures); index++)
        row_draft_set(draft, set->added[index], number_cell(figures[index]).text);
    row_draft_set(draft, column_find("verdict"), change_verdict_names[pair->verdict]);
}

int comparison_rows_build(struct derived_rows *rows, const struct comparison *comparison,
                          struct error *error)
{
    const struct summary *newer = &comparison->sides[SIDE_NEW];
    struct row_draft *draft = arena_array(&rows->set.arena, 1, sizeof *draft);
    struct column_list *list = &rows->columns;
    int status = 0;

    if (newer->by)
        *list = newer->place;
    else
        column_list_add_names(list, "host label target serial check");
    for (int position = 0; position < newer->settings.count; position++)
        if (newer->settings.columns[position]->part != PART_ADDED)
            column_list_add(list, newer->settings.columns[position]);
    int copied_count = list->count;
    for (size_t index = 0; index < COUNT_OF(figure_names); index++)
        column_list_add(list, row_set_column(&rows->set, figure_names[index], COLUMN_DECIMAL));
    column_list_add_names(list, "verdict");

    for (int index = 0; status == 0 && index < comparison->pair_count; index++) {
        const struct case_pair *pair = &comparison->pairs[index];
        row_draft_begin(draft);
        for (int position = 0; position < copied_count; position++)
            row_draft_set(draft, list->columns[position],
                          row_cell(pair->cases[SIDE_NEW]->first, list->columns[position]));
        set_figures(draft, &rows->set, pair);
        status = row_set_add(&rows->set, draft, error);
    }
    return status;
}
