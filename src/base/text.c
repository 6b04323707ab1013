#include "src/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size - used;
}

bool text_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    bool whole = text[length] == '\0';
    memmove(buffer, text, length);
    buffer[length] = '\0';
    return whole;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

size_t text_character_bytes(const char *text)
{
    static const uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return bytes[0] ? 1 : 0;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[index] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < lowest_of_length[length] || point > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    /* Terminals also act on U+0080 to U+009F. */
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

void text_printable(char *buffer, size_t size, const char *text)
{
    size_t used = 0;

    while (*text) {
        size_t length = text_character_bytes(text);
        bool escape = length == 0 || is_control(text);
        size_t needed = escape ? 4 : length;
        if (used + needed >= size)
            break;
        if (escape)
            text_format(buffer + used, needed + 1, "\\x%02x", (unsigned char)*text);
        else
            memcpy(buffer + used, text, length);
        used += needed;
        text += escape ? 1 : length;
    }
    buffer[used] = '\0';
}

#define LONGEST_COMPARED_NAME 63

static size_t edit_distance(const char *left, const char *right)
{
    size_t left_length = strnlen(left, LONGEST_COMPARED_NAME);
    size_t right_length = strnlen(right, LONGEST_COMPARED_NAME);
    int64_t costs[LONGEST_COMPARED_NAME + 1] = {0};

    for (size_t column = 0; column <= right_length; column++)
        costs[column] = (int64_t)column;
    for (size_t row = 0; row < left_length; row++) {
        int64_t diagonal = costs[0]++;
        for (size_t column = 0; column < right_length; column++) {
            bool same = tolower((unsigned char)left[row]) == tolower((unsigned char)right[column]);
            int64_t above = costs[column + 1];
            costs[column + 1] = smaller(diagonal + !same, smaller(above, costs[column]) + 1);
            diagonal = above;
        }
    }
    return (size_t)costs[right_length];
}

void nearest_name_offer(struct nearest_name *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->word, candidate);

    if (!nearest->name || distance < nearest->distance) {
        nearest->name = candidate;
        nearest->distance = distance;
    }
}
