#include "reports/table/figure_text.h"

#include <math.h>

#include "src/base/text.h"

struct short_text figure_text(double value)
{
    struct short_text result = {""};
    double size = fabs(value);

    if (isfinite(value))
        text_format(result.text, sizeof result.text, "%.*f",
                    size == 0 || size >= 99.95 ? 0
                    : size >= 9.995            ? 1
                    : size >= 0.1              ? 2
                    : size >= 0.01             ? 3
                                               : 4,
                    value);
    return result;
}

struct short_text latency_text(double microseconds)
{
    double scale = microseconds >= 999500 ? 1e6 : microseconds >= 999.5 ? 1e3 : 1;
    struct short_text result = figure_text(microseconds / scale);

    if (result.text[0])
        text_append(result.text, sizeof result.text, " %s",
                    scale == 1     ? "us"
                    : scale == 1e3 ? "ms"
                                   : "s");
    return result;
}
