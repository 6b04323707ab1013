#include "src/storage/dead_store.h"

#include "src/storage/choices.h"

const struct dead_store_methods *dead_store_methods_of(int64_t kind)
{
    return kind == DEAD_STORE_ARRAY ? &dead_array_methods : &dead_radix_methods;
}

int dead_store_open(struct dead_store *store, int64_t kind, int64_t limit_bytes, int64_t pages,
                    int64_t rows_per_page, struct error *error)
{
    *store =
        (struct dead_store){.methods = dead_store_methods_of(kind), .limit_bytes = limit_bytes};
    return memory_map(&store->memory,
                      store->methods->memory_bytes(limit_bytes, pages, rows_per_page),
                      "dead tuple ids", error);
}

void dead_store_clear(struct dead_store *store)
{
    store->used_bytes = store->tuples = 0;
    store->root = 0;
    store->levels = 0;
}

void dead_store_close(struct dead_store *store)
{
    memory_unmap(&store->memory);
}
