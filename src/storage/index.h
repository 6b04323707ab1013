/* The index that `vacuum` cleans: pages of tuple ids, one for each row of the heap. */
#pragma once

#include "src/base/random.h"
#include "src/settings/settings.h"
#include "src/storage/dead_store.h"

struct index_layout {
    int64_t rows, rows_per_page; /* of the heap */
    int64_t pages;               /* of the index */
    bool shuffled;
    struct permutation order;
};

/* The fewest index pages that hold the heap's rows. */
int64_t index_fewest_pages(const struct settings *settings);

void index_layout_init(struct index_layout *layout, const struct settings *settings);

/* Puts its share of the entries into a fresh page. A `furnish` hook for heap_write. */
void index_furnish(void *layout, void *page, int64_t page_number);

int64_t index_entry_count(void *page, int64_t page_bytes);

/* Looks every entry up, removes those that are dead, and returns their number. */
int64_t index_remove_dead(void *page, int64_t page_bytes, const struct dead_store *store);
