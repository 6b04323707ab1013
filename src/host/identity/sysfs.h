/*
 * The small text files of /sys and /proc. Functions that start from the top take a `root` to put
 * before those paths: THIS_MACHINE, or a folder that holds a saved tree.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/path.h"

#define THIS_MACHINE ""

/* Calls `visit` with each resolved path that the shell pattern matches, in order of name. */
void sysfs_each(const char *folder, const char *pattern,
                void (*visit)(void *context, const char *path), void *context);

/* The first of those, or empty. */
struct path sysfs_first(const char *folder, const char *pattern);

bool sysfs_has(const char *folder, const char *name);

/* Reads up to `size` bytes and returns how many; 0 on any failure. */
size_t sysfs_bytes(const char *folder, const char *name, void *buffer, size_t size);

/* The trimmed text. False, with an empty buffer, if there is none. */
bool sysfs_text(const char *folder, const char *name, char *buffer, size_t size);

/* -1 unless the file starts with a number that is not negative. */
int64_t sysfs_number(const char *folder, const char *name);

/* In a file of "key: value" or "key value" lines, the value of the first such line. */
bool sysfs_keyed_text(const char *folder, const char *name, const char *key, char *buffer,
                      size_t size);
int64_t sysfs_keyed_number(const char *folder, const char *name, const char *key);
