/* The free-space reserve: iobench leaves 5% of a filesystem, as a full one stops a database. */
#pragma once

#include <stdint.h>

#include "src/base/error.h"

/*
 * Fails with ENOSPC unless `needed_bytes` more fit above the reserve on the filesystem of `fd`.
 * Once the reserve is breached not even 0 bytes fit.
 * The message gives what is needed, what is free and the reserve. One system call, no allocation.
 */
MUST_CHECK int space_check(int fd, const char *path, int64_t needed_bytes, enum error_kind kind,
                           struct error *error);

/* The bytes free above the reserve, or -1 if the filesystem does not say. */
int64_t space_usable_bytes(int fd);

/*
 * Refuses to keep `needed_bytes` on tmpfs or a RAM disk unless that much memory is available. Their
 * stated size is only a limit, and filling them wakes the OOM killer.
 */
MUST_CHECK int space_check_memory(const char *path, int64_t needed_bytes, struct error *error);
