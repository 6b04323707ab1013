#include "src/base/path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static __attribute__((format(printf, 1, 0))) struct path format_list(const char *format,
                                                                     va_list arguments)
{
    struct path path;
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);

    if (length < 0 || (size_t)length >= sizeof path.text) {
        path.text[0] = '\0';
        errno = ENAMETOOLONG;
    }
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
    if (!given.text[0] || !realpath(given.text, resolved.text))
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

struct path path_folder(const char *path)
{
    return path_resolve("%.*s.", (int)(path_last_name(path) - path), path);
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

static bool exist_as_one(const char *first, const char *second)
{
    struct stat one;
    struct stat other;

    return stat(first, &one) == 0 && stat(second, &other) == 0 && same_inode(&one, &other);
}

bool paths_name_same_file(const char *first, const char *second)
{
    return exist_as_one(first, second) ||
           (strcmp(path_last_name(first), path_last_name(second)) == 0 &&
            exist_as_one(path_folder(first).text, path_folder(second).text));
}
