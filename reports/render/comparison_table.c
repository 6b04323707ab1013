#include "reports/render/comparison_table.h"

#include <math.h>
#include <string.h>

#include "reports/analysis/variation.h"
#include "reports/render/summary_table.h"
#include "src/base/text.h"

#define MOST_DIFFERENCES_OF_A_COLUMN 8

static const char *const side_names[SIDE_COUNT] = {"base", "new"};

static struct arena *arena_of(struct comparison *comparison)
{
    return &comparison->sides[SIDE_BASE].arena;
}

static double change_pct(double ratio)
{
    return 100 * (ratio - 1);
}

static void append_change(char *text, size_t size, const char *before, double ratio)
{
    double change = change_pct(ratio);

    text_append(text, size, "%s%+.*f", before, fabs(change) < 9.95, change);
}

/* Such as "-20% (-23 to -17)". */
static void set_change(struct grid *grid, int row, const struct ratio_estimate *estimate)
{
    char text[128] = "";

    if (isnan(estimate->ratio))
        return;
    append_change(text, sizeof text, "", estimate->ratio);
    text_append(text, sizeof text, "%%");
    if (!isnan(estimate->low)) {
        append_change(text, sizeof text, " (", estimate->low);
        append_change(text, sizeof text, " to ", estimate->high);
        text_append(text, sizeof text, ")");
    }
    grid_set(grid, row, text);
}

static void add_outcomes(struct grid *grid, const struct comparison *comparison)
{
    const struct case_pair *pairs = comparison->pairs;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        grid_add_column(grid, side_names[side], GRID_OPTIONAL_NUMBER);
        for (int index = 0; index < grid->row_count; index++)
            grid_set(grid, index, figure_text(pairs[index].cases[side]->rate.median).text);
    }
    grid_add_column(grid, "rate change", GRID_TEXT);
    for (int index = 0; index < grid->row_count; index++)
        set_change(grid, index, &pairs[index].rate);
    grid_add_column(grid, "p99 change", GRID_TEXT);
    for (int index = 0; index < grid->row_count; index++)
        set_change(grid, index, &pairs[index].p99);

    grid_add_column(grid, "verdict", GRID_TEXT);
    for (int index = 0; index < grid->row_count; index++)
        grid_set(grid, index, change_verdict_names[pairs[index].verdict]);

    grid_add_column(grid, "notes", GRID_NOTE);
    for (int index = 0; index < grid->row_count; index++) {
        const struct case_pair *pair = &pairs[index];
        char note[512] = "";
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (pair->cases[side]->failed > 0)
                text_append(note, sizeof note, "%s%d failed in %s", note[0] ? ", " : "",
                            pair->cases[side]->failed, side_names[side]);
        note_add_warnings(note, sizeof note,
                          pair->cases[SIDE_BASE]->warnings | pair->cases[SIDE_NEW]->warnings);
        grid_set(grid, index, note);
    }
}

/* The pattern, the serial if there are several drives, and what varies among the cases. */
static void find_naming(struct column_list *naming, struct comparison *comparison,
                        struct case_selection selection)
{
    struct column_list varying;

    variation_find(&varying, selection, arena_of(comparison));
    naming->count = 0;
    column_list_add_names(naming, comparison->several_drives ? "pattern serial" : "pattern");
    column_list_add_all(naming, &varying);
}

static void add_case_names(struct grid *grid, struct comparison *comparison,
                           const struct traits *pattern)
{
    struct case_selection paired = {
        arena_array(grid->arena, (size_t)grid->row_count, sizeof(struct case_summary *)), 0};
    struct column_list needed, naming = {0};

    for (int index = 0; paired.cases && index < grid->row_count; index++)
        if (comparison->pairs[index].cases[SIDE_NEW]->traits == pattern)
            paired.cases[paired.count++] = comparison->pairs[index].cases[SIDE_NEW];
    find_naming(&needed, comparison, paired);
    variation_keep_needed(&needed, paired, grid->arena);
    column_list_add_names(&naming, comparison->several_drives ? "pattern serial" : "pattern");
    column_list_add_all(&naming, &needed);

    for (int index = 0; index < grid->row_count; index++) {
        const struct case_summary *newer = comparison->pairs[index].cases[SIDE_NEW];
        if (newer->traits == pattern)
            grid_set(grid, index, variation_describe(&naming, newer->first, grid->arena));
    }
}

