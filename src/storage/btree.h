/* A B-tree over the keys 0 to count - 1, as full as PostgreSQL builds one. It is only read. */
#pragma once

#include <stdint.h>

#define MOST_BTREE_LEVELS 16

/* The leaves come first in its file, then each level above them, and the root last. */
struct btree {
    int64_t keys, keys_per_heap_page;
    int64_t leaf_entries, inner_entries;
    int levels;
    int64_t level_ends[MOST_BTREE_LEVELS]; /* one past each level's last page */
};

struct btree btree_shape(int64_t keys, int64_t keys_per_heap_page, int64_t page_bytes);

static inline int64_t btree_pages(const struct btree *tree)
{
    return tree->level_ends[tree->levels - 1];
}

/* Puts its entries into a fresh page. A `furnish` hook for heap_write, with the tree as context. */
void btree_furnish(void *tree, void *page, int64_t page_number);

/* Where the page says to go for the key: to a page of the level below, or from a leaf to the heap.
 */
int64_t btree_search_page(const struct btree *tree, void *page, int64_t key);
