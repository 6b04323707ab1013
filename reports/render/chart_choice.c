#include "reports/render/chart_choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/analysis/variation.h"
#include "reports/render/chart.h"

#define MOST_LINES (MOST_SERIES * MOST_CHARTS_OF_A_KIND)
#define MOST_POINTS 1000

/* One figure against one setting. */
struct sweep_chart {
    const char *title;
    unsigned traits, unless; /* for patterns with any of the first and none of the second */
    const char *x_column, *x_title;
    const char *y_column, *y_title;
    double y_scale;
    const char *y_title_per_gib; /* for a total, which means nothing if --time cut a case short */
    const char *companion;       /* a setting that has no effect where x is 0 */
};

/* clang-format off */
static const struct sweep_chart sweep_charts[] = {
    {"Throughput against prefetch", TRAIT_SCAN, 0, "prefetch_pages", "prefetch (pages)",
     "mib_per_s", "throughput (MiB/s)", 1, NULL, "prefetch_mode"},
    {"Throughput against prefetch", TRAIT_POOL, 0, "prefetch_pages", "prefetch (pages)",
     "mib_per_s", "throughput (MiB/s)", 1, NULL, "prefetch_mode"},
    {"Throughput against request size", TRAIT_HEAP, 0, "combine_pages", "combine (pages)",
     "mib_per_s", "throughput (MiB/s)", 1, NULL, NULL},
    {"Time against ring size", TRAIT_POOL, 0, "ring_pages", "ring size",
     "seconds", "time (s)", 1, "time (s/GiB)", "ring_policy"},
    {"WAL syncs against ring size", TRAIT_POOL, 0, "ring_pages", "ring size",
     "wal_syncs", "WAL syncs", 1, "WAL syncs/GiB", "ring_policy"},
    {"WAL rate against batch", TRAIT_LOGS, TRAIT_POOL, "batch_pages", "batch (pages)",
     "mib_per_s", "WAL rate (MiB/s)", 1, NULL, NULL},
    {"Commit latency against batch", TRAIT_LOGS, TRAIT_POOL, "batch_pages", "batch (pages)",
     "lat_p99_us", "p99 latency (ms)", 1e-3, NULL, NULL},
    {"Commit rate against clients", TRAIT_CLIENTS, 0, "clients", "clients",
     "ops_per_s", "commits/s", 1, NULL, NULL},
    {"Commit latency against clients", TRAIT_CLIENTS, 0, "clients", "clients",
     "lat_p99_us", "p99 latency (ms)", 1e-3, NULL, NULL},
};
/* clang-format on */

/* The lines of one kind of chart, each with a case that stands for it in the legend. */
struct lines {
    struct chart_series series[MOST_LINES];
    struct case_summary *cases[MOST_LINES];
    int count;
    int left_out;
};

static void add_line(struct lines *lines, struct chart_series series, struct case_summary *example)
{
    if (series.count == 0)
        return;
    if (lines->count == MOST_LINES) {
        lines->left_out++;
        return;
    }
    lines->cases[lines->count] = example;
    lines->series[lines->count++] = series;
}

/* The pattern, and as little else as tells the cases apart. `except` may be NULL. */
static void find_naming(struct column_list *naming, struct case_selection selection,
                        const struct column *except, struct arena *arena)
{
    struct column_list varying;

    variation_find(&varying, selection, arena);
    column_list_remove(&varying, except);
    naming->count = 0;
    column_list_add_names(naming, "pattern");
    column_list_add_all(naming, &varying);
    if (naming->count > 4) {
        varying = *naming;
        variation_keep_needed(&varying, selection, arena);
        naming->count = 1;
        column_list_add_all(naming, &varying);
    }
}

/* A chart may be passed on without its page, so it carries the label that all its cases have. */
static const char *shared_label(struct case_selection selection)
{
    struct column_list label = {0};

    column_list_add_names(&label, "label");
    variation_keep_varying(&label, selection);
    return label.count == 0 ? row_text(selection.cases[0]->first, "label") : "";
}

