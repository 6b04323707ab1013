/* The other names under which a target's blocks can be reached, and what those hold. */
#pragma once

#include "src/host/target.h"

/*
 * Refuses a file or device if anything under, over or beside it shares its blocks and is in use or
 * holds a signature there. The caller checks the target itself. It writes and holds nothing.
 */
MUST_CHECK int neighbours_check(const struct target *target, struct error *error);

/* Refuses two targets that are one file or folder, or that share blocks. */
MUST_CHECK int neighbours_check_apart(const struct target *first, const struct target *second,
                                      struct error *error);

/*
 * Whether losing the drive of one open file, folder or device would touch the other. A loop device
 * counts as a drive for the first, and as the file behind it too for the second.
 */
bool neighbours_share_drive(int first_fd, int second_fd);
