#include "bench/patterns/pattern.h"

const struct pattern *const patterns[PATTERN_COUNT] = {
    [PATTERN_FORWARD] = &scan_pattern, [PATTERN_BACKWARD] = &scan_pattern,
    [PATTERN_RANDOM] = &scan_pattern,  [PATTERN_RING] = &ring_pattern,
    [PATTERN_WAL] = &wal_pattern,      [PATTERN_COMMIT] = &commit_pattern,
    [PATTERN_LOAD] = &load_pattern,    [PATTERN_VACUUM] = &vacuum_pattern,
};

struct needs needs_of(const struct settings *settings)
{
    struct needs needs = {.threads = 1, .depth = 1};

    patterns[settings->pattern]->plan(settings, &needs);
    needs.memory_bytes += needs.threads * (int64_t)sizeof(struct meter);
    if (!settings_use_wal(settings))
        return needs;

    needs.memory_bytes += settings->wal_buffer_pages * settings->page_bytes;
    needs.wal_write_bytes = needs.wal_bytes;
    /* Each flush writes the page that is still filling in full, and the next one writes it again.
     */
    if (wal_writes_whole_pages(settings))
        needs.wal_write_bytes += bounded_product(needs.wal_flushes, settings->page_bytes);
    if (settings->wal_init == WAL_ZERO_FILL)
        needs.wal_write_bytes += round_up(needs.wal_bytes, WAL_SEGMENT_BYTES);
    return needs;
}
