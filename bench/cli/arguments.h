/* The command line, read against the command and option tables. */
#pragma once

#include "bench/cli/commands.h"

/* Fills a zeroed invocation. It moves the operands to the front of `words`, and points into it. */
MUST_CHECK int arguments_parse(struct invocation *invocation, int word_count, char **words,
                               struct error *error);

/*
 * Warns of values that can be read in two ways, and reads --conf into invocation->server. For run,
 * its settings become options; the other commands apply them where they should count.
 */
MUST_CHECK int arguments_complete(struct invocation *invocation, struct error *error);
