#include "bench/run/cache.h"

#include <fcntl.h>
#include <math.h>

#include "src/host/page_cache.h"
#include "src/storage/bulk.h"

static struct bulk_range region_of(const struct settings *settings)
{
    return (struct bulk_range){.offset_bytes = settings->offset_pages * settings->page_bytes,
                               .bytes = settings->size_pages * settings->page_bytes};
}

/* `cached_pct` may be NULL. */
static int arrange(const struct trial *trial, const struct place *place, struct bulk_range range,
                   bool ours, double *cached_pct, struct error *error)
{
    int64_t cache = trial->settings->cache;
    int64_t offset_bytes = place->base_bytes + range.offset_bytes;
    struct file file;

    int status = file_open(&file, place, O_RDONLY, error);
    /* Dirty pages cannot be evicted, and their write-back would run into the case. */
    if (status == 0 && ours && cache != CACHE_KEEP)
        status = file_sync(&file, true, error);
    if (status == 0 && cache == CACHE_COLD)
        status = page_cache_evict(file.fd, file.path, offset_bytes, range.bytes, error);
    if (status == 0 && cache == CACHE_WARM)
        status = bulk_read(&file, range, error);
    if (status == 0 && cached_pct)
        *cached_pct = fmax(*cached_pct, page_cache_percent(file.fd, offset_bytes, range.bytes));
    file_close(&file);
    return status;
}

int cache_arrange(struct trial *trial, const struct needs *needs, bool ours, struct chore *chore,
                  struct error *error)
{
    const struct settings *settings = trial->settings;
    struct bulk_range heap = region_of(settings);
    struct bulk_range index = {.bytes = needs->index_pages * settings->page_bytes};
    int status = 0;

    chore->activity = NULL;
    if (settings->cache == CACHE_WARM)
        heap.done_bytes = chore_begin(chore, "warming the cache", heap.bytes);
    if (needs->reads_index)
        status = arrange(trial, &trial->index.place, index, true, NULL, error);
    if (status == 0 && needs->reads_heap)
        status = arrange(trial, &trial->heap.place, heap, ours, &trial->findings.cached_pct, error);
    return status;
}

double cache_percent_now(const struct trial *trial)
{
    struct bulk_range range = region_of(trial->settings);
    struct error ignored = {0};
    struct file file;

    if (file_open(&file, &trial->heap.place, O_RDONLY, &ignored) < 0)
        return NAN;
    double percent = page_cache_percent(file.fd, range.offset_bytes, range.bytes);
    file_close(&file);
    return percent;
}
