/* The disks' volatile caches, and whether the kernel's flushes reach them. */
#pragma once

#include "src/host/identity/hardware.h"

/* Takes `flush_dropper`. */
#define DROPPED_FLUSHES_FORMAT                                                                     \
    "the kernel drops every flush, because queue/write_cache of %s says write through over a "     \
    "drive that caches writes"

/* Adds a disk at the bottom of the stack to `write_cache` and `fua`. */
void write_cache_add_disk(struct device_identity *device, const char *root, const char *disk);

/* Sets `drops_flushes` and `flush_dropper`, if a layer at or under `folder` does that. */
void write_cache_find_dropper(struct device_identity *device, const char *root, const char *folder);
