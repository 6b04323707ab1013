#include "bench/cli/input.h"

#include "bench/cli/console.h"

int input_read(struct report_input *input, char *const *paths, int count, struct error *error)
{
    int status = 0;

    for (int index = 0; status == 0 && index < count; index++)
        status = csv_read_file(input, paths[index], error);
    if (status == 0)
        status = report_input_drop_copies(input, error);
    for (int index = 0; status == 0 && index < input->remark_count; index++)
        console_warn("%s", input->remarks[index]);
    return status;
}
