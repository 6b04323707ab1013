/* Keeps our files out of a PostgreSQL cluster, whose backups would copy them or fail on them. */
#pragma once

#include "src/base/error.h"

/*
 * Refuses a folder in a running server's data directory, or in a WAL directory or tablespace that
 * lies elsewhere, and names a better one.
 */
MUST_CHECK int cluster_check_outside(const char *folder, struct error *error);