/* Spreads the lines evenly over as few charts as hold them. Returns how many were left out. */
static int write_lines(struct text_buffer *out, struct line_chart chart, struct lines *lines,
                       const struct column *x_column, struct arena *arena)
{
    struct column_list naming;

    if (lines->count == 0)
        return 0;
    int64_t per_chart = divide_up(lines->count, divide_up(lines->count, MOST_SERIES));
    find_naming(&naming, (struct case_selection){lines->cases, lines->count}, x_column, arena);
    chart.caption = shared_label((struct case_selection){lines->cases, lines->count});
    for (int index = 0; index < lines->count; index++) {
        lines->series[index].name = variation_describe(&naming, lines->cases[index]->first, arena);
        chart.series[chart.series_count++] = lines->series[index];
        if (chart.series_count == per_chart || index == lines->count - 1) {
            chart_write_lines(out, &chart);
            chart.series_count = 0;
        }
    }
    return lines->left_out;
}

static int compare_x(const void *left_pointer, const void *right_pointer)
{
    double left = ((const struct chart_point *)left_pointer)->x;
    double right = ((const struct chart_point *)right_pointer)->x;

    return (left > right) - (left < right);
}

static struct chart_point sweep_point(struct summary *summary, const struct sweep_chart *sweep,
                                      const struct case_summary *member, bool per_gib)
{
    struct short_text label;

    for (int index = 0; index < member->count; index++) {
        const struct row *row = member->rows[index];
        double value = row_number(row, sweep->y_column) * sweep->y_scale;
        double gib = row_number(row, "bytes") / (double)GIB;
        summary->scratch[index] = !per_gib ? value : gib > 0 ? value / gib : NAN;
    }
    struct sample_summary y = statistics_summarise(summary->scratch, member->count);
    struct chart_point point = {
        row_number(member->first, sweep->x_column), y.median, y.lowest, y.highest,
        arena_text(&summary->arena,
                   cell_display(member->first, column_find(sweep->x_column), &label))};

    if (strcmp(sweep->x_column, "ring_pages") == 0) {
        /* No ring is the whole pool, and so belongs beyond the largest. */
        if (point.x == 0) {
            point.x = 2 * row_number(member->first, "pool_pages");
            point.x_label = "none";
        }
        point.x *= fmax(1, row_number(member->first, "page_bytes"));
    }
    return point;
}

/* The line through those of the cases whose companion setting is `choice`, or has no effect. */
static struct chart_series sweep_line(struct summary *summary, const struct sweep_chart *sweep,
                                      struct case_selection members, const char *choice,
                                      bool per_gib)
{
    int room = (int)smaller(members.count, MOST_POINTS);
    struct chart_series series = {
        .points = arena_array(&summary->arena, (size_t)room, sizeof *series.points)};

    for (int index = 0; series.points && index < members.count && series.count < room; index++) {
        const char *own =
            sweep->companion ? row_text(members.cases[index]->first, sweep->companion) : "";
        if (*own && strcmp(own, choice) != 0)
            continue;
        struct chart_point point = sweep_point(summary, sweep, members.cases[index], per_gib);
        if (!isnan(point.x) && !isnan(point.y))
            series.points[series.count++] = point;
    }
    if (series.count > 1)
        qsort(series.points, (size_t)series.count, sizeof *series.points, compare_x);
    return series;
}

/* Sorts the lines of cases that differ only in x and the companion into true lines and lone points.
 */
static void add_sweep_lines(struct summary *summary, const struct sweep_chart *sweep,
                            struct case_selection members, bool per_gib, struct lines *lines,
                            struct lines *points)
{
    const char *choices[MOST_SERIES];
    struct case_summary *examples[MOST_SERIES] = {members.cases[0]};
    int count = 0;

    for (int index = 0; sweep->companion && index < members.count && count < MOST_SERIES; index++) {
        int match = 0;
        choices[count] = row_text(members.cases[index]->first, sweep->companion);
        while (strcmp(choices[match], choices[count]) != 0)
            match++;
        if (match == count && *choices[count])
            examples[count++] = members.cases[index];
    }
    for (int index = 0; index < larger(count, 1); index++) {
        struct chart_series series =
            sweep_line(summary, sweep, members, count > 0 ? choices[index] : "", per_gib);
        add_line(series.count > 1 ? lines : points, series, examples[index]);
    }
}

