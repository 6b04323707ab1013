/*
 * A check sum at the end of a file that iobench may later replace, so that it can tell whether
 * anyone has edited it. It is a comment in the file's own syntax, which the first bytes give away.
 */
#pragma once

#include "src/base/text_buffer.h"

enum seal_state {
    SEAL_INTACT,
    SEAL_BROKEN,
    SEAL_FROM_1_0, /* that release made no seals; the file shows no sign of an edit */
};

void seal_add(struct text_buffer *content);
enum seal_state seal_examine(const struct text_buffer *content);
