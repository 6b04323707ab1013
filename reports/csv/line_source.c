#include "reports/csv/line_source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/text.h"

static int refuse_large_file(const char *name, struct error *error)
{
    return error_usage(error, "\"%s\" is larger than the limit of %s; split it", name,
                       size_text(LARGEST_FILE_BYTES).text);
}

static int begin(struct line_source *source, const char *name, int fd, struct error *error)
{
    *source = (struct line_source){.name = name, .fd = fd};
    source->window = malloc(LONGEST_LINE_BYTES + 1);
    return source->window ? 0 : error_no_memory(error, "a file of results");
}

static int finish_opening(struct line_source *source, int status)
{
    if (status < 0)
        line_source_close(source);
    return status;
}

static int take_bytes(struct line_source *source, const char *bytes, size_t length,
                      struct error *error)
{
    struct encoding encoding = encoding_of(bytes, length);

    source->fd = -1;
    source->had_mark = encoding.mark_bytes > 0;
    source->converted = encoding.utf16;
    if (encoding.utf16)
        return encoding_decode(bytes, length, &source->whole, &encoding, error);
    text_buffer_add_bytes(&source->whole, bytes + encoding.mark_bytes,
                          length - encoding.mark_bytes);
    return text_buffer_check(&source->whole, error);
}

static int take_whole_file(struct line_source *source, bool seekable, struct error *error)
{
    struct text_buffer bytes = {0};
    int status = 0;

    for (ssize_t count = 1; status == 0 && count > 0;) {
        count = TEMP_FAILURE_RETRY(
            seekable ? pread(source->fd, source->window, LONGEST_LINE_BYTES, (off_t)bytes.length)
                     : read(source->fd, source->window, LONGEST_LINE_BYTES));
        if (count < 0)
            status = error_io(error, errno, "read", source->name, (int64_t)bytes.length);
        else if ((int64_t)bytes.length + count > LARGEST_FILE_BYTES)
            status = refuse_large_file(source->name, error);
        else
            text_buffer_add_bytes(&bytes, source->window, (size_t)count);
        status = first_failure(status, text_buffer_check(&bytes, error));
    }
    if (status == 0)
        status = take_bytes(source, text_buffer_text(&bytes), bytes.length, error);
    text_buffer_free(&bytes);
    return status;
}

static int examine(struct line_source *source, struct error *error)
{
    struct stat file;
    char head[4];

    if (fstat(source->fd, &file) != 0)
        return error_io(error, errno, "examine", source->name, NO_OFFSET);
    if (!S_ISREG(file.st_mode))
        return take_whole_file(source, false, error);
    if (file.st_size > LARGEST_FILE_BYTES)
        return refuse_large_file(source->name, error);
    ssize_t count = TEMP_FAILURE_RETRY(pread(source->fd, head, sizeof head, 0));
    if (count < 0)
        return error_io(error, errno, "read", source->name, 0);

    struct encoding encoding = encoding_of(head, (size_t)count);
    if (encoding.utf16)
        return take_whole_file(source, true, error);
    source->had_mark = encoding.mark_bytes > 0;
    source->first_offset = source->window_offset = (int64_t)encoding.mark_bytes;
    return 0;
}

int line_source_open(struct line_source *source, const char *name, int fd, struct error *error)
{
    int status = begin(source, name, fd, error);

    return finish_opening(source, status < 0 ? status : examine(source, error));
}

int line_source_open_bytes(struct line_source *source, const char *name, const char *bytes,
                           size_t length, struct error *error)
{
    int status = begin(source, name, -1, error);

    return finish_opening(source, status < 0 ? status : take_bytes(source, bytes, length, error));
}

void line_source_seek(struct line_source *source, int64_t offset)
{
    source->window_offset = larger(offset, source->first_offset);
    source->taken_bytes = source->filled_bytes = 0;
    source->at_end = false;
}

/* Moves what is left to the start of the window, and reads on. */
static int refill(struct line_source *source, struct error *error)
{
    size_t left = source->filled_bytes - source->taken_bytes;
    size_t room = LONGEST_LINE_BYTES - left;

    memmove(source->window, source->window + source->taken_bytes, left);
    source->window_offset += (int64_t)source->taken_bytes;
    source->taken_bytes = 0;

    int64_t offset = source->window_offset + (int64_t)left;
    ssize_t count;
    if (source->fd >= 0) {
        count = TEMP_FAILURE_RETRY(pread(source->fd, source->window + left, room, offset));
        if (count < 0)
            return error_io(error, errno, "read", source->name, offset);
    } else {
        count = clamp((int64_t)source->whole.length - offset, 0, (int64_t)room);
        if (count > 0)
            memcpy(source->window + left, source->whole.bytes + offset, (size_t)count);
    }
    source->filled_bytes = left + (size_t)count;
    source->window[source->filled_bytes] = '\0';
    source->at_end = count == 0;
    return 0;
}

/* Line by line, as a file that Excel saved may have had UTF-8 rows added to it. */
static int decode(struct line_source *source, struct source_line *line, struct error *error)
{
    if (text_is_utf8(line->text))
        return 0;
    source->converted = true;
    text_buffer_cut(&source->decoded, 0);
    int status = encoding_from_windows(line->text, line->length, &source->decoded, error);
    line->text = text_buffer_text(&source->decoded);
    line->length = source->decoded.length;
    return status;
}

int line_source_next(struct line_source *source, struct source_line *line, struct error *error)
{
    for (;;) {
        char *start = source->window + source->taken_bytes;
        size_t left = source->filled_bytes - source->taken_bytes;
        size_t length = left > 0 ? strcspn(start, "\r\n") : 0;

        while (length < left && start[length] == '\0')
            length += 1 + strcspn(start + length + 1, "\r\n");
        /* A carriage return at the end of the window may be half a line end. */
        bool is_whole = length + (length < left && start[length] == '\r') < left;
        if (!is_whole && !source->at_end && left < LONGEST_LINE_BYTES) {
            int status = refill(source, error);
            if (status < 0)
                return status;
            continue;
        }
        if (left == 0)
            return 0;
        *line = (struct source_line){start, length, "", !is_whole && !source->at_end};
        if (length < left)
            line->end = start[length] == '\n' ? "\n" : start[length + 1] == '\n' ? "\r\n" : "\r";
        start[length] = '\0';
        source->taken_bytes += length + strlen(line->end);
        int status = decode(source, line, error);
        return status < 0 ? status : 1;
    }
}

void line_source_close(struct line_source *source)
{
    free(source->window);
    source->window = NULL;
    text_buffer_free(&source->whole);
    text_buffer_free(&source->decoded);
}
