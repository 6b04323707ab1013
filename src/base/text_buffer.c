#include "src/base/text_buffer.h"

#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/text.h"

static bool is_open(struct text_buffer *buffer)
{
    if (!buffer->stream && !buffer->failed) {
        buffer->stream = open_memstream(&buffer->bytes, &buffer->length);
        buffer->failed = !buffer->stream;
        if (buffer->stream)
            __fsetlocking(buffer->stream, FSETLOCKING_BYCALLER);
    }
    return !buffer->failed;
}

/* Brings `bytes` and `length` up to date. */
static void settle(struct text_buffer *buffer, bool written)
{
    buffer->failed = fflush(buffer->stream) != 0 || !written;
    if (buffer->bytes)
        buffer->bytes[buffer->length] = '\0';
}

void text_buffer_add_bytes(struct text_buffer *buffer, const char *bytes, size_t length)
{
    if (length > 0 && is_open(buffer))
        settle(buffer, fwrite(bytes, 1, length, buffer->stream) == length);
}

void text_buffer_add(struct text_buffer *buffer, const char *text)
{
    text_buffer_add_bytes(buffer, text, strlen(text));
}

void text_buffer_format(struct text_buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (is_open(buffer))
        settle(buffer, vfprintf(buffer->stream, format, arguments) >= 0);
    va_end(arguments);
}

/* The ASCII characters in `marks` become entities. */
static void add_escaped(struct text_buffer *buffer, const char *text, const char *kept,
                        const char *marks)
{
    const char *plain = text;

    while (*text) {
        struct character character = text_character(text);
        bool is_mark = *marks && strchr(marks, *text);
        if (!is_mark && (character.harmless || strchr(kept, *text))) {
            text += character.bytes;
            continue;
        }
        text_buffer_add_bytes(buffer, plain, (size_t)(text - plain));
        text_buffer_format(buffer, is_mark ? "&#%d;" : "\\x%02x", (unsigned char)*text);
        plain = ++text;
    }
    text_buffer_add_bytes(buffer, plain, (size_t)(text - plain));
}

void text_buffer_add_printable(struct text_buffer *buffer, const char *text)
{
    add_escaped(buffer, text, "", "");
}

void text_buffer_add_printable_keeping(struct text_buffer *buffer, const char *text,
                                       const char *kept)
{
    add_escaped(buffer, text, kept, "");
}

void text_buffer_add_markup(struct text_buffer *buffer, const char *text)
{
    add_escaped(buffer, text, "\n", "<>&\"'");
}

void text_buffer_cut(struct text_buffer *buffer, size_t length)
{
    if (length < buffer->length && !buffer->failed)
        settle(buffer, fseeko(buffer->stream, (off_t)length, SEEK_SET) == 0);
}

void text_buffer_free(struct text_buffer *buffer)
{
    if (buffer->stream)
        fclose(buffer->stream);
    free(buffer->bytes);
    *buffer = (struct text_buffer){0};
}
