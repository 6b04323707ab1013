/* The text of the `command` column: what would run the same cases again. */
#pragma once

#include "src/settings/options.h"

#define LONGEST_COMMAND_LINE_BYTES 8192

/*
 * It is put together from the words that were understood, so it holds nothing of the environment or
 * of the program's own path. Start with {0}.
 */
struct command_line {
    char text[LONGEST_COMMAND_LINE_BYTES];
    bool too_long; /* then `text` is empty: part of a command would do something else */
};

void command_line_begin(struct command_line *line, const char *command);

/* `typed` begins with the option as it was named. `value` may be NULL. Some are left out. */
void command_line_add_option(struct command_line *line, enum option_id id, const char *typed,
                             const char *value);
void command_line_add_operand(struct command_line *line, const char *operand);