static int write_sweep(struct text_buffer *out, struct summary *summary,
                       const struct sweep_chart *sweep)
{
    struct case_selection selection = selection_copy(summary->all, &summary->arena);
    struct column_list alike = {0};
    struct lines lines = {0}, points = {0};
    bool per_gib = false;
    int kept = 0;

    for (int index = 0; index < selection.count; index++) {
        unsigned flags = selection.cases[index]->traits->flags;
        if ((flags & sweep->traits) && !(flags & sweep->unless))
            selection.cases[kept++] = selection.cases[index];
    }
    selection.count = kept;
    selection_keep_measured(&selection);
    for (int index = 0; index < selection.count; index++)
        per_gib |= sweep->y_title_per_gib && selection.cases[index]->capped;
    column_list_add_place(&alike);
    column_list_add_case(&alike);
    column_list_remove(&alike, column_find(sweep->x_column));
    if (sweep->companion)
        column_list_remove(&alike, column_find(sweep->companion));

    struct case_groups groups = summary_group_by(summary, selection, &alike);
    for (int index = 0; index < groups.count; index++)
        add_sweep_lines(summary, sweep, groups.groups[index], per_gib, &lines, &points);
    /* A few lone cases, such as a forward scan beside a backward sweep, serve as a yardstick. */
    if (lines.count > 0 && points.count <= 2 && lines.count + points.count <= MOST_SERIES)
        for (int index = 0; index < points.count; index++)
            add_line(&lines, points.series[index], points.cases[index]);

    struct line_chart chart = {
        sweep->title, arena_format(&summary->arena, "%s, log scale", sweep->x_title),
        per_gib ? sweep->y_title_per_gib : sweep->y_title, .x_scale = X_DOUBLING};
    return write_lines(out, chart, &lines, column_find(sweep->x_column), &summary->arena);
}

static void add_bar(struct bar_chart *chart, struct summary *summary,
                    const struct case_summary *total, const char *name)
{
    for (const struct case_summary *phase = total->next_phase; phase; phase = phase->next_phase) {
        const char *phase_name = row_text(phase->first, "phase");
        double seconds = case_figure(summary, phase, "seconds").median;
        int part = 0;

        while (part < chart->part_count && strcmp(chart->part_names[part], phase_name) != 0)
            part++;
        if (part == MOST_SERIES || isnan(seconds))
            continue;
        if (part == chart->part_count)
            chart->part_names[chart->part_count++] = phase_name;
        chart->bars[chart->bar_count].parts[part] = seconds;
    }
    chart->bars[chart->bar_count++].name = name;
}

static int write_phases(struct text_buffer *out, struct summary *summary,
                        struct case_selection cases)
{
    struct case_selection all = selection_copy(cases, &summary->arena);
    struct case_selection phased = {all.cases, 0};
    struct column_list naming;

    for (int index = 0; index < all.count; index++)
        if (all.cases[index]->next_phase)
            phased.cases[phased.count++] = all.cases[index];
    int left_out = (int)larger(0, phased.count - MOST_BARS * MOST_CHARTS_OF_A_KIND);
    phased.count -= left_out;

    find_naming(&naming, phased, NULL, &summary->arena);
    for (int first = 0; first < phased.count; first += MOST_BARS) {
        struct bar_chart chart = {.title = arena_format(&summary->arena, "Phases of %s",
                                                        row_text(cases.cases[0]->first, "pattern")),
                                  .x_title = "time (s)",
                                  .caption = shared_label(phased)};
        for (int index = first; index < phased.count && index < first + MOST_BARS; index++)
            add_bar(&chart, summary, phased.cases[index],
                    variation_describe(&naming, phased.cases[index]->first, &summary->arena));
        chart_write_bars(out, &chart);
    }
    return left_out;
}

