/* The kernel's table of mounts, /proc/self/mountinfo. */
#pragma once

#include <sys/types.h>

#include "src/host/identity/sysfs.h"

#define NO_MOUNT_ID (-1)

struct mount {
    int64_t id;
    dev_t device;
    struct path inner_path; /* the part of the filesystem that is mounted: "/" unless bound */
    struct path point;
    char type[32];
    struct path source;
    char options[4 * PATH_MAX]; /* the mount's, then the filesystem's */
};

/* The id of the mount that an open file is on, or NO_MOUNT_ID. */
int64_t mount_id_of(int fd);

/* Finds the mount with that id; failing that, the one that holds the resolved `path`. */
bool mount_find(struct mount *mount, const char *root, int64_t id, const char *path);

/* Whether the whole `option`, such as "nobarrier" or "barrier=0", is set. */
bool mount_has_option(const struct mount *mount, const char *option);

/* The value of "name=value", or an empty path. */
struct path mount_option_value(const struct mount *mount, const char *name);
