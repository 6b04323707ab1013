/* Rate and latency second by second. A case's repeats run end to end. */
#include <math.h>
#include <string.h>

#include "reports/analysis/variation.h"
#include "reports/render/chart_set.h"

#define X_TITLE "timed seconds, repeats end to end"

static double seconds_of(const struct row *interval)
{
    return fmax(0, row_number(interval, "seconds"));
}

/* A long series keeps the lowest and the highest of each stretch, so that no stall is lost. */
static struct chart_series series_over_time(const struct case_summary *timed, const char *column,
                                            double scale, struct arena *arena)
{
    int stride = timed->count <= MOST_POINTS ? 1 : (int)divide_up(timed->count, MOST_POINTS / 2);
    struct chart_series series = {
        .points =
            arena_array(arena, (size_t)smaller(timed->count, MOST_POINTS), sizeof *series.points)};
    double elapsed_s = 0;

    for (int first = 0; first < timed->count; first += stride) {
        struct chart_point lowest = {.y = INFINITY}, highest = {.y = -INFINITY};

        for (int index = first; index < smaller(first + stride, timed->count); index++) {
            double value = scale * row_number(timed->rows[index], column);
            elapsed_s += seconds_of(timed->rows[index]);
            struct chart_point point = {elapsed_s, value, value, value, NULL};
            lowest = value < lowest.y ? point : lowest;
            highest = value > highest.y ? point : highest;
        }
        if (isinf(lowest.y))
            continue;
        series.points[series.count++] = lowest.x < highest.x ? lowest : highest;
        if (lowest.x != highest.x)
            series.points[series.count++] = lowest.x < highest.x ? highest : lowest;
    }
    return series;
}

static void shade_checkpoints(struct line_chart *chart, const struct case_summary *timed,
                              struct arena *arena)
{
    const struct column *state = column_find("checkpointer");
    struct chart_band *bands = arena_array(arena, (size_t)timed->count, sizeof *bands);
    double elapsed_s = 0;
    int count = 0;

    for (int index = 0; state && index < timed->count; index++) {
        const char *cell = row_cell(timed->rows[index], state);
        struct chart_band band = {elapsed_s, elapsed_s + seconds_of(timed->rows[index]),
                                  strcmp(cell, "syncing") == 0};
        elapsed_s = band.to;
        if (!*cell || strcmp(cell, "idle") == 0)
            continue;
        if (count > 0 && bands[count - 1].shade == band.shade && bands[count - 1].to == band.from)
            bands[count - 1].to = band.to;
        else
            bands[count++] = band;
    }
    chart->bands = bands;
    chart->band_count = count;
    chart->shade_names[0] = "checkpoint, writing";
    chart->shade_names[1] = "checkpoint, syncing";
}

static void add_series(struct line_chart *chart, struct chart_series series, const char *name)
{
    series.name = name;
    if (series.count > 0)
        chart->series[chart->series_count++] = series;
}

/* Shading belongs to one case, so such a case has its own charts. */
static void add_shaded(struct chart_set *charts, const struct case_summary *timed,
                       struct line_chart rate, struct line_chart latency)
{
    struct arena *arena = charts->arena;

    add_series(&rate, series_over_time(timed, timed->traits->table->rate_column, 1, arena), "");
    add_series(&latency, series_over_time(timed, "lat_p99_us", 1e-3, arena), "p99");
    add_series(&latency, series_over_time(timed, "lat_max_us", 1e-3, arena), "max");
    latency.y_title = "latency (ms)";
    latency.caption = rate.caption;
    shade_checkpoints(&latency, timed, arena);
    if (rate.series_count > 0)
        chart_set_add_lines(charts, &rate);
    if (latency.series_count > 0)
        chart_set_add_lines(charts, &latency);
}

void charts_add_over_time(struct chart_set *charts, struct summary *intervals,
                          struct case_selection pattern)
{
    struct arena *arena = charts->arena;
    const struct table_layout *table = pattern.cases[0]->traits->table;
    const char *name = row_text(pattern.cases[0]->first, "pattern");
    bool has_p99 = case_figure(intervals, pattern.cases[0], "lat_p99_us").count > 0;
    struct line_chart rate = {arena_format(arena, "Rate of %s, second by second", name), X_TITLE,
                              arena_format(arena, "rate (%s)", table->rate_unit),
                              .x_scale = X_LINEAR};
    struct line_chart latency = {arena_format(arena, "Latency of %s, second by second", name),
                                 X_TITLE, has_p99 ? "p99 (ms)" : "mean latency (ms)",
                                 .x_scale = X_LINEAR};
    struct chart_lines rates = {0}, latencies = {0};
    struct column_list naming;
    int shaded_count = 0;

    chart_find_naming(&naming, intervals, pattern, NULL);
    column_list_add_names(&naming, "label");
    for (int index = 0; index < pattern.count; index++) {
        struct case_summary *timed = pattern.cases[index];
        struct line_chart shaded = rate;

        shade_checkpoints(&shaded, timed, arena);
        if (shaded.band_count > 0 && shaded_count++ < 2 * MOST_CHARTS_OF_A_KIND) {
            shaded.caption = variation_describe(&naming, timed->first, arena);
            add_shaded(charts, timed, shaded, latency);
            continue;
        }
        chart_lines_add(&rates, series_over_time(timed, table->rate_column, 1, arena), timed);
        chart_lines_add(
            &latencies,
            series_over_time(timed, has_p99 ? "lat_p99_us" : "lat_mean_us", 1e-3, arena), timed);
    }
    chart_set_spread(charts, rate, &rates, intervals, NULL);
    chart_set_spread(charts, latency, &latencies, intervals, NULL);
}
