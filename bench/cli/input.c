#include "bench/cli/input.h"

#include "bench/cli/console.h"
#include "bench/cli/output_stream.h"

int input_read(struct report_input *input, char *const *paths, int count, struct error *error)
{
    int status = 0;

    for (int index = 0; status == 0 && index < count; index++)
        status = csv_read_file(input, paths[index], error);
    if (status == 0)
        report_input_drop_copies(input);
    for (int index = 0; status == 0 && index < input->remark_count; index++)
        console_warn("%s", input->remarks[index]);
    return status;
}

const struct column *input_batch_column(const struct request *request)
{
    return request_has(request, OPTION_BY)
               ? column_find(option_choice(OPTION_BY, request_value(request, OPTION_BY)))
               : NULL;
}

int input_check_format(const struct request *request, struct error *error)
{
    enum output_format format = request_value(request, OPTION_FORMAT);

    if (request_has(request, OPTION_CSV_DIALECT) && format != FORMAT_CSV)
        return error_usage(error, "--csv-dialect needs --format csv");
    if (request_has(request, OPTION_TITLE) && format_is_rows(format) &&
        !request_has(request, OPTION_HTML) && !request_has(request, OPTION_XLSX))
        return error_usage(error, "--title has no place in CSV or JSON; leave it out");
    return 0;
}
