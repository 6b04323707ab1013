/* How an index build sorts its entries in the memory that it has. */
#pragma once

#include "src/postgres/versions.h"

/* A new leaf is left a tenth empty, and each entry has a line pointer. */
#define LEAF_FILL_PCT 90
#define SMALLEST_ENTRY_BYTES 16 /* that of an integer key */

struct sort_input {
    int64_t rows, leaf_pages, page_bytes;
    int64_t work_mem_bytes;
};

struct sort_plan {
    int64_t memory_bytes; /* what all of it would take in memory */
    int64_t runs;         /* 1 if it fits there */
    int64_t spill_pages;  /* of all runs in the temporary file; 0 if it fits */
    int64_t merge_order;  /* the most runs that are merged at once */
    int64_t merge_passes; /* that write the file again, before the one that feeds the leaves */
};

struct sort_plan sort_plan_of(const struct postgres_version *version, struct sort_input input);

/* The leaves of an index on an integer. */
int64_t sort_usual_leaf_pages(int64_t rows, int64_t page_bytes);
