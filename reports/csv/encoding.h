/* A file's bytes as UTF-8, whichever way a spreadsheet saved them. */
#pragma once

#include "src/base/text_buffer.h"

struct encoding {
    bool had_mark;  /* it began with a byte order mark, which is left out of the text */
    bool converted; /* it was UTF-16, or held bytes of Windows-1252 */
};

/* Adds the text to `out`. A NUL is kept, so the text may be longer than strlen says. */
MUST_CHECK int encoding_decode(const char *bytes, size_t length, struct text_buffer *out,
                               struct encoding *encoding, struct error *error);
