/* The index that `vacuum` cleans: pages of tuple ids, one for each row of the heap. */
#pragma once

#include "src/base/random.h"
#include "src/storage/dead_store.h"

struct index_config {
    int64_t rows, rows_per_page; /* of the heap */
    int64_t pages;               /* of the index */
    bool shuffled;
    uint64_t seed;
};

struct index_layout {
    struct index_config config;
    struct permutation order;
};

/* The fewest index pages that hold so many rows. */
int64_t index_fewest_pages(int64_t rows, int64_t page_bytes);

void index_layout_init(struct index_layout *layout, struct index_config config);

/*
 * Puts its share of the entries into a fresh page. A `furnish` hook for heap_write. Further pages
 * are those of further indexes on the same rows.
 */
void index_furnish(void *layout, void *page, int64_t page_number);

int64_t index_entry_count(void *page, int64_t page_bytes);

/* Looks every entry up, removes those that are dead, and returns their number. */
int64_t index_remove_dead(void *page, int64_t page_bytes, const struct dead_store *store);
