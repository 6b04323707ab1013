/* How block devices stack: partitions on disks, dm and md on members. Each is its sysfs folder. */
#pragma once

#include <sys/types.h>

#include "src/host/identity/sysfs.h"

/* The unit of sizes in sysfs and in dm's tables, whatever the device's own sector. */
#define KERNEL_SECTOR_BYTES 512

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

/* Whether it is a multipath NVMe namespace. */
bool block_has_paths(const char *disk);

/*
 * Visits the hidden devices that carry a multipath NVMe namespace's requests, each a child of its
 * controller's folder. Any other disk is its own only path.
 */
void block_each_path(const char *disk, void (*visit)(void *context, const char *path),
                     void *context);

/* Visits every whole device from the top of the stack to its bottom, the paths included. */
void block_each_layer(const char *device, void (*visit)(void *context, const char *layer),
                      void *context);

/* Whether `upper` is `lower`, or keeps its blocks on it. */
bool block_rests_on(const char *upper, const char *lower);

/* Reads "major:minor", and leaves `rest` after it. */
dev_t device_number_parse(const char *text, char **rest);

/* The number of the block device with that sysfs folder. 0 if it has none. */
dev_t device_number_of(const char *folder);

/* Its size, or 0. */
int64_t device_size_bytes(const char *folder);

/* Its name in /dev, which may not exist. */
struct path device_node_of(dev_t device);

/* Opens it read-only, with more `flags`. Returns the descriptor or -errno. */
int device_open(dev_t device, int flags);

/* Asks dm for a device's status or, by `flags`, its table. Only root may. */
struct dm_ioctl;
bool block_ask_mapper(struct dm_ioctl *reply, uint32_t reply_bytes, dev_t device, uint32_t flags);
