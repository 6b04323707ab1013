#include "reports/render/html_page.h"

#include <string.h>

#include "reports/analysis/variation.h"
#include "reports/analysis/verdicts.h"
#include "reports/render/chart_choice.h"
#include "reports/render/outliers.h"
#include "reports/render/repeat_command.h"
#include "reports/render/summary_table.h"

#define MOST_TABLE_ROWS 500
#define MOST_DRIVES 200

static const char head[] = PAGE_SIGNATURE
    "<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>iobench report</title>\n<style>\n"
    "body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 1100px;\n"
    "       margin: 0 auto; padding: 12px; overflow-wrap: anywhere; }\n"
    "h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em; }\n"
    "h3 { font-size: 1.05em; margin-bottom: .4em; }\n"
    "pre { background: #f4f4f4; padding: 10px; overflow-x: auto; margin: .3em 0; }\n"
    "summary { cursor: pointer; margin: .6em 0; }\n"
    ".cards { display: grid; gap: 14px; align-items: start;\n"
    "         grid-template-columns: repeat(auto-fill, minmax(min(100%, 400px), 1fr)); }\n"
    ".cards > * { border: 1px solid #ddd; box-sizing: border-box; margin: 0; }\n"
    "svg { width: 100%; height: auto; break-inside: avoid; }\n"
    "dl { display: grid; grid-template-columns: max-content 1fr; gap: 1px 14px; }\n"
    ".cards dl { padding: 10px; }\n"
    "dd { margin: 0; }\n"
    "dt, .quiet, .note { color: #555; }\n"
    ".scroll { overflow-x: auto; }\n"
    "table { border-collapse: collapse; font-size: 14px; }\n"
    "th, td { padding: 3px 8px; border-bottom: 1px solid #e3e3e3; text-align: left; white-space: "
    "nowrap; }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums; }\n"
    ".check { margin: .5em 0; }\n"
    ".check p { margin: .1em 0; font-size: 14px; }\n"
    ".verdict { display: inline-block; min-width: 5.5em; text-align: center; border-radius: 3px;\n"
    "           font-weight: bold; color: #fff; background: #666; }\n"
    ".PASS { background: #00754f; }\n.FAIL { background: #b3261e; }\n.SUSPECT { background: "
    "#9a5b00; }\n"
    "</style>\n</head>\n<body>\n<h1>iobench report</h1>\n";

