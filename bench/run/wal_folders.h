/* The folders of --wal-dir, as one session uses them. */
#pragma once

#include "src/host/identity/hardware.h"
#include "src/host/scratch.h"
#include "src/host/target.h"
#include "src/settings/request.h"

struct wal_folder {
    struct target target;
    struct scratch scratch;
    struct hardware hardware;
    bool on_other_device;
};

/* Start with {0}. A folder is here once a case needs it; the session's own target never is. */
struct wal_folders {
    struct wal_folder items[MOST_WAL_DIRECTORIES];
    int count;
};

#define WAL_WITH_DATA (-1)

/* Passes the guards for a case's folder, unless it is known or is the target. It writes nothing. */
MUST_CHECK int wal_folders_open(struct wal_folders *folders, const char *path,
                                const struct target *target, const struct hardware *target_hardware,
                                struct error *error);

/* Which of them holds the case's WAL, or WAL_WITH_DATA. */
int wal_folders_find(const struct wal_folders *folders, const struct settings *settings);

MUST_CHECK int wal_folders_remove_scratch(struct wal_folders *folders, struct error *error);
void wal_folders_close(struct wal_folders *folders);
