/* Growing text. Every format is put together in one, and then written whole. Start with {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "src/base/error.h"

struct text_buffer {
    char *bytes; /* terminated; NULL while nothing was added */
    size_t length, capacity;
    bool failed; /* memory ran out; later additions do nothing */
};

/* Room for `length` more bytes and a terminator, or NULL. Follow it with buffer_advance. */
char *text_buffer_reserve(struct text_buffer *buffer, size_t length);
void text_buffer_advance(struct text_buffer *buffer, size_t length);

void text_buffer_add_bytes(struct text_buffer *buffer, const char *bytes, size_t length);
void text_buffer_add(struct text_buffer *buffer, const char *text);
void text_buffer_format(struct text_buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Adds a user's text as text_printable shows it. */
void text_buffer_add_printable(struct text_buffer *buffer, const char *text);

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
