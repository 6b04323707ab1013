/* Dead tuple ids as a sorted array: six bytes each, at most 1 GB, found by binary search. */
#include "src/base/units.h"
#include "src/storage/dead_store.h"

#define LARGEST_ARRAY_BYTES (GIB - 1)

struct tuple_id {
    uint16_t page_high, page_low, row;
};

static uint64_t key_at(const struct dead_store *store, int64_t index)
{
    const struct tuple_id *id = (const struct tuple_id *)store->memory.start + index;
    return (uint64_t)id->page_high << 32 | (uint64_t)id->page_low << 16 | id->row;
}

/* The index of the first id that is not below the key. */
static int64_t lower_bound(const struct dead_store *store, uint64_t key)
{
    int64_t low = 0;
    int64_t high = store->tuples;

    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (key_at(store, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t array_memory_bytes(int64_t limit_bytes, int64_t pages, int64_t rows_per_page)
{
    return smaller(smaller(limit_bytes, LARGEST_ARRAY_BYTES),
                   pages * rows_per_page * (int64_t)sizeof(struct tuple_id));
}

static bool array_is_full(const struct dead_store *store)
{
    int64_t capacity =
        smaller(store->limit_bytes, LARGEST_ARRAY_BYTES) / (int64_t)sizeof(struct tuple_id);
    return capacity - store->tuples < MOST_ROWS_PER_PAGE;
}

static void array_add(struct dead_store *store, uint32_t page, const uint16_t *rows, int row_count)
{
    struct tuple_id *ids = (struct tuple_id *)store->memory.start;

    for (int index = 0; index < row_count; index++)
        ids[store->tuples++] =
            (struct tuple_id){(uint16_t)(page >> 16), (uint16_t)page, rows[index]};
    store->used_bytes = store->tuples * (int64_t)sizeof *ids;
}

static bool array_contains(const struct dead_store *store, uint32_t page, uint16_t row)
{
    uint64_t key = (uint64_t)page << 16 | row;

    /* When the heap takes several passes, most ids lie outside this one's range. */
    if (store->tuples == 0 || key < key_at(store, 0) || key > key_at(store, store->tuples - 1))
        return false;
    return key_at(store, lower_bound(store, key)) == key;
}

static int64_t array_next_page(const struct dead_store *store, int64_t page)
{
    int64_t index = lower_bound(store, (uint64_t)page << 16);
    return index < store->tuples ? (int64_t)(key_at(store, index) >> 16) : -1;
}

static int64_t array_fillings(int64_t limit_bytes, int64_t pages, int64_t rows,
                              int64_t rows_per_page)
{
    int64_t capacity = smaller(limit_bytes, LARGEST_ARRAY_BYTES) / (int64_t)sizeof(struct tuple_id);

    (void)pages;
    (void)rows_per_page;
    return divide_up(rows, capacity - MOST_ROWS_PER_PAGE);
}

const struct dead_store_methods dead_array_methods = {
    array_memory_bytes, array_is_full, array_add, array_contains, array_next_page, array_fillings,
};
