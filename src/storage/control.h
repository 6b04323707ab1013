/* The control file, beside the WAL: it says where recovery starts. A raw device has none. */
#pragma once

#include "src/storage/wal.h"

#define CONTROL_FILE_BYTES (8 * KIB)

/* Opens, writes, syncs and closes it. */
MUST_CHECK int control_write(const struct wal *wal, int64_t redo_lsn, struct error *error);

/* From the device, and not from the page cache. */
MUST_CHECK int control_read(const struct wal *wal, int64_t *redo_lsn, struct error *error);
