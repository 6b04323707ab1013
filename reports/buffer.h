/* Growing text. Every format is put together in one, and then written whole. Start with {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "src/base/error.h"

struct buffer {
    char *bytes; /* terminated; NULL while nothing was added */
    size_t length, capacity;
    bool failed; /* memory ran out; later additions do nothing */
};

/* Room for `length` more bytes and a terminator, or NULL. Follow it with buffer_advance. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_advance(struct buffer *buffer, size_t length);

void buffer_add_bytes(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Adds a user's text as text_printable shows it. */
void buffer_add_printable(struct buffer *buffer, const char *text);

/* Adds a user's text for HTML or SVG, as content or as an attribute's value. Lines are kept. */
void buffer_add_markup(struct buffer *buffer, const char *text);

/* Keeps only the first `length` bytes. */
void buffer_cut(struct buffer *buffer, size_t length);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

MUST_CHECK static inline int buffer_check(const struct buffer *buffer, struct error *error)
{
    return buffer->failed ? error_no_memory(error, "the text of the results") : 0;
}

void buffer_free(struct buffer *buffer);
