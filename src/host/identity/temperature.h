/* A drive's temperature, from the kernel's sensors: NVMe's, and drivetemp for SATA. */
#pragma once

#include "src/host/identity/hardware.h"

/* NAN if unknown. */
struct temperature {
    double celsius;
    double warning_celsius; /* above this the drive may slow itself down */
};

/* Of the hottest disk. It sends each a command, so it is not for a timed loop. */
struct temperature temperature_read(const struct device_identity *device);
struct temperature temperature_read_under(const char *root, const struct device_identity *device);
