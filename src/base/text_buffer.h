/*
 * A memory stream that remembers a failure. Every format is put together in one, and then written
 * whole. Start with {0}, and do not move it: the stream points into it.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "src/base/error.h"

struct text_buffer {
    FILE *stream;
    char *bytes; /* terminated; NULL while nothing was added */
    size_t length;
    bool failed; /* memory ran out; later additions do nothing */
};

void text_buffer_add_bytes(struct text_buffer *buffer, const char *bytes, size_t length);
void text_buffer_add(struct text_buffer *buffer, const char *text);
void text_buffer_format(struct text_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Adds a user's text as text_printable shows it. */
void text_buffer_add_printable(struct text_buffer *buffer, const char *text);

/* The same, but the ASCII characters in `kept` stay as they are. */
void text_buffer_add_printable_keeping(struct text_buffer *buffer, const char *text,
                                       const char *kept);

/* Adds a user's text for HTML or SVG, as content or as an attribute's value. Lines are kept. */
void text_buffer_add_markup(struct text_buffer *buffer, const char *text);

/* Keeps only the first `length` bytes. */
void text_buffer_cut(struct text_buffer *buffer, size_t length);

static inline const char *text_buffer_text(const struct text_buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

MUST_CHECK static inline int text_buffer_check(const struct text_buffer *buffer,
                                               struct error *error)
{
    return buffer->failed ? error_no_memory(error, "the text of the results") : 0;
}

void text_buffer_free(struct text_buffer *buffer);
