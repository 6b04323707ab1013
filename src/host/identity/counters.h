/* The kernel's own account of I/O, to set beside ours. Not for use inside a timed loop. */
#pragma once

#include <stdint.h>

#include "src/host/identity/hardware.h"

/* A reading, or the difference of two. A field that the kernel does not give is -1. */
struct device_counters {
    int64_t reads, read_bytes, read_ms;
    int64_t writes, write_bytes, write_ms;
    int64_t flushes; /* from the whole disk: partitions do not count them */
    int64_t busy_ms, queue_ms;
    int64_t disk_queue_ms; /* of the disks beneath: md does not time what it passes down */
    /* Reads and writes of the one disk beneath, for its other partitions too. */
    int64_t disk_requests, disk_bytes;
    /* The disks' requests, if the layer above them may have been told not to count its own. */
    int64_t witness_requests;
};

void device_counters_read(const struct device_identity *device, struct device_counters *counters);

/* The same from a saved tree of /sys (see sysfs.h). */
void device_counters_read_under(const char *root, const struct device_identity *device,
                                struct device_counters *counters);

/* Whether two devices have no counters but those they share, as multipath NVMe partitions do. */
bool devices_are_counted_together(const struct device_identity *first,
                                  const struct device_identity *second);

/* False if that is unknown. */
bool device_has_requests_in_flight(const struct device_identity *device);

/* after - before, allowing for fields that wrap at 32 bits. */
struct device_counters device_counters_since(const struct device_counters *before,
                                             const struct device_counters *after);

/* This process, all threads. The byte counts are those it sent to storage; -1 if unknown. */
struct process_counters {
    int64_t user_ns, system_ns;
    int64_t read_bytes, write_bytes;
};

void process_counters_read(struct process_counters *counters);
