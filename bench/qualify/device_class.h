/* Chooses a built-in profile from what a device says of itself and from how it behaves. */
#pragma once

#include "bench/qualify/verdict.h"

struct device_class {
    const char *profile;
    char why[REASON_BYTES];
};

/* The mean time of one direct random read. */
struct latency_probe {
    double mean_us; /* NAN if there was no probe */
    bool flattered; /* a cache, a hole or a blank device may have answered */
};

struct device_class device_class_detect(const struct hardware *hardware,
                                        struct latency_probe probe);
