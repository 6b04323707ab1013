/* The last phase of a vacuum. */
#pragma once

#include "bench/actors/backend.h"

/* If it is worthwhile, scans the empty pages from `new_end_page` on backward, and cuts them off. */
MUST_CHECK int truncate_heap(struct backend *backend, int64_t new_end_page, struct error *error);
