#include "reports/render/workbook_sheets.h"

#define CHART_ROWS 22 /* that one covers, and so on */
#define CHART_COLUMNS 11
#define CHART_SCALE 1.4

/* Each chart's numbers are a block: its title, a row of names, and a row for each x. */
struct data_block {
    struct book *book;
    lxw_worksheet *sheet;
    int names_row, count;
};

static void begin_block(struct data_block *block, const char *title, const char *x_title)
{
    block->names_row += block->count + (block->names_row > 0 ? 3 : 1);
    block->count = 0;
    book_write_text(block->book, block->sheet, block->names_row - 1, 0, title, block->book->title);
    book_write_text(block->book, block->sheet, block->names_row, 0, x_title, block->book->heading);
}

static void write_number(struct data_block *block, int column, double value)
{
    book_note(block->book,
              worksheet_write_number(block->sheet, (lxw_row_t)(block->names_row + block->count),
                                     (lxw_col_t)column, value, NULL));
}

static lxw_chart_series *add_series(lxw_chart *chart, const struct data_block *block, int column)
{
    lxw_chart_series *series = chart_add_series(chart, NULL, NULL);
    const char *sheet = block->sheet->name;
    lxw_row_t names = (lxw_row_t)block->names_row, last = names + (lxw_row_t)block->count;

    if (series) {
        chart_series_set_categories(series, sheet, names + 1, 0, last, 0);
        chart_series_set_values(series, sheet, names + 1, (lxw_col_t)column, last,
                                (lxw_col_t)column);
        chart_series_set_name_range(series, sheet, names, (lxw_col_t)column);
    }
    return series;
}

static const struct chart_point *point_at(const struct chart_series *series, int index)
{
    return index < series->count ? &series->points[index] : NULL;
}

/* The series' points are in the order of x, so the rows are a merge of them. */
static void write_points(struct data_block *block, const struct line_chart *lines)
{
    int taken[MOST_SERIES] = {0};

    for (;;) {
        const struct chart_point *least = NULL;
        for (int series = 0; series < lines->series_count; series++) {
            const struct chart_point *next = point_at(&lines->series[series], taken[series]);
            if (next && (!least || next->x < least->x))
                least = next;
        }
        if (!least)
            return;
        block->count++;
        if (least->x_label)
            book_write_text(block->book, block->sheet, block->names_row + block->count, 0,
                            least->x_label, block->book->text);
        else
            write_number(block, 0, least->x);
        for (int series = 0; series < lines->series_count; series++) {
            const struct chart_point *next = point_at(&lines->series[series], taken[series]);
            if (next && next->x == least->x) {
                write_number(block, series + 1, next->y);
                taken[series]++;
            }
        }
    }
}

static lxw_chart *draw_lines(struct data_block *block, const struct line_chart *lines)
{
    bool linear = lines->x_scale == X_LINEAR;
    lxw_chart *chart = workbook_add_chart(block->book->workbook,
                                          linear ? LXW_CHART_SCATTER_STRAIGHT : LXW_CHART_LINE);

    if (!chart)
        return NULL;
    begin_block(block, lines->title, lines->x_title);
    for (int series = 0; series < lines->series_count; series++)
        book_write_text(block->book, block->sheet, block->names_row, series + 1,
                        *lines->series[series].name ? lines->series[series].name : lines->y_title,
                        block->book->heading);
    write_points(block, lines);
    for (int number = 0; number < lines->series_count; number++) {
        lxw_chart_series *series = add_series(chart, block, number + 1);
        if (!series)
            return NULL;
        chart_series_set_line(series,
                              &(lxw_chart_line){.color = chart_colour(number), .width = 1.5F});
        if (!linear) {
            chart_series_set_marker_type(series, LXW_CHART_MARKER_CIRCLE);
            chart_series_set_marker_fill(series, &(lxw_chart_fill){.color = chart_colour(number)});
        }
    }
    chart_show_blanks_as(chart, LXW_CHART_BLANKS_AS_CONNECTED);
    chart_axis_set_name(chart->x_axis, lines->x_title);
    chart_axis_set_name(chart->y_axis, lines->y_title);
    chart_axis_set_label_position(chart->x_axis, LXW_CHART_AXIS_LABEL_POSITION_LOW);
    if (chart_is_logarithmic(lines))
        chart_axis_set_log_base(chart->y_axis, 10);
    else
        chart_axis_set_min(chart->y_axis, 0);
    return chart;
}

static lxw_chart *draw_bars(struct data_block *block, const struct bar_chart *bars)
{
    lxw_chart *chart = workbook_add_chart(block->book->workbook, LXW_CHART_BAR_STACKED);

    if (!chart)
        return NULL;
    begin_block(block, bars->title, bars->x_title);
    for (int part = 0; part < bars->part_count; part++)
        book_write_text(block->book, block->sheet, block->names_row, part + 1,
                        bars->part_names[part], block->book->heading);
    while (block->count < bars->bar_count) {
        int bar = block->count++;
        book_write_text(block->book, block->sheet, block->names_row + block->count, 0,
                        bars->bars[bar].name, block->book->text);
        for (int part = 0; part < bars->part_count; part++)
            write_number(block, part + 1, bars->bars[bar].parts[part]);
    }
    for (int part = 0; part < bars->part_count; part++)
        if (!add_series(chart, block, part + 1))
            return NULL;
    chart_axis_set_name(chart->x_axis, bars->x_title);
    return chart;
}

void book_add_charts(struct book *book, struct chart_set charts, lxw_worksheet *sheet, int row,
                     lxw_worksheet *data)
{
    struct data_block block = {.book = book, .sheet = data};
    lxw_chart_options size = {.x_scale = CHART_SCALE, .y_scale = CHART_SCALE};
    int number = 0;

    book_note(book, worksheet_set_column(data, 0, MOST_SERIES, 28, NULL));
    for (const struct chosen_chart *chosen = charts.first; chosen; chosen = chosen->next) {
        const struct line_chart *lines = chosen->lines;
        /* The library cannot draw a chart that has no series. */
        if (!lines && chosen->bars->part_count == 0)
            continue;
        lxw_chart *chart = lines ? draw_lines(&block, lines) : draw_bars(&block, chosen->bars);
        const char *caption = lines ? lines->caption : chosen->bars->caption;
        const char *title =
            arena_format(book->arena, "%s%s%s", lines ? lines->title : chosen->bars->title,
                         *caption ? "\n" : "", caption);
        if (!chart) {
            book_note(book, LXW_ERROR_MEMORY_MALLOC_FAILED);
            return;
        }
        chart_title_set_name(chart, book_safe_text(book, title));
        chart_title_set_name_font(chart, &(lxw_chart_font){.size = 12});
        chart_legend_set_position(chart, LXW_CHART_LEGEND_BOTTOM);
        book_note(book, worksheet_insert_chart_opt(
                            sheet, (lxw_row_t)(row + number / 2 * CHART_ROWS),
                            (lxw_col_t)(number % 2 * CHART_COLUMNS), chart, &size));
        number++;
    }
}
