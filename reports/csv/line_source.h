/* The lines of a file as UTF-8, in a fixed amount of memory if it is a regular file. */
#pragma once

#include "reports/csv/encoding.h"
#include "src/base/units.h"

#define LARGEST_FILE_BYTES (2 * GIB)
#define LONGEST_LINE_BYTES (256 * KIB)

struct line_source {
    const char *name;         /* borrowed */
    int fd;                   /* borrowed; -1 if `whole` has the bytes */
    struct text_buffer whole; /* of a pipe, which cannot be read twice, or of UTF-16 */
    int64_t first_offset;     /* after any byte order mark */
    bool had_mark;
    bool converted; /* it is UTF-16, or a line that was read held bytes of Windows-1252 */

    char *window;
    int64_t window_offset;
    size_t taken_bytes, filled_bytes;
    bool at_end;
    struct text_buffer decoded;
};

/* Valid until the next is read. */
struct source_line {
    const char *text; /* terminated, without its line end; it is cut short if it is `too_long` */
    size_t length;    /* more than strlen if it holds a NUL */
    const char *end;  /* "\n", "\r\n" or "\r"; empty if the file ends without one */
    bool too_long;
};

/* Each refuses what is larger than the limit. */
MUST_CHECK int line_source_open(struct line_source *source, const char *name, int fd,
                                struct error *error);
MUST_CHECK int line_source_open_bytes(struct line_source *source, const char *name,
                                      const char *bytes, size_t length, struct error *error);

/* Goes to the line that begins at that offset; 0 is the first. */
void line_source_seek(struct line_source *source, int64_t offset);

/* Returns 1, or 0 after the last line, or -errno. */
MUST_CHECK int line_source_next(struct line_source *source, struct source_line *line,
                                struct error *error);

/* Harmless on a zeroed or closed one. */
void line_source_close(struct line_source *source);
