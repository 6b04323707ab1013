#include "reports/csv/seal.h"

#include <regex.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/text.h"

#define SEAL_WORDS "iobench replaces this file only while it has the check sum "
#define WRAP_COLUMNS_IN_1_0 100

struct seal {
    char text[128];
};

static bool is_zip(const char *bytes)
{
    return strncmp(bytes, "PK", 2) == 0;
}

/* Its length depends only on the kind of file. */
static struct seal seal_of(const char *bytes, size_t length)
{
    const char *before = bytes[0] == '<' ? "<!-- " : is_zip(bytes) ? "" : "\n# ";
    const char *after = bytes[0] == '<' ? " -->\n" : is_zip(bytes) ? "" : "\n";
    struct seal seal;

    text_format(seal.text, sizeof seal.text, "%s" SEAL_WORDS "%016llx%s", before,
                (unsigned long long)XXH3_64bits(bytes, length), after);
    return seal;
}

void seal_add(struct text_buffer *content)
{
    const char *bytes = text_buffer_text(content);

    /* An archive ends with the length of its comment, in two bytes. */
    if (is_zip(bytes)) {
        char comment_length[2] = {(char)strlen(seal_of(bytes, 0).text)};
        text_buffer_cut(content, content->length - sizeof comment_length);
        text_buffer_add_bytes(content, comment_length, sizeof comment_length);
    }
    bytes = text_buffer_text(content);
    text_buffer_add(content, seal_of(bytes, content->length).text);
}

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matched = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matched;
}

/* Joins the comment lines that 1.0 broke because their next word did not fit. */
static void unwrap_comments(struct text_buffer *joined, const char *text)
{
    size_t previous_length = 0;

    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        size_t indent = strncmp(line, "# ", 2) == 0 ? 1 + strspn(line + 1, " ") : 0;
        bool continues =
            indent > 0 && previous_length + 1 + strcspn(line + indent, " \n") > WRAP_COLUMNS_IN_1_0;
        text_buffer_format(joined, "%s%.*s", continues ? " " : "\n",
                           (int)(length - (continues ? indent : 0)),
                           line + (continues ? indent : 0));
        previous_length = length;
        line += length + (line[length] == '\n');
    }
}

#define REST "[^\n]*"
#define MEASURED "(\n#)? median " REST
#define REMARK                                                                                     \
    "(\n# (io_max_combine_limit caps|PostgreSQL uses all|at most io_workers|remove the #)" REST ")*"
#define KEPT                                                                                       \
    "# keep PostgreSQL's default" REST MEASURED REMARK                                             \
    "\n(vacuum_buffer_usage_limit = (256kB|2MB)|effective_io_concurrency = (1|16)|"                \
    "maintenance_io_concurrency = (10|16)|io_combine_limit = 128kB|wal_sync_method = fdatasync|"   \
    "wal_compression = off)"
#define CHANGED                                                                                    \
    "# [0-9.]+ times as fast" REST MEASURED REMARK                                                 \
    "\n(vacuum_buffer_usage_limit = (256kB|(2|4|8|16|32)MB)|"                                      \
    "(effective|maintenance)_io_concurrency = (1|4|10|16|32|64|128)|"                              \
    "io_combine_limit = [0-9]+[kM]B(\nio_max_combine_limit = [0-9]+[kM]B)?|"                       \
    "wal_sync_method = (open_datasync|fsync|open_sync)|#wal_compression = (lz4|zstd))"

/* Whether every line is one that 1.0 could have written there. */
static bool is_plain_advice_of_1_0(const char *text)
{
    struct text_buffer joined = {0};

    unwrap_comments(&joined, text);
    bool plain =
        matches(text_buffer_text(&joined),
                "^\n# iobench advice for" REST "[\n ](# )?It assumes: " REST
                "(device|--wal-dir)\\.(\n\n(# No advice on " REST "|" KEPT "|" CHANGED "))*$");
    text_buffer_free(&joined);
    return plain;
}

static bool ends_with(const struct text_buffer *content, const char *ending)
{
    size_t length = strlen(ending);

    return content->length >= length &&
           memcmp(text_buffer_text(content) + content->length - length, ending, length) == 0;
}

enum seal_state seal_examine(const struct text_buffer *content)
{
    const char *bytes = text_buffer_text(content);
    size_t seal_length = strlen(seal_of(bytes, 0).text);

    if (content->length > seal_length &&
        ends_with(content, seal_of(bytes, content->length - seal_length).text))
        return SEAL_INTACT;
    if (strstr(bytes, SEAL_WORDS) || strlen(bytes) != content->length)
        return SEAL_BROKEN;
    return ends_with(content, "</body>\n</html>\n") || is_plain_advice_of_1_0(bytes) ? SEAL_FROM_1_0
                                                                                     : SEAL_BROKEN;
}
