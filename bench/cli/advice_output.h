/* Advice for people, for result files and for postgresql.conf. advise and qualify share it. */
#pragma once

#include "bench/advise/consultation.h"
#include "bench/cli/output.h"
#include "src/base/text_buffer.h"

/* Refuses an --advice file that may not be replaced. */
MUST_CHECK int advice_check_file(const struct invocation *invocation, struct error *error);

/* A table of the settings, then the reasons. Nothing if no advice was asked for. */
void advice_print(struct text_buffer *out, const struct consultation *consultation);

MUST_CHECK int advice_add_rows(struct output *output, const struct consultation *consultation,
                               const char *run_id, struct error *error);

/* Writes the --advice file, if there is to be one. */
MUST_CHECK int advice_write_file(const struct consultation *consultation, struct error *error);
