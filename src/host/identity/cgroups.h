/* The control groups that this process is in, of version 1 and 2. */
#pragma once

#include "src/host/identity/sysfs.h"

/*
 * Visits the folder of our own group and of each above it, since all their limits apply.
 * `controller` is its name in version 1. Version 2 has one tree for all, with other file names.
 */
void cgroup_each(const char *root, const char *controller,
                 void (*visit)(void *context, const char *folder), void *context);
