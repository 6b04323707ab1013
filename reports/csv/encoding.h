/* A file's bytes as UTF-8, whichever way a spreadsheet saved them. */
#pragma once

#include "src/base/text_buffer.h"

struct encoding {
    size_t mark_bytes; /* of the byte order mark, which is no part of the text */
    const char *utf16; /* iconv's name for it. NULL for UTF-8 and Windows-1252 */
};

/* What a file's first bytes show. */
struct encoding encoding_of(const char *bytes, size_t length);

/* Adds Windows-1252 to `out`. */
MUST_CHECK int encoding_from_windows(const char *bytes, size_t length, struct text_buffer *out,
                                     struct error *error);

/* Adds the text to `out`. A NUL is kept, so the text may be longer than strlen says. */
MUST_CHECK int encoding_decode(const char *bytes, size_t length, struct text_buffer *out,
                               struct encoding *encoding, struct error *error);
