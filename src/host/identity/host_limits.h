/* What the host allows this process, whatever the device could do: cgroups, quota and ulimit. */
#pragma once

#include "src/host/identity/hardware.h"
#include "src/host/identity/sysfs.h"

enum host_limit_id {
    HOST_LIMIT_READS, /* these four: a second, on the device */
    HOST_LIMIT_WRITES,
    HOST_LIMIT_READ_BYTES,
    HOST_LIMIT_WRITE_BYTES,
    HOST_LIMIT_CPU,   /* in millionths of one CPU */
    HOST_LIMIT_QUOTA, /* the bytes that are left */
    HOST_LIMIT_ADDRESS_SPACE,
    HOST_LIMIT_DATA,
    HOST_LIMIT_FILE_SIZE,
    HOST_LIMIT_COUNT,
};

struct host_limit {
    int64_t amount;  /* the tightest of its kind; -1 if there is none */
    char words[256]; /* the amount, and where it is set */
};

struct host_limits {
    struct host_limit of[HOST_LIMIT_COUNT];
    /* How long CPU limits have kept us from running so far: only its growth means anything. */
    int64_t cpu_throttled_ns;
};

/* `root` is THIS_MACHINE or a saved tree (see sysfs.h); quota and ulimit are always our own. */
void host_limits_read(struct host_limits *limits, const char *root,
                      const struct hardware *hardware);

/* The limit that can explain a failure with that errno, or NULL. */
const struct host_limit *host_limit_behind(const struct host_limits *limits, int code);
