/* Strings in fixed buffers, and users' text made safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "src/base/macros.h"

/* These three always terminate the buffer, and return false if the text had to be cut. */
bool text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_copy(char *buffer, size_t size, const char *text);

/* Removes white space from both ends, in place. Returns the new start. */
char *text_trim(char *text);

/* The length of the valid UTF-8 character at `text`, or 0 for an invalid byte or the end. */
size_t text_character_bytes(const char *text);

/* Copies text for a terminal: control characters and invalid UTF-8 become \xNN. */
void text_printable(char *buffer, size_t size, const char *text);

/* Finds the candidate nearest to a mistyped word: set `word`, offer each, then read `name`. */
struct nearest_name {
    const char *word;
    const char *name; /* NULL until something was offered */
    size_t distance;  /* edits, ignoring letter case */
};
void nearest_name_offer(struct nearest_name *nearest, const char *candidate);
