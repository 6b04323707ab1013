#include "bench/actors/phase.h"

#include <math.h>
#include <string.h>

void kernel_account_read(struct kernel_account *account, const struct hardware *hardware,
                         const struct hardware *wal_hardware)
{
    device_counters_read(&hardware->device, &account->device);
    if (wal_hardware)
        device_counters_read(&wal_hardware->device, &account->wal_device);
    else
        memset(&account->wal_device, -1, sizeof account->wal_device);
    process_counters_read(&account->process);
}

/* An account is nothing but int64_t counters. Once unknown, a sum stays unknown. */
static void kernel_account_add(struct kernel_account *sum, const struct kernel_account *part)
{
    int64_t sums[sizeof *sum / sizeof(int64_t)];
    int64_t parts[COUNT_OF(sums)];

    memcpy(sums, sum, sizeof sums);
    memcpy(parts, part, sizeof parts);
    for (size_t index = 0; index < COUNT_OF(sums); index++)
        sums[index] = sums[index] < 0 || parts[index] < 0 ? -1 : sums[index] + parts[index];
    memcpy(sum, sums, sizeof sums);
}

static int64_t growth(int64_t before, int64_t after)
{
    return before < 0 || after < 0 ? -1 : after - before;
}

void kernel_account_add_span(struct kernel_account *sum, const struct kernel_account *before,
                             const struct kernel_account *after)
{
    struct kernel_account span = {
        .device = device_counters_since(&before->device, &after->device),
        .wal_device = device_counters_since(&before->wal_device, &after->wal_device),
        .process = {growth(before->process.user_ns, after->process.user_ns),
                    growth(before->process.system_ns, after->process.system_ns),
                    growth(before->process.read_bytes, after->process.read_bytes),
                    growth(before->process.write_bytes, after->process.write_bytes)},
    };
    kernel_account_add(sum, &span);
}

void phase_add(struct phase *into, const struct phase *from)
{
    into->elapsed_ns += from->elapsed_ns;
    into->busy_ns += from->busy_ns;
    into->readers = larger(into->readers, from->readers);
    tally_add(&into->tally, from->tally, 1);
    histogram_merge(&into->latency, &from->latency);
    wal_stats_add(&into->wal, &from->wal);
    pool_stats_add(&into->pool, &from->pool);
    kernel_account_add(&into->kernel, &from->kernel);
}

static int64_t sum_of_roles(const int64_t *counts)
{
    return counts[RELATION_HEAP] + counts[RELATION_INDEX] + counts[RELATION_HOT];
}

int64_t phase_bytes_read(const struct phase *phase, const struct settings *settings)
{
    if (pattern_in(settings, SCAN_PATTERNS))
        return phase->tally.bytes;
    return sum_of_roles(phase->pool.reads) * settings->page_bytes;
}

int64_t phase_data_bytes_written(const struct phase *phase, const struct settings *settings)
{
    if (settings->pattern == PATTERN_WAL && settings->postgres != POSTGRES_NONE)
        return phase->tally.bytes;
    return sum_of_roles(phase->pool.writes) * settings->page_bytes;
}

