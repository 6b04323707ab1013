#include "src/storage/btree.h"

#include "src/base/units.h"
#include "src/storage/page.h"

/* Of integer keys in an 8 kB page: leaves are built 90% full, and the levels above 70%. */
#define LEAF_ENTRIES 366
#define INNER_ENTRIES 285

struct btree_page {
    int64_t entry_count;
    struct btree_entry {
        int64_t first_key, page_number;
    } entries[];
};

struct btree btree_shape(int64_t keys, int64_t keys_per_heap_page, int64_t page_bytes)
{
    struct btree tree = {keys, keys_per_heap_page, LEAF_ENTRIES * page_bytes / (8 * KIB),
                         INNER_ENTRIES * page_bytes / (8 * KIB), .levels = 1};
    int64_t pages = tree.level_ends[0] = divide_up(keys, tree.leaf_entries);

    for (; pages > 1; tree.levels++) {
        pages = divide_up(pages, tree.inner_entries);
        tree.level_ends[tree.levels] = tree.level_ends[tree.levels - 1] + pages;
    }
    return tree;
}

void btree_furnish(void *context, void *page, int64_t page_number)
{
    const struct btree *tree = context;
    struct btree_page *body = (struct btree_page *)page_body(page);
    int64_t entries = tree->leaf_entries;
    int64_t keys_per_entry = 1;
    int64_t level_start = 0;
    int64_t below_start = 0;
    int level = 0;

    for (; page_number >= tree->level_ends[level]; level++) {
        keys_per_entry *= entries;
        entries = tree->inner_entries;
        below_start = level_start;
        level_start = tree->level_ends[level];
    }
    int64_t first = (page_number - level_start) * entries;
    body->entry_count = smaller(entries, divide_up(tree->keys, keys_per_entry) - first);
    for (int64_t entry = first; entry < first + body->entry_count; entry++)
        body->entries[entry - first] = (struct btree_entry){
            entry * keys_per_entry,
            level > 0 ? below_start + entry : entry / tree->keys_per_heap_page};
}

int64_t btree_search_page(const struct btree *tree, void *page, int64_t key)
{
    const struct btree_page *body = (struct btree_page *)page_body(page);
    int64_t low = 0;
    /* The count came from the disk, and may not have been verified. */
    int64_t high = clamp(body->entry_count, 1, tree->leaf_entries);

    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(body->entries[middle].first_key <= key ? &low : &high) = middle;
    }
    return body->entries[low].page_number;
}
