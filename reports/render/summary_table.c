#include "reports/render/summary_table.h"

#include <math.h>
#include <string.h>

#include "reports/analysis/variation.h"
#include "src/base/text.h"

/* The lines of a section: each case's total, and then its phases. */
static struct case_selection with_phases(struct case_selection selection, struct arena *arena)
{
    struct case_selection lines = {0};
    size_t count = 0;

    for (int index = 0; index < selection.count; index++)
        for (const struct case_summary *line = selection.cases[index]; line;
             line = line->next_phase)
            count++;
    lines.cases = arena_array(arena, count, sizeof(struct case_summary *));
    for (int index = 0; lines.cases && index < selection.count; index++)
        for (struct case_summary *line = selection.cases[index]; line; line = line->next_phase)
            lines.cases[lines.count++] = line;
    return lines;
}

static bool is_total(const struct case_summary *line)
{
    return row_is(line->first, "phase", "total");
}

static void add_case_columns(struct grid *grid, const struct column_list *list,
                             struct case_selection selection)
{
    for (int position = 0; position < list->count; position++) {
        const struct column *column = list->columns[position];
        struct short_text buffer;

        grid_add_column(grid, column_title(column),
                        column_is_numeric(column) ? GRID_NUMBER : GRID_TEXT);
        for (int index = 0; index < selection.count; index++)
            if (is_total(selection.cases[index]))
                grid_set(grid, index, cell_display(selection.cases[index]->first, column, &buffer));
    }
}

static void add_phases(struct grid *grid, struct case_selection lines)
{
    grid_add_column(grid, "phase", GRID_TEXT);
    for (int index = 0; index < lines.count; index++)
        if (lines.cases[index]->next_phase || !is_total(lines.cases[index]))
            grid_set(grid, index, row_text(lines.cases[index]->first, "phase"));
}

static void add_rates(struct grid *grid, struct case_selection lines)
{
    struct short_text text;
    bool repeated = false;

    grid_add_column(grid, lines.cases[0]->traits->table->rate_unit, GRID_NUMBER);
    for (int index = 0; index < lines.count; index++) {
        const struct sample_summary *rate = &lines.cases[index]->rate;
        grid_set(grid, index, rate->count > 0 ? figure_text(rate->median).text : "-");
        repeated |= rate->count > 1;
    }
    grid_add_column(grid, "runs", GRID_NUMBER);
    for (int index = 0; repeated && index < lines.count; index++)
        if (is_total(lines.cases[index]))
            grid_set(grid, index, decimal_text(lines.cases[index]->count, 0).text);
    grid_add_column(grid, "spread", GRID_NUMBER);
    for (int index = 0; index < lines.count; index++) {
        double spread_pct = lines.cases[index]->rate.spread_pct;
        text_format(text.text, sizeof text.text, "%.*f%%", spread_pct < 9.95, spread_pct);
        grid_set(grid, index, isnan(spread_pct) ? "" : text.text);
    }
}

/* The cases of one pattern stand together. */
static void add_ratios(struct grid *grid, struct case_selection lines)
{
    grid_add_column(grid, "ratio", GRID_NUMBER);
    for (int start = 0, end; start < lines.count; start = end) {
        const char *pattern = row_text(lines.cases[start]->first, "pattern");
        double first_rate = 0;
        int cases = 0;

        for (end = start; end < lines.count && row_is(lines.cases[end]->first, "pattern", pattern);
             end++)
            cases += is_total(lines.cases[end]);
        for (int index = start; cases > 1 && index < end; index++) {
            const struct case_summary *line = lines.cases[index];
            if (!is_total(line) || !(line->rate.median > 0))
                continue;
            first_rate = first_rate > 0 ? first_rate : line->rate.median;
            struct short_text ratio = figure_text(line->rate.median / first_rate);
            text_append(ratio.text, sizeof ratio.text, "x");
            grid_set(grid, index, ratio.text);
        }
    }
}

static struct short_text shown_text(double value, enum figure_kind kind)
{
    if (isnan(value) || value > (double)LARGEST_SIZE_BYTES)
        return figure_text(value);
    switch (kind) {
    case FIGURE_COUNT:
        return number_cell(round(value));
    case FIGURE_MICROSECONDS:
        return latency_text(value);
    case FIGURE_SECONDS:
        return value == 0 ? figure_text(0) : latency_text(value * 1e6);
    case FIGURE_BYTES:
        return size_text((int64_t)value);
    default:
        return figure_text(value);
    }
}

void note_add_warnings(char *note, size_t size, unsigned warnings)
{
    for (int warning = 0; warning < WARNING_COUNT; warning++)
        if (warnings & WARNING_BIT(warning))
            text_append(note, size, "%s%s", note[0] ? ", " : "", warning_texts[warning].code);
}

