#include "src/host/identity/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/text.h"

/* Every key that we look for stands this near the start of its file. */
#define KEYED_FILE_BYTES 8192

static __attribute__((format(printf, 1, 0))) struct path format_list(const char *format,
                                                                     va_list arguments)
{
    struct path path;
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);

    if (length < 0 || (size_t)length >= sizeof path.text)
        path.text[0] = '\0';
    return path;
}

struct path path_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct path path = format_list(format, arguments);
    va_end(arguments);
    return path;
}

struct path path_resolve(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct path given = format_list(format, arguments);
    va_end(arguments);

    struct path resolved;
    if (!realpath(given.text, resolved.text))
        resolved.text[0] = '\0';
    return resolved;
}

struct path path_of_descriptor(int fd)
{
    struct path path;
    ssize_t length =
        readlink(path_format("/proc/self/fd/%d", fd).text, path.text, sizeof path.text - 1);

    path.text[larger(length, 0)] = '\0';
    return path;
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_go_up(struct path *path)
{
    char *slash = strrchr(path->text, '/');

    *(slash ? slash : path->text) = '\0';
    return path->text[0] != '\0';
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    if (strncmp(path, folder, length) != 0)
        return NULL;
    return path[length] == '/' || path[length] == '\0' ? path + length : NULL;
}

static int is_not_hidden(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Not by glob(), which in glibc frees its matches twice if memory runs out. */
void sysfs_each(const char *folder, const char *pattern,
                void (*visit)(void *context, const char *path), void *context)
{
    size_t length = strcspn(pattern, "/");
    struct path part = path_format("%.*s", (int)length, pattern);
    const char *rest = pattern + length + (pattern[length] == '/');
    struct dirent **entries = NULL;

    if (!folder[0])
        return;
    if (!pattern[0]) {
        visit(context, folder);
    } else if (!strchr(part.text, '*')) {
        sysfs_each(path_resolve("%s/%s", folder, part.text).text, rest, visit, context);
    } else {
        int count = scandir(folder, &entries, is_not_hidden, alphasort);
        for (int index = 0; index < count; index++) {
            const char *name = entries[index]->d_name;
            if (fnmatch(part.text, name, 0) == 0)
                sysfs_each(path_resolve("%s/%s", folder, name).text, rest, visit, context);
            free(entries[index]);
        }
        free(entries);
    }
}

static void keep_first(void *context, const char *path)
{
    struct path *first = context;

    if (!first->text[0])
        *first = path_format("%s", path);
}

struct path sysfs_first(const char *folder, const char *pattern)
{
    struct path first = {""};

    sysfs_each(folder, pattern, keep_first, &first);
    return first;
}

bool sysfs_has(const char *folder, const char *name)
{
    return folder[0] && access(path_format("%s/%s", folder, name).text, F_OK) == 0;
}

size_t sysfs_bytes(const char *folder, const char *name, void *buffer, size_t size)
{
    int fd = folder[0] ? open(path_format("%s/%s", folder, name).text, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 0;

    /* The kernel makes these files up in one go, so one read takes all that fits. */
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, buffer, size));
    close(fd);
    return (size_t)larger(length, 0);
}

bool sysfs_text(const char *folder, const char *name, char *buffer, size_t size)
{
    buffer[sysfs_bytes(folder, name, buffer, size - 1)] = '\0';
    text_copy(buffer, size, text_trim(buffer));
    return buffer[0] != '\0';
}

static int64_t leading_number(const char *text)
{
    return isdigit((unsigned char)text[0]) ? strtoll(text, NULL, 10) : -1;
}

int64_t sysfs_number(const char *folder, const char *name)
{
    char text[32];

    return sysfs_text(folder, name, text, sizeof text) ? leading_number(text) : -1;
}

bool sysfs_keyed_text(const char *folder, const char *name, const char *key, char *buffer,
                      size_t size)
{
    char content[KEYED_FILE_BYTES];
    size_t key_length = strlen(key);

    buffer[0] = '\0';
    sysfs_text(folder, name, content, sizeof content);
    for (char *rest = content, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, key, key_length) != 0)
            continue;
        size_t gap = strspn(line + key_length, ": \t");
        if (gap > 0) {
            text_copy(buffer, size, text_trim(line + key_length + gap));
            return true;
        }
    }
    return false;
}

int64_t sysfs_keyed_number(const char *folder, const char *name, const char *key)
{
    char text[32];

    return sysfs_keyed_text(folder, name, key, text, sizeof text) ? leading_number(text) : -1;
}
