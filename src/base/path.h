/* Paths, and the identity of the files that they name. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "src/base/macros.h"

/* A path by value, so that it can stand in an argument list. Empty: there is no such thing. */
struct path {
    char text[PATH_MAX];
};

/* Empty, with errno set, if it would be too long. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1);

/* The same with every link followed. Empty, with errno set, if it does not exist. */
struct path path_resolve(const char *format, ...) PRINTF_LIKE(1);

/* Where an open file is now. */
struct path path_of_descriptor(int fd);

const char *path_last_name(const char *path);

/* The resolved folder that holds the last name, which itself need not exist. */
struct path path_folder(const char *path);

/* Cuts off the last name. False if nothing is left. */
bool path_go_up(struct path *path);

/* What follows `folder` in `path`: "" or "/more". NULL if the path is not that folder or in it. */
const char *path_below(const char *path, const char *folder);

/* Whether two paths name one file, or would once it is created. */
bool paths_name_same_file(const char *first, const char *second);

static inline bool same_inode(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}