static void write_pairs(struct text_buffer *out, struct comparison *comparison, int width)
{
    struct grid grid = {.arena = arena_of(comparison), .row_count = comparison->pair_count};

    if (grid.row_count == 0)
        return;
    grid_add_column(&grid, "case", GRID_WHOLE_TEXT);
    const struct case_groups *patterns = &comparison->sides[SIDE_NEW].patterns;
    for (int index = 0; index < patterns->count; index++)
        add_case_names(&grid, comparison, patterns->groups[index].cases[0]->traits);
    add_outcomes(&grid, comparison);
    grid_write_text(out, &grid, width);
    text_buffer_add(out,
                    "Rates are medians in MiB/s (commit: commits/s). Changes are of means, with a "
                    "95% interval.\n");
}

/* Both sides' cases of the pattern, so that a description shows why one found no partner. */
static struct case_selection both_sides(struct comparison *comparison, const struct traits *pattern)
{
    size_t room = (size_t)comparison->sides[SIDE_BASE].all.count +
                  (size_t)comparison->sides[SIDE_NEW].all.count;
    struct case_selection both = {
        arena_array(arena_of(comparison), room, sizeof(struct case_summary *)), 0};

    for (enum side side = 0; both.cases && side < SIDE_COUNT; side++)
        for (int index = 0; index < comparison->sides[side].all.count; index++)
            if (comparison->sides[side].all.cases[index]->traits == pattern)
                both.cases[both.count++] = comparison->sides[side].all.cases[index];
    return both;
}

static const char *why_unmatched(const struct case_summary *unmatched, int partner)
{
    if (unmatched->count == 0)
        return unmatched->failed > 0 ? "failed" : "interrupted";
    return partner == SEVERAL_PARTNERS ? "one of several candidates" : "only";
}

static void write_unmatched(struct text_buffer *out, struct comparison *comparison)
{
    int count = 0;

    if (comparison_unmatched_count(comparison) == 0)
        return;
    for (int number = 0; number == 0 || traits_at(number - 1); number++) {
        const struct traits *pattern =
            traits_at(number) ? traits_at(number) : row_traits(&(struct row){0});
        struct column_list shown;

        find_naming(&shown, comparison, both_sides(comparison, pattern));
        for (enum side side = 0; side < SIDE_COUNT; side++)
            for (int index = 0; index < comparison->sides[side].all.count; index++) {
                const struct case_summary *candidate = comparison->sides[side].all.cases[index];
                int partner = comparison->partners[side][index];
                if (candidate->traits != pattern || partner >= 0)
                    continue;
                if (count++ == 0)
                    text_buffer_format(out, "%sUnmatched cases\n", out->length > 0 ? "\n" : "");
                text_buffer_format(out, "  %s in %s: ", why_unmatched(candidate, partner),
                                   side_names[side]);
                text_buffer_add_printable(
                    out, variation_describe(&shown, candidate->first, arena_of(comparison)));
                text_buffer_add(out, "\n");
            }
    }
}

static bool describes_drive(const struct column *column)
{
    return column->source == SOURCE_HARDWARE &&
           column->offset < offsetof(struct hardware, filesystem);
}

static void write_difference(struct text_buffer *out, const struct comparison *comparison,
                             const struct case_pair *pair, const struct column *column)
{
    const char *serial = row_text(pair->cases[SIDE_NEW]->first, "serial");

    text_buffer_format(out, "  %s: ", column_title(column));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct short_text buffer;
        text_buffer_add(out, side == SIDE_NEW ? " -> " : "");
        text_buffer_add_printable(out, cell_display(pair->cases[side]->first, column, &buffer));
    }
    if (comparison->several_drives && *serial && describes_drive(column)) {
        text_buffer_add(out, " for serial ");
        text_buffer_add_printable(out, serial);
    }
    text_buffer_add(out, "\n");
}

static void write_differences_in(struct text_buffer *out, const struct comparison *comparison,
                                 const struct column *column, bool *headed)
{
    uint64_t seen[MOST_DIFFERENCES_OF_A_COLUMN + 1];
    bool of_drive = describes_drive(column);
    int seen_count = 0;

    for (int index = 0; index < comparison->pair_count; index++) {
        const struct case_pair *pair = &comparison->pairs[index];
        uint64_t before = row_key_part(pair->cases[SIDE_BASE]->first, column);
        uint64_t after = row_key_part(pair->cases[SIDE_NEW]->first, column);
        int match = 0;

        if (before == after)
            continue;
        seen[seen_count] =
            2 * before + after +
            (of_drive ? row_key_part(pair->cases[SIDE_NEW]->first, column_find("serial")) : 0);
        while (seen[match] != seen[seen_count])
            match++;
        if (match < seen_count)
            continue;
        text_buffer_add(out, *headed ? "" : "\nDifferences between base and new\n");
        *headed = true;
        if (seen_count++ == MOST_DIFFERENCES_OF_A_COLUMN) {
            text_buffer_format(out, "  %s: and more\n", column_title(column));
            return;
        }
        write_difference(out, comparison, pair, column);
    }
}

