/* How block devices stack: partitions on disks, dm and md on members. Each is its sysfs folder. */
#pragma once

#include <sys/types.h>

#include "src/host/identity/sysfs.h"

/* These return an empty path if there is no such device. */
struct path block_by_number(const char *root, dev_t number);
struct path block_by_name(const char *root, const char *name);

/* From a path in /dev, which inside a container may not exist. */
struct path block_by_node(const char *root, const char *node);

/* A partition's disk; anything else is its own. Only disks have a queue/ folder. */
struct path block_whole_disk(const char *device);

/* Visits the whole disks at the bottom of the stack. A disk that is used twice is visited twice. */
void block_each_disk(const char *device, void (*visit)(void *context, const char *disk),
                     void *context);

/*
 * Visits the hidden devices that carry a multipath NVMe namespace's requests, each a child of its
 * controller's folder. Any other disk is its own only path.
 */
void block_each_path(const char *disk, void (*visit)(void *context, const char *path),
                     void *context);

/* Whether `upper` is `lower`, or keeps its blocks on it. */
bool block_rests_on(const char *upper, const char *lower);
