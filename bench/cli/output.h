/* Where a run's rows go: stdout in the chosen --format, the --csv file and the --intervals file. */
#pragma once

#include "bench/cli/commands.h"
#include "reports/table/result.h"

struct output;

/*
 * Checks every output option against the targets (the operands) and against each other, and
 * refuses before anything is created. Call it once the targets have passed their guards. With
 * `own_table` the command prints its own table, and only csv and json go to stdout from here.
 */
MUST_CHECK int output_open(struct output **output, const struct invocation *invocation,
                           bool own_table, struct error *error);

/* Refuses an output option whose file is also an operand, or that of another option. */
MUST_CHECK int output_check_apart(const struct invocation *invocation, enum option_id id,
                                  struct error *error);

/* The format of stdout: --format, or its default. */
enum output_format output_format(const struct output *output);

/* Writes one whole row everywhere, at once (a table waits for the close). Safe from any thread. */
MUST_CHECK int output_add(struct output *output, const struct result *result, struct error *error);

/* An observer's interval hook, with the output as context. A failure shows in the next add. */
void output_add_interval(void *output, const struct interval *interval);

/* Ends the table or the JSON, closes the files and frees. Harmless on NULL. */
MUST_CHECK int output_close(struct output *output, struct error *error);