static void write_differences(struct text_buffer *out, const struct comparison *comparison)
{
    struct column_list watched = {0};
    bool differs[MOST_COLUMNS] = {0};
    bool headed = false;

    for (int index = 0; index < column_count(); index++)
        if (column_at(index)->group == GROUP_HARDWARE)
            column_list_add(&watched, column_at(index));
    column_list_add_circumstances(&watched);
    column_list_add_names(&watched, "iobench_version");
    /* These differ only where one file lacks their column. */
    column_list_add_case(&watched);

    for (int index = 0; index < comparison->pair_count; index++) {
        struct case_summary *const *cases = comparison->pairs[index].cases;
        for (int position = 0; position < watched.count; position++)
            differs[position] |=
                strcmp(row_cell(cases[SIDE_BASE]->first, watched.columns[position]),
                       row_cell(cases[SIDE_NEW]->first, watched.columns[position])) != 0;
    }
    for (int position = 0; position < watched.count; position++)
        if (differs[position])
            write_differences_in(out, comparison, watched.columns[position], &headed);
}

void comparison_write_text(struct text_buffer *out, struct comparison *comparison, int width)
{
    write_pairs(out, comparison, width);
    write_unmatched(out, comparison);
    write_differences(out, comparison);

    text_buffer_format(out, "%sMatched %d, unmatched %d", out->length > 0 ? "\n" : "",
                       comparison->pair_count, comparison_unmatched_count(comparison));
    for (enum change_verdict verdict = 0; verdict < CHANGE_VERDICT_COUNT; verdict++)
        if (comparison->verdict_counts[verdict] > 0)
            text_buffer_format(out, "; %s %d", change_verdict_names[verdict],
                               comparison->verdict_counts[verdict]);
    text_buffer_format(out, ". The threshold is %s%%.\n",
                       number_cell(comparison->threshold_pct).text);
}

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
#define FIGURE_COUNT ((int)COUNT_OF(figure_names))

int comparison_columns(struct comparison *comparison, struct column_list *list, struct error *error)
{
    struct column *figures = arena_array(arena_of(comparison), FIGURE_COUNT, sizeof *figures);

    if (!figures)
        return error_no_memory(error, "the comparison");
    list->count = 0;
    column_list_add_names(list, "host label target serial check");
    column_list_add_case(list);
    for (int index = 0; index < FIGURE_COUNT; index++) {
        figures[index] = (struct column){
            .name = figure_names[index], .type = COLUMN_DECIMAL, .index = column_count() + index};
        column_list_add(list, &figures[index]);
    }
    column_list_add_names(list, "verdict");
    return 0;
}

int comparison_row(struct comparison *comparison, const struct case_pair *pair, struct row *row,
                   struct error *error)
{
    const struct case_summary *base = pair->cases[SIDE_BASE], *newer = pair->cases[SIDE_NEW];
    const double figures[FIGURE_COUNT] = {
        base->count,
        newer->count,
        base->rate.median,
        newer->rate.median,
        change_pct(pair->rate.ratio),
        change_pct(pair->rate.low),
        change_pct(pair->rate.high),
        change_pct(pair->p99.ratio),
        change_pct(pair->p99.low),
        change_pct(pair->p99.high),
    };
    struct arena *arena = arena_of(comparison);

    row->cell_count = column_count() + FIGURE_COUNT;
    row->cells = arena_array(arena, (size_t)row->cell_count, sizeof *row->cells);
    if (!row->cells)
        return error_no_memory(error, "the comparison");
    memcpy(row->cells, newer->first->cells, (size_t)column_count() * sizeof *row->cells);
    row->cells[column_find("verdict")->index] = change_verdict_names[pair->verdict];
    for (int index = 0; index < FIGURE_COUNT; index++)
        row->cells[column_count() + index] = arena_text(arena, number_cell(figures[index]).text);
    return summary_check(&comparison->sides[SIDE_BASE], error);
}