/* `tag` may have attributes after its name. */
static void write_element(struct text_buffer *out, const char *tag, const char *text)
{
    text_buffer_format(out, "<%s>", tag);
    text_buffer_add_markup(out, text);
    text_buffer_format(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

/* Writes a heading and preformatted text, if there is any, and frees that. */
static void write_listing(struct text_buffer *out, const char *heading, struct text_buffer *text)
{
    if (text->length > 0) {
        write_element(out, "h2", heading);
        write_element(out, "pre", text_buffer_text(text));
    }
    out->failed |= text->failed;
    text_buffer_free(text);
}

static void write_introduction(struct text_buffer *out, const struct row_set *results,
                               struct summary *summary)
{
    const char *first = "", *last = "";
    struct column_list common = {0}, varying;

    for (int index = 0; index < results->count; index++) {
        const char *started = row_text(&results->rows[index], "started_at");
        first = *started && (!*first || strcmp(started, first) < 0) ? started : first;
        last = strcmp(started, last) > 0 ? started : last;
    }
    column_list_add_names(&common, "label host target model");
    varying = common;
    variation_keep_varying(&varying, summary->all);
    for (int position = 0; position < varying.count; position++)
        column_list_remove(&common, varying.columns[position]);
    if (summary->all.count > 0)
        write_element(out, "p",
                      variation_describe(&common, summary->all.cases[0]->first, &summary->arena));
    if (*first)
        write_element(out, "p class=\"quiet\"",
                      arena_format(&summary->arena, "Measured from %s to %s.", first, last));
}

static void write_check(struct text_buffer *out, const struct row *row)
{
    const char *verdict = row_text(row, "verdict");
    bool has_colour = strcmp(verdict, "PASS") == 0 || strcmp(verdict, "FAIL") == 0 ||
                      strcmp(verdict, "SUSPECT") == 0;

    text_buffer_add(out, "<div class=\"check\">");
    if (*verdict) {
        text_buffer_format(out, "<span class=\"verdict %s\">", has_colour ? verdict : "");
        text_buffer_add_markup(out, verdict);
        text_buffer_add(out, "</span> ");
    }
    if (*row_text(row, "advice"))
        write_element(out, "pre", row_text(row, "advice"));
    else
        write_element(out, "b", row_text(row, "check"));
    if (!*verdict && !*row_text(row, "advice") && !row_is(row, "check", "advice assumes"))
        text_buffer_add(out, "(no advice)\n");
    write_element(out, "p class=\"quiet\"", row_text(row, "reason"));
    text_buffer_add(out, "</div>\n");
}

enum statement {
    STATEMENT_OVERALL,
    STATEMENT_CONCLUSION, /* or a check that did not pass */
    STATEMENT_PASSED_CHECK,
    STATEMENT_ADVICE,
    STATEMENT_COUNT,
};

static enum statement statement_of(const struct row *row)
{
    if (!*row_text(row, "verdict"))
        return STATEMENT_ADVICE;
    if (row_is(row, "check", "overall"))
        return STATEMENT_OVERALL;
    return row_is(row, "verdict", "PASS") && !row_is(row, "phase", PHASE_VERDICT)
               ? STATEMENT_PASSED_CHECK
               : STATEMENT_CONCLUSION;
}

static void write_drive_verdicts(struct text_buffer *out, const struct drive_verdicts *drive,
                                 struct arena *arena)
{
    static const char *const wrappers[STATEMENT_COUNT][2] = {
        [STATEMENT_OVERALL] = {"", ""},
        [STATEMENT_CONCLUSION] = {"", ""},
        [STATEMENT_PASSED_CHECK] = {"<details><summary>Checks that passed</summary>\n",
                                    "</details>\n"},
        [STATEMENT_ADVICE] = {"<h4>Advice for postgresql.conf</h4>\n", ""},
    };

    write_element(out, "h3", verdicts_heading(drive, arena));
    for (enum statement statement = 0; statement < STATEMENT_COUNT; statement++) {
        int written = 0;
        for (int index = 0; index < drive->count; index++) {
            if (statement_of(drive->rows[index]) != statement)
                continue;
            text_buffer_add(out, written++ == 0 ? wrappers[statement][0] : "");
            write_check(out, drive->rows[index]);
        }
        text_buffer_add(out, written > 0 ? wrappers[statement][1] : "");
    }
}

static void write_left_out(struct text_buffer *out, int count, const char *things)
{
    if (count > 0)
        text_buffer_format(out,
                           "<p>%d more %s are left out. To see them, report on fewer rows.</p>\n",
                           count, things);
}

static void write_verdicts(struct text_buffer *out, const struct row_set *results,
                           struct arena *arena)
{
    struct verdicts verdicts = verdicts_gather(results, arena);

    if (verdicts.count > 0)
        write_element(out, "h2", "Verdicts and advice");
    for (int index = 0; index < smaller(verdicts.count, MOST_DRIVES); index++)
        write_drive_verdicts(out, &verdicts.drives[index], arena);
    write_left_out(out, verdicts.count - MOST_DRIVES, "drives");
}

static void write_charts(struct text_buffer *out, struct summary *summary,
                         struct summary *intervals)
{
    struct text_buffer charts = {0};
    int left_out = charts_write(&charts, summary, intervals);

    if (charts.length > 0)
        text_buffer_format(
            out,
            "<h2>Charts</h2>\n<p class=\"quiet\">A point is the median of its repeats, "
            "and its whisker their range.</p>\n<div class=\"cards\">\n%s</div>\n",
            charts.bytes);
    write_left_out(out, left_out, "lines and bars");
    out->failed |= charts.failed;
    text_buffer_free(&charts);
}

static void write_tables(struct text_buffer *out, struct summary *summary)
{
    struct table_section section;

    if (summary->all.count > 0)
        write_element(out, "h2", "Results");
    for (int next = 0; summary_next_section(summary, &next, &section);) {
        write_element(out, "h3", section.title);
        grid_write_html(out, &section.grid, MOST_TABLE_ROWS);
        if (*section.footnote)
            write_element(out, "p class=\"quiet\"", section.footnote);
    }
}

static void write_hardware(struct text_buffer *out, struct summary *summary)
{
    struct column_list facts = {0};

    column_list_add_names(&facts, "host target");
    for (int index = 0; index < column_count(); index++)
        if (column_at(index)->group == GROUP_HARDWARE)
            column_list_add(&facts, column_at(index));
    column_list_add_names(&facts, "iobench_version");

    struct case_groups drives = summary_group_by(summary, summary->all, &facts);
    if (drives.count == 0)
        return;
    text_buffer_add(out, "<h2>Hardware</h2>\n<div class=\"cards\">\n");
    for (int index = 0; index < smaller(drives.count, MOST_DRIVES); index++) {
        text_buffer_add(out, "<dl>\n");
        for (int position = 0; position < facts.count; position++) {
            const char *cell =
                row_cell(drives.groups[index].cases[0]->first, facts.columns[position]);
            if (*cell) {
                write_element(out, "dt", facts.columns[position]->name);
                write_element(out, "dd", cell);
            }
        }
        text_buffer_add(out, "</dl>\n");
    }
    text_buffer_add(out, "</div>\n");
    write_left_out(out, drives.count - MOST_DRIVES, "drives");
}

static void write_warnings(struct text_buffer *out, const struct report_input *input,
                           const struct summary *summary)
{
    int unfinished = 0;
    size_t start = out->length;

    text_buffer_add(out, "<h2>Warnings</h2>\n");
    size_t heading_end = out->length;
    for (int warning = 0; warning < WARNING_COUNT; warning++) {
        int count = 0;
        for (int index = 0; index < summary->all.count; index++)
            count += (summary->all.cases[index]->warnings & WARNING_BIT(warning)) != 0;
        if (count == 0)
            continue;
        text_buffer_format(out, "<p><b>%s</b>, in %d of %d cases: ", warning_texts[warning].code,
                           count, summary->all.count);
        text_buffer_add_markup(out, warning_texts[warning].meaning);
        text_buffer_add(out, ".</p>\n");
    }
    for (int index = 0; index < summary->all.count; index++)
        unfinished += summary->all.cases[index]->failed + summary->all.cases[index]->interrupted;
    if (unfinished > 0)
        text_buffer_format(
            out, "<p>Runs that failed or were interrupted, and count in no figure: %d.</p>\n",
            unfinished);
    for (int index = 0; index < input->remark_count; index++)
        write_element(out, "p", input->remarks[index]);
    if (out->length == heading_end)
        text_buffer_cut(out, start);
}

int page_write(struct text_buffer *out, const struct report_input *input, struct summary *summary,
               struct error *error)
{
    struct summary intervals;
    struct text_buffer text = {0};
    int status = summary_build(&intervals, &input->intervals, error);

    if (status == 0) {
        text_buffer_add(out, head);
        write_introduction(out, &input->results, summary);
        write_verdicts(out, &input->results, &summary->arena);
        outliers_describe(&text, summary);
        write_listing(out, "Outliers", &text);
        write_charts(out, summary, &intervals);
        write_tables(out, summary);
        write_hardware(out, summary);
        write_warnings(out, input, summary);
        repeat_commands_write(&text, summary);
        write_listing(out, "To repeat the run", &text);
        text_buffer_add(out, "</body>\n</html>\n");
        status = summary_check(&intervals, error);
    }
    summary_free(&intervals);
    if (status == 0)
        status = summary_check(summary, error);
    return status < 0 ? status : text_buffer_check(out, error);
}
