#include "src/settings/defaults.h"

#include "src/settings/postgres.h"

/* Sets a field unless the user gave its option. */
#define SUGGEST(id, field, value)                                                                  \
    (void)(settings->given[id] || (settings->field = (int64_t)(value), true))

#define SMALLEST_POOL_PAGES 16

/* PostgreSQL's own constants. */
#define WAL_BUFFERS_DIVISOR 32       /* wal_buffers = -1 */
#define BULK_WRITE_PAGES 32          /* in one WAL record of an index build, from 17 */
#define IO_COMBINE_BYTES (128 * KIB) /* io_combine_limit */
#define PROCESS_SLOTS 174            /* share the pool's pins, with the default max_connections */

/* Version 18 reads ahead through a stream, as far as one process may pin buffers. */
static int64_t stream_distance_pages(const struct settings *settings)
{
    return larger(1, smaller((IO_CONCURRENCY + 1) * settings->combine_pages,
                             settings->pool_pages / PROCESS_SLOTS));
}

static void suggest_postgres_reads(struct settings *settings)
{
    bool streams = settings->postgres >= POSTGRES_18;
    int64_t combine_pages = IO_COMBINE_BYTES / settings->page_bytes;

    if (streams && settings->pattern != PATTERN_BACKWARD)
        SUGGEST(OPTION_DRIVER, driver, DRIVER_WORKER);
    bool asynchronous = settings->driver != DRIVER_SYNC;
    bool can_prefetch = asynchronous || !settings->direct;

    if (settings->pattern == PATTERN_BACKWARD) {
        SUGGEST(OPTION_PREFETCH, prefetch_pages, can_prefetch ? TRUNCATION_WINDOW_PAGES : 0);
    } else if (settings->pattern == PATTERN_RANDOM) {
        SUGGEST(OPTION_PREFETCH, prefetch_pages, !can_prefetch ? 0 : streams ? IO_CONCURRENCY : 1);
    } else if (settings->pattern == PATTERN_FORWARD) {
        /* A sequential scan never gives advice: it leaves that to the kernel's read-ahead. */
        SUGGEST(OPTION_COMBINE, combine_pages,
                settings->postgres >= POSTGRES_17 ? combine_pages : 1);
        if (streams && asynchronous) {
            SUGGEST(OPTION_PREFETCH_MODE, prefetch_mode, PREFETCH_STREAM);
            SUGGEST(OPTION_PREFETCH, prefetch_pages, stream_distance_pages(settings));
        }
    } else if (streams) {
        SUGGEST(OPTION_COMBINE, combine_pages, combine_pages);
        SUGGEST(OPTION_PREFETCH, prefetch_pages, stream_distance_pages(settings));
    }
}

static void suggest_postgres(struct settings *settings, const struct sweep *sweep)
{
    int64_t version = settings->postgres;
    int64_t page_bytes = settings->page_bytes;

    /* Unless the pool is given, it is large enough that the cap leaves a given ring alone. */
    if (pattern_in(settings, POOL_PATTERNS))
        SUGGEST(OPTION_POOL, pool_pages,
                larger(settings->pool_pages, sweep->largest_ring_pages * RING_CAP_DIVISOR));
    SUGGEST(OPTION_RING, ring_pages, (version >= POSTGRES_17 ? 2 * MIB : 256 * KIB) / page_bytes);
    SUGGEST(OPTION_WAL_BUFFERS, wal_buffer_pages,
            clamp(settings->pool_pages / WAL_BUFFERS_DIVISOR, 8, WAL_SEGMENT_BYTES / page_bytes));
    SUGGEST(OPTION_CHECKSUMS, checksums, version >= POSTGRES_18);
    SUGGEST(OPTION_EXTEND, extend, version >= POSTGRES_16 ? EXTEND_FALLOCATE : EXTEND_ZERO);
    SUGGEST(OPTION_DEAD_STORE, dead_store,
            version >= POSTGRES_17 ? DEAD_STORE_RADIX : DEAD_STORE_ARRAY);
    SUGGEST(OPTION_FLUSH, flush, FLUSH_SEGMENT);
    if (settings->pattern == PATTERN_WAL)
        SUGGEST(OPTION_BATCH, batch_pages, version >= POSTGRES_17 ? BULK_WRITE_PAGES : 1);
    if (pattern_in(settings, HEAP_PATTERNS))
        suggest_postgres_reads(settings);
}

static void cap_rings(struct bench_case *bench_case)
{
    struct settings *settings = &bench_case->settings;
    int64_t cap_pages = settings->pool_pages / RING_CAP_DIVISOR;

    bench_case->ring_capped = pattern_in(settings, POOL_PATTERNS) &&
                              larger(settings->ring_pages, settings->load_ring_pages) > cap_pages;
    settings->ring_pages = smaller(settings->ring_pages, cap_pages);
    settings->load_ring_pages = smaller(settings->load_ring_pages, cap_pages);
}

