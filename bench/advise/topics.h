/* What iobench advises on: for each setting, the values that it tries and the work that judges. */
#pragma once

#include <stdbool.h>

#define MOST_CANDIDATES 4 /* the value in force, and those to try */

struct workload {
    const char *name;
    const char *options; /* name=value, separated by spaces */
    int time_factor;     /* times the profile's advice-time */
    const char *unit;    /* of its rate */
    double unit_pages;   /* the pages in that unit; 0 if it counts operations */
    bool thinks;         /* with PostgreSQL's CPU time, so that a gain is not overstated */
    const struct workload *stand_in; /* without tables: for qualify, and for a raw device */
};

enum topic_id {
    TOPIC_RING,
    TOPIC_CONCURRENCY,
    TOPIC_MAINTENANCE_CONCURRENCY,
    TOPIC_COMBINE,
    TOPIC_PAGE_COST,
    TOPIC_SYNC_METHOD,
    TOPIC_COMPRESSION,
    TOPIC_COMMIT_DELAY,
    TOPIC_BACKGROUND_WRITER,
    TOPIC_WAL_SIZE,
    TOPIC_WAL_DIRECTORY,
    TOPIC_COUNT,
};

enum workload_part {
    PART_RACE,  /* run with each candidate; the rates decide */
    PART_GUARD, /* run with each candidate, which must not slow it */
    /* Run before those, with the value in force: the advice is worked out from them. */
    PART_FIRST,
    PART_SECOND,
    WORKLOAD_PARTS,
};

struct topic {
    const char *name;   /* the setting's, if it is one */
    const char *title;  /* for the `check` column of its runs */
    const char *option; /* takes the candidates; NULL if it has the setting's name */
    const struct workload *parts[WORKLOAD_PARTS];
    /*
     * The cheapest first. They lie far apart, so that noise seldom decides between two. Only those
     * beyond the value in force are tried: what somebody has raised is never undone.
     */
    const char *values[MOST_CANDIDATES - 1];
    bool is_unordered; /* so all the others are tried */
    bool is_quick;     /* qualify advises on it unasked */
    const char *price; /* of a change */
};
extern const struct topic topics[TOPIC_COUNT];
