/* Messages and the progress line, all on stderr. Safe from any thread, and for any user's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "src/base/error.h"

/*
 * Writes all the bytes to stdout or stderr, past stdio; to a file in one call, so that a kill
 * leaves whole rows. After a stop signal it gives up on a reader that takes nothing. 0 or -errno.
 */
int console_write(int fd, const char *bytes, size_t length);

/* --quiet hides notes and progress, but never warnings or errors. */
void console_set_quiet(bool quiet);

/* Each prints one line; leave out the newline. */
void console_note(const char *format, ...) PRINTF_LIKE(1);
void console_warn(const char *format, ...) PRINTF_LIKE(1);

/* Prints the error and returns its exit code. */
int console_fail(const struct error *error);

/* Whether a status line would be shown: stderr is a terminal, and we are not quiet. */
bool console_has_status(void);

/* Replaces the status line. Empty text removes it, as is needed before printing to stdout. */
void console_status(const char *text);

/* The columns that a table on stdout may take: fewer than usual on a narrow terminal. */
int console_table_width(void);
