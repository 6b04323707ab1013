/* One line of postgresql.conf: `name [=] value [# comment]`. */
#pragma once

#include "src/base/error.h"

struct conf_line {
    const char *name; /* NULL for a line that is blank or a comment */
    const char *value;
};

/*
 * Splits the line, which has no newline, in place. Refuses what a server would, in words that hold
 * nothing of the line.
 */
MUST_CHECK int conf_line_split(char *text, struct conf_line *line, struct error *error);
