#include "src/base/text_buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/text.h"

#define FIRST_CAPACITY_BYTES 4096

char *text_buffer_reserve(struct text_buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;

    if (buffer->failed)
        return NULL;
    if (!buffer->bytes || needed > buffer->capacity) {
        size_t capacity = needed + buffer->capacity + FIRST_CAPACITY_BYTES;
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes) {
            buffer->failed = true;
            return NULL;
        }
        bytes[buffer->length] = '\0';
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->length;
}

void text_buffer_advance(struct text_buffer *buffer, size_t length)
{
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void text_buffer_add_bytes(struct text_buffer *buffer, const char *bytes, size_t length)
{
    char *room = text_buffer_reserve(buffer, length);

    if (!room)
        return;
    memcpy(room, bytes, length);
    text_buffer_advance(buffer, length);
}

void text_buffer_add(struct text_buffer *buffer, const char *text)
{
    text_buffer_add_bytes(buffer, text, strlen(text));
}

void text_buffer_format(struct text_buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *room = length > 0 ? text_buffer_reserve(buffer, (size_t)length) : NULL;
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text_buffer_advance(buffer, (size_t)length);
}

void text_buffer_add_printable(struct text_buffer *buffer, const char *text)
{
    size_t longest = strlen(text) * strlen("\\xNN");
    char *room = text_buffer_reserve(buffer, longest);

    if (!room)
        return;
    text_printable(room, longest + 1, text);
    text_buffer_advance(buffer, strlen(room));
}

void text_buffer_add_markup(struct text_buffer *buffer, const char *text)
{
    while (*text) {
        char character[5] = "";
        size_t length = (size_t)larger(1, (int64_t)text_character_bytes(text));

        memcpy(character, text, length);
        text += length;
        if (strchr("<>&\"'", character[0]))
            text_buffer_format(buffer, "&#%d;", character[0]);
        else if (character[0] == '\n')
            text_buffer_add(buffer, "\n");
        else
            text_buffer_add_printable(buffer, character);
    }
}

void text_buffer_cut(struct text_buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->bytes[length] = '\0';
    }
}

void text_buffer_free(struct text_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct text_buffer){0};
}
