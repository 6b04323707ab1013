/* A drive's health as `qualify` judges it, and as rows record it. */
#pragma once

#include "bench/qualify/verdict.h"
#include "src/host/identity/health_smartctl.h"

/* The row borrows the record's text. */
void health_record_put(const struct health_record *record, struct result *row);

/* Only a FAIL counts against the drive: a warning is advisory, and the unknown is SKIPPED. */
struct finding health_as_finding(const struct health_finding *health);

struct drive_health {
    struct health_survey first;
    struct health_record before, after;
};

/* Before the first case, and after the last. */
struct finding drive_health_begin(struct drive_health *health,
                                  const struct device_identity *device);
struct finding drive_health_end(struct drive_health *health, const struct device_identity *device);

/* Between cases. NAN, and no question to the drive, if it had none to give at the beginning. */
double drive_health_temperature_c(const struct drive_health *health,
                                  const struct device_identity *device);
