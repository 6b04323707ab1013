/* After the cut: reads the region, and holds every page to the last write that the witness has. */
#pragma once

#include "bench/power_cut/witness.h"
#include "bench/run/monitor.h"

/* In rising order: a page is named for the worst of its sectors. */
enum cut_damage {
    CUT_INTACT,
    CUT_LOST,      /* nothing of the write is there, but older data or blanks */
    CUT_TORN,      /* some sectors of it are there, and some are older */
    CUT_CORRUPT,   /* a sector is nothing that was ever written */
    CUT_MISPLACED, /* a sound sector that was written somewhere else */
    CUT_UNREADABLE,
    CUT_DAMAGE_COUNT,
};

struct cut_casualty {
    enum cut_damage damage;
    int64_t offset_bytes, write;
    int64_t meant_offset_bytes; /* of a misplaced sector */
};

#define MOST_LISTED_CASUALTIES 20

struct cut_findings {
    char doubt[1024]; /* why there is no verdict; empty if there is one */
    int64_t damaged_pages;
    struct {
        int64_t pages, oldest_write, newest_write;
    } kinds[CUT_DAMAGE_COUNT];
    struct cut_casualty listed[MOST_LISTED_CASUALTIES]; /* the first on the target */
    int64_t checked_writes; /* pages held to an acknowledged write since the fill */
    int64_t excused_pages;  /* torn or spoiled by a write that was not acknowledged */
    int64_t newest_write;   /* that is on the target */
};

/* Only reads. `path` is what the writer was given, or the file that it made there. */
MUST_CHECK int cut_check(struct cut_findings *findings, const struct witness *witness,
                         const char *path, struct preparation *progress, struct error *error);