static void add_notes(struct grid *grid, struct case_selection lines)
{
    grid_add_column(grid, "notes", GRID_NOTE);
    for (int index = 0; index < lines.count; index++) {
        const struct case_summary *line = lines.cases[index];
        char note[512] = "";

        if (!is_total(line))
            continue;
        if (line->outlier_ratio > 0)
            text_append(note, sizeof note, "OUTLIER");
        if (line->failed > 0)
            text_append(note, sizeof note, "%s%d FAILED", note[0] ? ", " : "", line->failed);
        if (line->interrupted > 0)
            text_append(note, sizeof note, "%s%d interrupted", note[0] ? ", " : "",
                        line->interrupted);
        if (line->capped)
            text_append(note, sizeof note, "%scapped", note[0] ? ", " : "");
        note_add_warnings(note, sizeof note, line->warnings);
        grid_set(grid, index, note);
    }
}

static void fill_grid(struct summary *summary, const struct table_layout *layout,
                      const struct column_list *shown, struct case_selection lines,
                      struct grid *grid)
{
    *grid = (struct grid){.arena = &summary->arena, .row_count = lines.count};
    if (lines.count == 0)
        return;
    add_case_columns(grid, shown, lines);
    add_phases(grid, lines);
    add_rates(grid, lines);
    add_ratios(grid, lines);
    for (const struct shown_figure *figure = layout->figures;
         figure < layout->figures + MOST_SHOWN_FIGURES && figure->column; figure++) {
        grid_add_column(grid, figure->title, figure->optional ? GRID_OPTIONAL_NUMBER : GRID_NUMBER);
        for (int index = 0; index < lines.count; index++)
            grid_set(grid, index,
                     shown_text(case_figure(summary, lines.cases[index], figure->column).median,
                                figure->kind)
                         .text);
    }
    add_notes(grid, lines);
}

/* Takes out of `shown` the settings that follow from the others, and returns a line about them. */
static const char *narrow(struct column_list *shown, struct case_selection selection,
                          struct arena *arena)
{
    struct column_list varying = *shown, needed = *shown;
    char names[1024] = "";

    variation_keep_needed(&needed, selection, arena);
    for (int position = 0; position < varying.count; position++) {
        const struct column *column = varying.columns[position];
        if (column->source != SOURCE_OPTION || column->option == OPTION_PATTERN ||
            column_list_position(&needed, column) >= 0)
            continue;
        text_append(names, sizeof names, "%s%s", names[0] ? ", " : "", column_title(column));
        column_list_remove(shown, column);
    }
    return names[0] ? arena_format(arena, "These differ too: %s.", names) : "";
}

static bool is_too_wide(const struct grid *grid)
{
    return grid_least_width(grid) + (int)strlen("  notes") > TERMINAL_COLUMNS;
}

/* The last resort: the count of runs and the median latencies may go too. */
static void tighten(struct grid *grid)
{
    for (int index = 0; index < grid->column_count; index++) {
        struct grid_column *column = &grid->columns[index];
        if (strcmp(column->title, "runs") == 0 || strstr(column->title, "p50"))
            column->style = GRID_OPTIONAL_NUMBER;
    }
}

static const struct table_layout *layout_of_pattern(const struct summary *summary, int pattern)
{
    return summary->patterns.groups[pattern].cases[0]->traits->table;
}

static bool begins_section(const struct summary *summary, int pattern)
{
    int first = 0;

    while (layout_of_pattern(summary, first) != layout_of_pattern(summary, pattern))
        first++;
    return first == pattern;
}

bool summary_next_section(struct summary *summary, int *next, struct table_section *section)
{
    struct column_list varying, shown = {0};

    while (*next < summary->patterns.count && !begins_section(summary, *next))
        ++*next;
    if (*next == summary->patterns.count)
        return false;
    const struct table_layout *layout = layout_of_pattern(summary, (*next)++);

    section->title = layout->title;
    section->footnote = "";
    section->selection = selection_copy(summary->all, &summary->arena);
    section->selection.count = 0;
    for (int pattern = 0; section->selection.cases && pattern < summary->patterns.count;
         pattern++) {
        struct case_selection cases = summary->patterns.groups[pattern];
        for (int index = 0; layout_of_pattern(summary, pattern) == layout && index < cases.count;
             index++)
            section->selection.cases[section->selection.count++] = cases.cases[index];
    }
    variation_find(&varying, section->selection, &summary->arena);
    column_list_add_names(&shown, "pattern");
    column_list_add_all(&shown, &varying);

    struct case_selection lines = with_phases(section->selection, &summary->arena);
    fill_grid(summary, layout, &shown, lines, &section->grid);
    if (is_too_wide(&section->grid))
        section->footnote = narrow(&shown, section->selection, &summary->arena);
    if (*section->footnote)
        fill_grid(summary, layout, &shown, lines, &section->grid);
    if (is_too_wide(&section->grid))
        tighten(&section->grid);
    return true;
}

void summary_write_table(struct text_buffer *out, struct summary *summary, int width)
{
    struct table_section section;

    for (int next = 0; summary_next_section(summary, &next, &section);) {
        text_buffer_add(out, out->length > 0 ? "\n" : "");
        grid_write_text(out, &section.grid, width);
        if (*section.footnote)
            text_buffer_format(out, "%s\n", section.footnote);
    }
}
