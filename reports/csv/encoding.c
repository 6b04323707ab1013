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

int encoding_from_windows(const char *bytes, size_t length, struct text_buffer *out,
                          struct error *error)
{
    int status = convert("WINDOWS-1252", 1, bytes, length, out, error);

    return status < 0 ? status : text_buffer_check(out, error);
}

static bool starts_with(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

struct encoding encoding_of(const char *bytes, size_t length)
{
    bool little = starts_with(bytes, length, "\xff\xfe");
    bool big = starts_with(bytes, length, "\xfe\xff");
    size_t mark_bytes = little || big ? 2 : starts_with(bytes, length, BYTE_ORDER_MARK) ? 3 : 0;

    /* Without a mark, UTF-16 shows in the zero halves of the first letters. */
    if (mark_bytes == 0 && length >= 4) {
        little = bytes[0] && !bytes[1] && bytes[2] && !bytes[3];
        big = !bytes[0] && bytes[1] && !bytes[2] && bytes[3];
    }
    return (struct encoding){mark_bytes, little ? "UTF-16LE" : big ? "UTF-16BE" : NULL};
}

int encoding_decode(const char *bytes, size_t length, struct text_buffer *out,
                    struct encoding *encoding, struct error *error)
{
    int status = 0;

    *encoding = encoding_of(bytes, length);
    bytes += encoding->mark_bytes;
    length -= encoding->mark_bytes;
    if (encoding->utf16) {
        status = convert(encoding->utf16, 2, bytes, length, out, error);
    } else {
        size_t start = out->length;
        text_buffer_add_bytes(out, bytes, length);
        if (!out->failed && !text_is_utf8(text_buffer_text(out) + start)) {
            text_buffer_cut(out, start);
            status = encoding_from_windows(bytes, length, out, error);
        }
    }
    return status < 0 ? status : text_buffer_check(out, error);
}
