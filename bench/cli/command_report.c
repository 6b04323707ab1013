/* iobench report: summarises, merges or charts result files. */
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/input.h"
#include "bench/cli/output.h"
#include "bench/cli/output_stream.h"
#include "reports/analysis/verdicts.h"
#include "reports/csv/output_file.h"
#include "reports/render/html_page.h"
#include "reports/render/outliers.h"
#include "reports/render/summary_table.h"

static int check_options(const struct invocation *invocation, struct error *error)
{
    const struct request *request = &invocation->request;
    const char *page_path = request_text(request, OPTION_HTML);

    if (request_has(request, OPTION_INTERVALS) && !page_path)
        return error_usage(error, "--intervals names a file to chart, so it needs --html");
    if (request_has(request, OPTION_CSV_DIALECT) &&
        request_value(request, OPTION_FORMAT) != FORMAT_CSV)
        return error_usage(error, "--csv-dialect needs --format csv");
    int status = output_check_apart(invocation, OPTION_HTML, error);
    return status == 0 && page_path ? output_file_check("html", page_path, PAGE_SIGNATURE, error)
                                    : status;
}

static int read_files(struct report_input *input, const struct invocation *invocation,
                      struct error *error)
{
    const char *intervals_path = request_text(&invocation->request, OPTION_INTERVALS);
    int status = intervals_path ? csv_read_file(input, intervals_path, error) : 0;

    if (status == 0 && input->results.count > 0)
        return error_usage(error, "--intervals: \"%s\" holds results, not intervals",
                           intervals_path);
    if (status == 0)
        status = input_read(input, invocation->operands, invocation->operand_count, error);
    if (status < 0 || input->results.count > 0)
        return status;
    if (input->intervals.count == 0)
        return error_usage(error, "\"%s\" has no rows below its header", invocation->operands[0]);
    if (!request_has(&invocation->request, OPTION_HTML))
        return error_usage(
            error, "there are only intervals; chart them with --html, or name the --csv file");
    return 0;
}

static int print_rows(const struct row_set *results, const struct request *request,
                      struct error *error)
{
    struct row_stream stream;
    int status = 0, unfinished = 0;

    row_stream_init(&stream, request_value(request, OPTION_FORMAT),
                    request_value(request, OPTION_CSV_DIALECT));
    for (int index = 0; index < results->added_count; index++)
        column_list_add(&stream.columns, results->added[index]);
    for (int index = 0; status == 0 && index < results->count; index++) {
        const struct row *row = &results->rows[index];
        unfinished += row_is(row, "phase", "total") && !row_is(row, "status", "ok");
        if (row_is_result(row))
            status = row_stream_add(&stream, row, error);
    }
    if (status == 0 && unfinished > 0)
        console_note("Left out, as they failed or were interrupted: %d", unfinished);
    return status < 0 ? status : row_stream_end(&stream, error);
}

static void write_outliers(struct text_buffer *text, struct summary *summary)
{
    size_t start = text->length;

    text_buffer_add(text, "\nOutliers among drives of one model\n");
    if (outliers_describe(text, summary) == 0)
        text_buffer_cut(text, start);
}

static void explain_warnings(struct text_buffer *text, const struct summary *summary)
{
    unsigned warnings = 0;

    for (int index = 0; index < summary->all.count; index++)
        warnings |= summary->all.cases[index]->warnings;
    text_buffer_add(text, warnings ? "\n" : "");
    for (int warning = 0; warning < WARNING_COUNT; warning++)
        if (warnings & WARNING_BIT(warning))
            text_buffer_format(text, "%s: %s\n", warning_texts[warning].code,
                               warning_texts[warning].meaning);
}

static int print_summary(const struct row_set *results, struct summary *summary,
                         struct error *error)
{
    struct text_buffer text = {0};

    summary_write_table(&text, summary, console_table_width());
    write_outliers(&text, summary);
    explain_warnings(&text, summary);
    verdicts_write_text(&text, verdicts_gather(results, &summary->arena), &summary->arena);

    int status = summary_check(summary, error);
    if (status == 0 && text.length == 0 && !text.failed)
        status = error_usage(error, "no row is the total of a case, with a rate or a time");
    if (status == 0)
        status = output_print(&text, error);
    text_buffer_free(&text);
    return status;
}

static int write_page(const struct report_input *input, struct summary *summary, const char *path,
                      struct error *error)
{
    struct text_buffer page = {0};
    int status = page_write(&page, input, summary, error);

    if (status == 0)
        status = output_file_write("html", path, PAGE_SIGNATURE, page.bytes, page.length, error);
    if (status == 0)
        console_note("Wrote %s", path);
    text_buffer_free(&page);
    return status;
}

static int report(const struct report_input *input, const struct request *request,
                  struct error *error)
{
    const char *page_path = request_text(request, OPTION_HTML);
    struct summary summary;
    int status = summary_build(&summary, &input->results, error);

    if (status == 0)
        outliers_mark(&summary);
    if (status == 0 && page_path)
        status = write_page(input, &summary, page_path, error);
    if (status == 0 && request_value(request, OPTION_FORMAT) != FORMAT_TABLE)
        status = print_rows(&input->results, request, error);
    else if (status == 0 && (!page_path || request_has(request, OPTION_FORMAT)))
        status = print_summary(&input->results, &summary, error);
    summary_free(&summary);
    return status;
}

int command_report(const struct invocation *invocation)
{
    struct report_input input = {0};
    struct error error = {0};
    int status = check_options(invocation, &error);

    if (status == 0)
        status = read_files(&input, invocation, &error);
    if (status == 0)
        status = report(&input, &invocation->request, &error);
    report_input_free(&input);
    return status < 0 ? console_fail(&error) : EXIT_DONE;
}
