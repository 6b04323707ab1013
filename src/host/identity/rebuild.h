/* Whether an array under a target is short of a member, or busy with work of its own. */
#pragma once

#include "src/host/identity/hardware.h"

struct rebuild_state {
    char text[HARDWARE_TEXT_BYTES]; /* "md0 is resyncing"; empty if all is well, or unknown */
};

/* As it is now, for md, btrfs and, as root, dm-raid. `root` is explained in sysfs.h. */
struct rebuild_state rebuild_state_read(const char *root, const struct hardware *hardware);