static double known(int64_t counter)
{
    return counter < 0 ? NAN : (double)counter;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static struct device_figures device_figures_of(const struct device_counters *counters,
                                               int64_t elapsed_ns)
{
    double requests = known(counters->reads) + known(counters->writes);
    double elapsed_ms = (double)elapsed_ns / NS_PER_MS;
    double util_pct = 100 * ratio(known(counters->busy_ms), elapsed_ms);

    return (struct device_figures){
        .read_bytes = known(counters->read_bytes),
        .write_bytes = known(counters->write_bytes),
        .reads = known(counters->reads),
        .writes = known(counters->writes),
        .flushes = known(counters->flushes),
        .request_kib =
            ratio(known(counters->read_bytes) + known(counters->write_bytes), requests) / KIB,
        .queue_length = ratio(known(counters->queue_ms), elapsed_ms),
        .await_ms = ratio(known(counters->read_ms) + known(counters->write_ms), requests),
        /* The kernel counts busy time in whole ticks, which can add up to more than passed. */
        .util_pct = util_pct > 100 ? 100 : util_pct,
    };
}

static void work_figures(const struct phase *phase, struct figures *figures)
{
    figures->pages = (double)phase->tally.pages;
    figures->bytes = (double)phase->tally.bytes;
    figures->ops = (double)phase->tally.ops;
    figures->seconds = seconds_from_ns(phase->elapsed_ns);
    figures->mib_per_s = ratio(figures->bytes / MIB, figures->seconds);
    figures->ops_per_s = ratio(figures->ops, figures->seconds);
    figures->lat_mean_us = histogram_mean_us(&phase->latency);
    figures->lat_p50_us = histogram_percentile_us(&phase->latency, 50);
    figures->lat_p99_us = histogram_percentile_us(&phase->latency, 99);
    figures->lat_p999_us = histogram_percentile_us(&phase->latency, 99.9);
    figures->lat_max_us = histogram_percentile_us(&phase->latency, 100);
}

static void wal_figures(const struct wal_stats *wal, const struct settings *settings,
                        struct figures *figures)
{
    figures->wal_bytes = (double)wal->inserted_bytes;
    figures->wal_writes = (double)wal->writes.count;
    figures->wal_syncs = (double)wal->syncs.count;
    figures->syncs_per_s = ratio(figures->wal_syncs, figures->seconds);
    figures->write_p50_us = histogram_percentile_us(&wal->writes, 50);
    figures->write_p99_us = histogram_percentile_us(&wal->writes, 99);
    figures->sync_p50_us = histogram_percentile_us(&wal->syncs, 50);
    figures->sync_p99_us = histogram_percentile_us(&wal->syncs, 99);
    if (settings->clients > 0)
        figures->commits = (double)wal->commits.count;
    figures->commit_p50_us = histogram_percentile_us(&wal->commits, 50);
    figures->commit_p99_us = histogram_percentile_us(&wal->commits, 99);
}

static void pool_figures(const struct pool_stats *pool, int64_t heap_pages, struct figures *figures)
{
    double hot_hits = (double)pool->hits[RELATION_HOT];

    figures->evict_writes = (double)pool->evict_writes;
    figures->evict_stalls = (double)pool->stalls;
    figures->stall_seconds = seconds_from_ns(pool->stall_ns);
    figures->hot_hit_pct = 100 * ratio(hot_hits, hot_hits + (double)pool->reads[RELATION_HOT]);
    figures->reads_per_page = ratio((double)pool->reads[RELATION_HEAP], (double)heap_pages);
    figures->writes_per_page = ratio((double)pool->writes[RELATION_HEAP], (double)heap_pages);
}

void phase_figures(const struct phase *phase, int64_t heap_pages, struct result *result)
{
    const struct settings *settings = &result->settings;
    struct figures *figures = &result->figures;

    work_figures(phase, figures);
    /* By Little's law, over the time that each reader had anything outstanding. */
    if (pattern_in(settings, SCAN_PATTERNS))
        figures->depth_mean =
            ratio((double)phase->tally.latency_ns * (double)phase->readers, (double)phase->busy_ns);
    if (pattern_in(settings, WRITING_PATTERNS))
        wal_figures(&phase->wal, settings, figures);
    if (pattern_in(settings, POOL_PATTERNS))
        pool_figures(&phase->pool, heap_pages, figures);
    if (settings->pattern == PATTERN_COMMIT)
        figures->pages = NAN;

    figures->cpu_user_s = known(phase->kernel.process.user_ns) / NS_PER_SECOND;
    figures->cpu_sys_s = known(phase->kernel.process.system_ns) / NS_PER_SECOND;
    figures->dev = device_figures_of(&phase->kernel.device, phase->elapsed_ns);
    figures->wal_dev = device_figures_of(&phase->kernel.wal_device, phase->elapsed_ns);
}
