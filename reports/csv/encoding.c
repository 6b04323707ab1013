#include "reports/csv/encoding.h"

#include <iconv.h>
#include <string.h>

#include "reports/csv/csv_writer.h"
#include "src/base/text.h"

#define REPLACEMENT_CHARACTER "\ufffd"

/* Converts it all. What is no character of that encoding becomes the replacement character. */
static int convert(const char *name, size_t unit_bytes, const char *bytes, size_t length,
                   struct text_buffer *out, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", name);
    char *input = (char *)bytes;

    if ((intptr_t)converter == -1)
        return error_io(error, errno, "convert text from", name, NO_OFFSET);
    while (length >= unit_bytes) {
        char chunk[4096];
        char *output = chunk;
        size_t room = sizeof chunk;
        bool invalid =
            iconv(converter, &input, &length, &output, &room) == (size_t)-1 && errno != E2BIG;

        text_buffer_add_bytes(out, chunk, sizeof chunk - room);
        if (invalid) {
            text_buffer_add(out, REPLACEMENT_CHARACTER);
            /* A file that was cut short may end in half a unit. */
            size_t skipped_bytes = length < unit_bytes ? length : unit_bytes;
            input += skipped_bytes;
            length -= skipped_bytes;
        }
    }
    iconv_close(converter);
    return 0;
}

static size_t utf8_prefix_bytes(const char *bytes, size_t length)
{
    size_t valid = 0;

    while (valid < length) {
        char character[5] = "";
        if ((unsigned char)bytes[valid] < 0x80) {
            valid++;
            continue;
        }
        memcpy(character, bytes + valid, length - valid < 4 ? length - valid : 4);
        size_t character_bytes = text_character_bytes(character);
        if (character_bytes == 0)
            break;
        valid += character_bytes;
    }
    return valid;
}

/* Line by line, as a file that Excel saved may have had UTF-8 rows added to it. */
static int decode_lines(const char *bytes, size_t length, struct text_buffer *out,
                        struct encoding *encoding, struct error *error)
{
    while (length > 0) {
        const char *newline = memchr(bytes, '\n', length);
        size_t line_bytes = newline ? (size_t)(newline - bytes) + 1 : length;

        if (utf8_prefix_bytes(bytes, line_bytes) == line_bytes) {
            text_buffer_add_bytes(out, bytes, line_bytes);
        } else {
            int status = convert("WINDOWS-1252", 1, bytes, line_bytes, out, error);
            if (status < 0)
                return status;
            encoding->converted = true;
        }
        bytes += line_bytes;
        length -= line_bytes;
    }
    return 0;
}

static bool starts_with(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

int encoding_decode(const char *bytes, size_t length, struct text_buffer *out,
                    struct encoding *encoding, struct error *error)
{
    bool little = starts_with(bytes, length, "\xff\xfe");
    bool big = starts_with(bytes, length, "\xfe\xff");
    size_t mark_bytes = little || big ? 2 : starts_with(bytes, length, BYTE_ORDER_MARK) ? 3 : 0;

    /* Without a mark, UTF-16 shows in the zero halves of the first letters. */
    if (mark_bytes == 0 && length >= 4) {
        little = bytes[0] && !bytes[1] && bytes[2] && !bytes[3];
        big = !bytes[0] && bytes[1] && !bytes[2] && bytes[3];
    }
    *encoding = (struct encoding){.had_mark = mark_bytes > 0, .converted = little || big};
    bytes += mark_bytes;
    length -= mark_bytes;

    text_buffer_reserve(out, length);
    int status = little || big
                     ? convert(little ? "UTF-16LE" : "UTF-16BE", 2, bytes, length, out, error)
                     : decode_lines(bytes, length, out, encoding, error);
    return status < 0 ? status : text_buffer_check(out, error);
}
