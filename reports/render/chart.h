/* Charts as SVG. Each stands alone: it needs no style sheet, script or font from elsewhere. */
#pragma once

#include "src/base/text_buffer.h"

/* As many as there are colours that can be told apart. */
#define MOST_SERIES 7
#define MOST_BARS 12

/* Of a series or part, as 0xRRGGBB. */
uint32_t chart_colour(int number);

struct chart_point {
    double x, y;
    double lowest, highest; /* of the repeats */
    const char *x_label;    /* for a tick; NULL on X_LINEAR */
};

struct chart_series {
    const char *name;           /* users' text; a lone series with none has no legend */
    struct chart_point *points; /* by ascending x */
    int count;
};

enum x_scale {
    X_LINEAR,   /* from 0, with round ticks, and no markers on the lines */
    X_DOUBLING, /* logarithmic, with 0 left of the rest, and ticks at the points */
    X_NAMED,    /* placed in the same way, but x only orders the points */
};

/* A stretch of the x axis that is shaded, such as the seconds of a checkpoint. */
#define SHADE_COUNT 2
struct chart_band {
    double from, to;
    int shade;
};

struct line_chart {
    const char *title, *x_title, *y_title; /* the axes' titles name their units */
    enum x_scale x_scale;
    const char *caption; /* users' text for the foot; may be empty */
    struct chart_series series[MOST_SERIES];
    int series_count;
    const struct chart_band *bands;
    int band_count;
    const char *shade_names[SHADE_COUNT];
};

/* The y axis is logarithmic where the values span too much for a linear one. */
bool chart_is_logarithmic(const struct line_chart *chart);
void chart_write_lines(struct text_buffer *out, const struct line_chart *chart);

/* Bars that lie on their side, each made of the same parts. */
struct bar_chart {
    const char *title, *x_title, *caption;
    const char *part_names[MOST_SERIES];
    int part_count;
    struct {
        const char *name;
        double parts[MOST_SERIES];
    } bars[MOST_BARS];
    int bar_count;
};

void chart_write_bars(struct text_buffer *out, const struct bar_chart *chart);