static int write_percentiles(struct text_buffer *out, struct summary *summary,
                             struct case_selection cases)
{
    static const struct {
        const char *column, *label;
    } percentiles[] = {{"lat_p50_us", "p50"},
                       {"lat_p99_us", "p99"},
                       {"lat_p999_us", "p99.9"},
                       {"lat_max_us", "max"}};
    struct case_selection selection = selection_copy(cases, &summary->arena);
    struct lines lines = {0};

    selection_keep_measured(&selection);
    lines.left_out = (int)larger(0, selection.count - MOST_LINES);
    for (int index = 0; index < smaller(selection.count, MOST_LINES); index++) {
        struct chart_series series = {
            .points = arena_array(&summary->arena, COUNT_OF(percentiles), sizeof *series.points)};
        for (size_t rank = 0; series.points && rank < COUNT_OF(percentiles); rank++) {
            double ms =
                case_figure(summary, selection.cases[index], percentiles[rank].column).median /
                1000;
            if (!isnan(ms))
                series.points[series.count++] =
                    (struct chart_point){1 << rank, ms, ms, ms, percentiles[rank].label};
        }
        add_line(&lines, series, selection.cases[index]);
    }
    struct line_chart chart = {arena_format(&summary->arena, "Latency percentiles of %s",
                                            row_text(cases.cases[0]->first, "pattern")),
                               "percentile", "latency (ms)", .x_scale = X_DOUBLING};
    return write_lines(out, chart, &lines, NULL, &summary->arena);
}

/* A case's repeats run end to end. A long series is averaged over equal stretches. */
static struct chart_series series_over_time(const struct case_summary *timed, struct arena *arena)
{
    int stride = (int)divide_up(timed->count, MOST_POINTS);
    struct chart_series series = {
        .points =
            arena_array(arena, (size_t)smaller(timed->count, MOST_POINTS), sizeof *series.points)};
    double elapsed_s = 0, stretch_s = 0, work = 0;

    for (int index = 0; series.points && index < timed->count; index++) {
        double seconds = row_number(timed->rows[index], "seconds");
        double rate = row_number(timed->rows[index], timed->traits->table->rate_column);
        if (seconds > 0 && !isnan(rate)) {
            stretch_s += seconds;
            work += rate * seconds;
        }
        if (stretch_s == 0 || ((index + 1) % stride != 0 && index + 1 < timed->count))
            continue;
        elapsed_s += stretch_s;
        double mean = work / stretch_s;
        series.points[series.count++] = (struct chart_point){elapsed_s, mean, mean, mean, NULL};
        stretch_s = work = 0;
    }
    return series;
}

static int write_over_time(struct text_buffer *out, struct summary *intervals,
                           struct case_selection cases)
{
    struct case_selection selection = cases;
    struct arena *arena = &intervals->arena;
    struct lines lines = {0};

    for (int index = 0; index < selection.count; index++)
        add_line(&lines, series_over_time(selection.cases[index], arena), selection.cases[index]);
    struct line_chart chart = {
        arena_format(arena, "Rate of %s, second by second",
                     row_text(cases.cases[0]->first, "pattern")),
        "timed seconds, repeats end to end",
        arena_format(arena, "rate (%s)", cases.cases[0]->traits->table->rate_unit),
        .x_scale = X_LINEAR};
    return write_lines(out, chart, &lines, NULL, arena);
}

int charts_write(struct text_buffer *out, struct summary *results, struct summary *intervals)
{
    int left_out = 0;

    for (size_t index = 0; index < COUNT_OF(sweep_charts); index++)
        left_out += write_sweep(out, results, &sweep_charts[index]);
    for (int index = 0; index < results->patterns.count; index++)
        left_out += write_phases(out, results, results->patterns.groups[index]);
    for (int index = 0; index < results->patterns.count; index++)
        left_out += write_percentiles(out, results, results->patterns.groups[index]);
    for (int index = 0; index < intervals->patterns.count; index++)
        left_out += write_over_time(out, intervals, intervals->patterns.groups[index]);
    return left_out;
}
