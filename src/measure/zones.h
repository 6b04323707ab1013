/* The time that each zone of a region took to read, to find those far slower than their neighbours.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "src/base/error.h"

#define MOST_ZONES 65536

/* A disk's inner tracks run at half the rate of its outer ones, and that is no fault. */
#define SLOW_ZONE_FACTOR 3

struct zone {
    float sum_ns, bytes; /* of its timed requests; a zone with none is passed over */
    float usual_ns_per_byte;
    bool written; /* at some time: a drive may answer for blank zones without reading them */
};

struct zones {
    int64_t start_bytes, zone_bytes;
    int count;
    struct zone *list;
    float *scrap;
};

/* Zones are whole requests, which lie on multiples of their size. A failure leaves nothing to
 * close. */
MUST_CHECK int zones_open(struct zones *zones, int64_t start_bytes, int64_t end_bytes,
                          int64_t request_bytes, struct error *error);

void zones_record(struct zones *zones, int64_t offset_bytes, int64_t bytes, int64_t duration_ns,
                  bool blank);

/* After the last request: finds what is usual around each zone, among those as blank as it is. */
void zones_compare(struct zones *zones);

/* Its time over the usual one, or 0 if it was not timed. */
double zones_slowdown(const struct zones *zones, int zone);

/* Harmless on a zeroed record. */
void zones_close(struct zones *zones);
