/* The drives that `iobench health` is given: devices, folders on them, and saved reports. */
#pragma once

#include "src/host/identity/health_smartctl.h"

/* Called for each drive, as a survey of one. Returns 0 or -errno. */
typedef int health_visitor(void *context, const char *operand, const struct health_survey *drive,
                           struct error *error);

/* "-" is standard input. A file may hold several reports, one after another. */
MUST_CHECK int health_input_each(const char *operand, health_visitor *visit, void *context,
                                 struct error *error);
