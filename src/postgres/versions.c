#include "src/postgres/versions.h"

#include <string.h>

#include "src/base/units.h"

/* clang-format off */
static const struct postgres_version versions[] = {
    {.name = "none"},
    {.name = "15", .is_server = true, .vacuum_ring_bytes = 256 * KIB,
     .io_concurrency = 1, .maintenance_io_concurrency = 10,
     .index_batch_pages = 1, .syncs_new_index = true, .wakes_wal_writer_by_page = true},
    {.name = "16", .is_server = true, .vacuum_ring_bytes = 256 * KIB,
     .io_concurrency = 1, .maintenance_io_concurrency = 10, .extends_in_bulk = true,
     .index_batch_pages = 1, .syncs_new_index = true, .wakes_wal_writer_by_page = true},
    {.name = "17", .is_server = true, .vacuum_ring_bytes = 2 * MIB, .combine_bytes = 128 * KIB,
     .io_concurrency = 1, .maintenance_io_concurrency = 10, .extends_in_bulk = true,
     .has_radix_store = true, .index_batch_pages = 32},
    {.name = "18", .is_server = true, .vacuum_ring_bytes = 2 * MIB, .combine_bytes = 128 * KIB,
     .io_concurrency = 16, .maintenance_io_concurrency = 16, .has_io_method = true,
     .checksums = true, .extends_in_bulk = true, .has_radix_store = true, .index_batch_pages = 32},
};
/* clang-format on */

const struct postgres_version *postgres_version_at(int64_t index)
{
    return index < (int64_t)COUNT_OF(versions) ? &versions[index] : NULL;
}

int64_t postgres_usual_version(void)
{
    int64_t index = 0;

    while (strcmp(versions[index].name, "18") != 0)
        index++;
    return index;
}
