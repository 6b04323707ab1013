/* What iobench advises on: the sweeps that it measures, and the settings that each one decides. */
#pragma once

#include "src/settings/options.h"

#define MOST_CANDIDATES 8

enum version_index {
    POSTGRES_15 = 1,
    POSTGRES_16,
    POSTGRES_17,
    POSTGRES_18
};

/* A value to try. */
struct topic_value {
    const char *argument;            /* as iobench's option takes it; NULL ends the list */
    const char *conf_value;          /* as postgresql.conf takes it, if that differs */
    enum version_index since, until; /* 0: any */
    const char *also_set;            /* a setting that must be raised with it, or NULL */
};

enum topic_id {
    TOPIC_RING,
    TOPIC_CONCURRENCY,
    TOPIC_COMBINE,
    TOPIC_SYNC_METHOD,
    TOPIC_COMPRESSION,
    TOPIC_COUNT,
};

struct topic {
    const char *name;
    const char *pattern;
    enum option_id option;
    const char *size;  /* NULL: the heap of the checks */
    int time_factor;   /* times the profile's advice-time */
    const char *unit;  /* of the rate that is compared */
    double unit_pages; /* the pages in that unit; 0 if it counts operations */
    struct topic_value values[MOST_CANDIDATES + 1]; /* the cheapest first */
};
extern const struct topic topics[TOPIC_COUNT];

#define SETTING_COUNT 6

struct postgres_setting {
    const char *name;
    enum topic_id topic;
    const char *defaults[POSTGRES_18 + 1]; /* NULL in a version that lacks the setting */
};
extern const struct postgres_setting postgres_settings[SETTING_COUNT];

static inline const char *topic_conf_value(const struct topic_value *value)
{
    return value->conf_value ? value->conf_value : value->argument;
}

static inline bool topic_value_exists(const struct topic_value *value, int64_t version)
{
    return version >= value->since && (!value->until || version <= value->until);
}
