/* --help, made from the command and option tables. */
#pragma once

#include "bench/cli/commands.h"

/* Prints the command's help to stdout; with no command named, the list of commands too. */
void help_print(const struct invocation *invocation);
