/* A pattern is one workload: what it is, what it will need, and who does it. */
#pragma once

#include "bench/actors/cast.h"
#include "bench/actors/needs.h"
#include "src/settings/configs.h"
#include "src/settings/defaults.h"

struct pattern {
    struct traits traits;

    /* Fills in what differs from nothing and one thread. The region is resolved by now. */
    void (*plan)(const struct settings *settings, struct needs *needs);

    /* Opens the relations of one round, and adds its leading actors. */
    int (*cast)(struct trial *trial, struct error *error);

    /* After they have all ended well, with the pool still open. Optional. */
    int (*epilogue)(struct trial *trial, struct error *error);
};

/* Two whole jobs share it. */
extern const struct table_layout job_table;

const struct pattern *pattern_of(const struct settings *settings);

struct needs needs_of(const struct settings *settings);
