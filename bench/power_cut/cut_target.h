/* What the writer and the check both need to know of a target. */
#pragma once

#include "bench/power_cut/witness.h"
#include "src/base/path.h"
#include "src/host/target.h"

/* The file that holds the test in a folder. Unlike scratch, it has to outlive its run. */
struct path cut_file_in(const char *folder);

struct witness_subject cut_subject_of(const struct target *target);

/* O_DIRECT if the target can take such pages that way, and otherwise 0. */
int cut_direct_flag(const struct target *target, int64_t page_bytes);