void defaults_complete(struct bench_case *bench_case, const struct sweep *sweep)
{
    struct settings *settings = &bench_case->settings;
    bool whole_job = settings->pattern == PATTERN_LOAD || settings->pattern == PATTERN_VACUUM;

    SUGGEST(OPTION_DIRECT, direct, settings->driver == DRIVER_LIBAIO);
    SUGGEST(OPTION_CLIENTS, clients, settings->pattern == PATTERN_COMMIT);
    SUGGEST(OPTION_TIME, time_ns, whole_job ? 0 : larger(settings->time_ns, settings->min_time_ns));
    SUGGEST(OPTION_POOL, pool_pages, larger(settings->pool_pages, sweep->largest_ring_pages));
    if (settings->pattern == PATTERN_RANDOM)
        SUGGEST(OPTION_READAHEAD, readahead, READAHEAD_OFF);
    if (sweep->compresses) {
        SUGGEST(OPTION_FILL, fill, FILL_ROWS);
        SUGGEST(OPTION_FLUSH, flush, FLUSH_SEGMENT);
    }
    if (settings->postgres != POSTGRES_NONE)
        suggest_postgres(settings, sweep);

    bool copies_through_ring = settings->pattern == PATTERN_LOAD && settings->ring_pages > 0;
    SUGGEST(OPTION_LOAD_RING, load_ring_pages, copies_through_ring ? settings->load_ring_pages : 0);
    if (settings->postgres != POSTGRES_NONE)
        cap_rings(bench_case);
    SUGGEST(OPTION_RING, ring_pages, smaller(settings->ring_pages, settings->pool_pages));
    SUGGEST(OPTION_LOAD_RING, load_ring_pages,
            smaller(settings->load_ring_pages, settings->pool_pages));
    if (settings->flush == FLUSH_BATCH)
        SUGGEST(OPTION_WAL_BUFFERS, wal_buffer_pages,
                larger(settings->wal_buffer_pages, settings->batch_pages));
}

static void check_reads(struct bench_case *bench_case)
{
    const struct settings *settings = &bench_case->settings;
    bool advises = settings->driver == DRIVER_SYNC && settings->prefetch_pages > 0 &&
                   !(settings->postgres >= POSTGRES_18 && pattern_in(settings, POOL_PATTERNS));

    if (settings->direct && advises)
        case_skip(bench_case, "the sync driver prefetches into the page cache, which --direct "
                              "bypasses; use --driver io_uring, or leave out --direct");
    if (settings->driver == DRIVER_LIBAIO && !settings->direct)
        case_skip(bench_case, "libaio is synchronous without --direct; use --direct, or "
                              "--driver io_uring");
    if (settings->direct && settings->cache == CACHE_WARM)
        case_skip(bench_case, "--direct bypasses the page cache, so it cannot be warm");
}

static void check_writes(struct bench_case *bench_case)
{
    const struct settings *settings = &bench_case->settings;
    bool exact_appends = settings->pattern == PATTERN_WAL && settings->flush == FLUSH_BATCH;

    if (settings->pool_pages < SMALLEST_POOL_PAGES)
        case_skip(bench_case, "--pool must hold at least %d pages", SMALLEST_POOL_PAGES);
    if (larger(settings->ring_pages, settings->load_ring_pages) > settings->pool_pages)
        case_skip(bench_case, "the ring is larger than the pool; raise --pool");
    if (settings->pattern == PATTERN_COMMIT && settings->clients == 0)
        case_skip(bench_case, "commit needs at least one of --clients");
    if (settings->batch_pages * settings->page_bytes > WAL_SEGMENT_BYTES)
        case_skip(bench_case, "a --batch can be at most one WAL segment, 16 MB");
    if (exact_appends && settings->batch_pages > settings->wal_buffer_pages)
        case_skip(bench_case, "the batch is larger than --wal-buffers; raise them");
    if (exact_appends && settings->compression != COMPRESSION_NONE)
        case_skip(bench_case, "--flush batch appends whole pages, which cannot be compressed; use "
                              "--flush segment");
}

void defaults_check(struct bench_case *bench_case)
{
    const struct settings *settings = &bench_case->settings;

    if (settings->time_ns > 0 && settings->time_ns < settings->min_time_ns)
        case_skip(bench_case, "--time would end the case before --min-time; raise --time");
    if (pattern_in(settings, HEAP_PATTERNS))
        check_reads(bench_case);
    if (pattern_in(settings, WRITING_PATTERNS))
        check_writes(bench_case);
}
