/* A new figure or hardware fact needs one row here. A new option needs none. */
#include "reports/table/column_table.h"

#define COLUMN(column_group, column, column_type, from, at, words)                                 \
    {                                                                                              \
        .name = #column, .description = (words), .group = GROUP_##column_group,                    \
        .type = COLUMN_##column_type, .source = SOURCE_##from, .offset = (at)                      \
    }
#define SPECIAL(group, name, type, source, words) COLUMN(group, name, type, source, 0, words)
#define TEXT(group, name, type, words)                                                             \
    COLUMN(group, name, type, TEXT, offsetof(struct result, name), words)
#define FIGURE(group, name, type, words)                                                           \
    COLUMN(group, name, type, FIGURE, offsetof(struct figures, name), words)
#define COUNTER(name, type, field, words)                                                          \
    COLUMN(EVIDENCE, name, type, FIGURE, offsetof(struct figures, field), words)
#define HARDWARE(name, type, field, words)                                                         \
    COLUMN(HARDWARE, name, type, HARDWARE, offsetof(struct hardware, field), words)
#define WAL_HARDWARE(name, field, words)                                                           \
    COLUMN(HARDWARE, name, TEXT, WAL_HARDWARE, offsetof(struct hardware, field), words)

const struct column column_rows[] = {
    SPECIAL(IDENTITY, format_version, WHOLE, FORMAT_VERSION, "version of this file format"),
    SPECIAL(IDENTITY, iobench_version, TEXT, PROGRAM_VERSION,
            "version of the program that measured"),
    TEXT(IDENTITY, run_id, TEXT, "the same in all rows of one command"),
    SPECIAL(IDENTITY, started_at, TIME, STARTED_AT, "when the case began, in UTC"),
    COLUMN(IDENTITY, host, TEXT, HARDWARE, offsetof(struct hardware, host), "name of the machine"),
    TEXT(IDENTITY, label, TEXT, "the text of --label"),
    TEXT(IDENTITY, target, TEXT, "the path as it was given"),

    SPECIAL(CASE, options, WORD, OPTION, "each option that has a column"),
    TEXT(CASE, phase, WORD, "`total` for the whole case, or one part of it"),
    SPECIAL(CASE, repeat, WHOLE, REPEAT, "which repeat of the case, from 1"),

    SPECIAL(OUTCOME, status, WORD, STATUS,
            "`ok`, `interrupted` or `failed`; only `ok` rows are results"),
    SPECIAL(OUTCOME, capped, FLAG, CAPPED, "1 if --time or --max-write ended the case early"),
    FIGURE(OUTCOME, first_page, WHOLE, "first page visited"),
    FIGURE(OUTCOME, last_page, WHOLE, "last page visited"),
    SPECIAL(OUTCOME, warnings, WORD, WARNINGS, "warning codes, separated by spaces"),

    FIGURE(WORK, pages, WHOLE, "pages processed"),
    FIGURE(WORK, bytes, WHOLE, "bytes read, processed or appended"),
    FIGURE(WORK, seconds, DECIMAL, "timed duration"),
    FIGURE(WORK, mib_per_s, DECIMAL, "`bytes` a second, in MiB"),
    FIGURE(WORK, ops, WHOLE, "operations: read requests, pages, appends or commits"),
    FIGURE(WORK, ops_per_s, DECIMAL, "operations a second"),
    FIGURE(WORK, lat_mean_us, DECIMAL, "mean latency of an operation"),
    FIGURE(WORK, lat_p50_us, DECIMAL, "median latency of an operation"),
    FIGURE(WORK, lat_p99_us, DECIMAL, "99th percentile of that latency"),
    FIGURE(WORK, lat_p999_us, DECIMAL, "99.9th percentile of that latency"),
    FIGURE(WORK, lat_max_us, DECIMAL, "the slowest operation"),
    FIGURE(WORK, depth_mean, DECIMAL, "mean number of requests in flight"),
    FIGURE(WORK, cpu_user_s, DECIMAL, "CPU time of the process in user mode"),
    FIGURE(WORK, cpu_sys_s, DECIMAL, "CPU time of the process in the kernel"),

    FIGURE(WAL, wal_bytes, WHOLE, "bytes logged; whole-page writes send the device more"),
    FIGURE(WAL, wal_writes, WHOLE, "write calls on the WAL"),
    FIGURE(WAL, wal_syncs, WHOLE, "WAL syncs by any thread; a synchronous write is one"),
    FIGURE(WAL, syncs_per_s, DECIMAL, "WAL syncs a second"),
    FIGURE(WAL, write_p50_us, DECIMAL, "median time of a WAL write"),
    FIGURE(WAL, write_p99_us, DECIMAL, "99th percentile of a WAL write"),
    FIGURE(WAL, sync_p50_us, DECIMAL, "median time of a WAL sync"),
    FIGURE(WAL, sync_p99_us, DECIMAL, "99th percentile of a WAL sync"),
    FIGURE(WAL, evict_writes, WHOLE, "dirty pages written to free a buffer"),
    FIGURE(WAL, evict_stalls, WHOLE, "evictions that had to wait for a WAL sync"),
    FIGURE(WAL, stall_seconds, DECIMAL, "time spent in those waits"),
    FIGURE(WAL, checkpoint_seconds, DECIMAL,
           "the closing write-out and fsync; not part of `seconds`"),
    FIGURE(WAL, commits, WHOLE, "commits by the --clients threads"),
    FIGURE(WAL, commit_p50_us, DECIMAL, "median latency of a commit"),
    FIGURE(WAL, commit_p99_us, DECIMAL, "99th percentile of a commit"),
    FIGURE(WAL, hot_hit_pct, DECIMAL, "share of the --hot-set reader's pages found in the pool"),
    FIGURE(WAL, reads_per_page, DECIMAL, "page reads for each page processed"),
    FIGURE(WAL, writes_per_page, DECIMAL, "page writes for each page processed"),
    FIGURE(WAL, index_passes, WHOLE, "times that one vacuum scanned the index"),
    FIGURE(WAL, dead_store_bytes, WHOLE, "most memory that the dead-tuple store held"),

    SPECIAL(EVIDENCE, warning_notes, TEXT, WARNING_NOTES,
            "what lies behind some warnings, such as the limit that held the case back"),
    TEXT(EVIDENCE, driver_features, WORD, "what the kernel granted io_uring, separated by spaces"),
    FIGURE(EVIDENCE, cached_pct, DECIMAL, "share of the region in the page cache before the case"),
    FIGURE(EVIDENCE, zero_pct, DECIMAL, "share of the pages read that were all zeros"),
    COUNTER(dev_read_bytes, WHOLE, dev.read_bytes,
            "bytes that the device read, by the kernel's count"),
    COUNTER(dev_write_bytes, WHOLE, dev.write_bytes, "bytes that the device wrote"),
    COUNTER(dev_reads, WHOLE, dev.reads, "its read requests, after merging"),
    COUNTER(dev_writes, WHOLE, dev.writes, "its write requests, after merging"),
    COUNTER(dev_flushes, WHOLE, dev.flushes, "its cache flushes"),
    COUNTER(dev_request_kib, DECIMAL, dev.request_kib, "its mean request size"),
    COUNTER(dev_queue_length, DECIMAL, dev.queue_length, "its mean queue length"),
    COUNTER(dev_await_ms, DECIMAL, dev.await_ms, "its mean time for a request"),
    COUNTER(dev_util_pct, DECIMAL, dev.util_pct, "share of the time that it was busy"),
    COUNTER(wal_dev_read_bytes, WHOLE, wal_dev.read_bytes, "`dev_read_bytes` of `wal_device`"),
    COUNTER(wal_dev_write_bytes, WHOLE, wal_dev.write_bytes, "`dev_write_bytes` of `wal_device`"),
    COUNTER(wal_dev_reads, WHOLE, wal_dev.reads, "`dev_reads` of `wal_device`"),
    COUNTER(wal_dev_writes, WHOLE, wal_dev.writes, "`dev_writes` of `wal_device`"),
    COUNTER(wal_dev_flushes, WHOLE, wal_dev.flushes, "`dev_flushes` of `wal_device`"),
    COUNTER(wal_dev_request_kib, DECIMAL, wal_dev.request_kib, "`dev_request_kib` of `wal_device`"),
    COUNTER(wal_dev_queue_length, DECIMAL, wal_dev.queue_length,
            "`dev_queue_length` of `wal_device`"),
    COUNTER(wal_dev_await_ms, DECIMAL, wal_dev.await_ms, "`dev_await_ms` of `wal_device`"),
    COUNTER(wal_dev_util_pct, DECIMAL, wal_dev.util_pct, "`dev_util_pct` of `wal_device`"),

    HARDWARE(device, TEXT, device.name, "the kernel's name for the device under the target"),
    HARDWARE(model, TEXT, device.model, "drive model; several are joined by +"),
    HARDWARE(serial, TEXT, device.serial, "drive serial number"),
    HARDWARE(firmware, TEXT, device.firmware, "drive firmware revision"),
    HARDWARE(transport, TEXT, device.transport, "such as nvme, sata, sas or virtio"),
    HARDWARE(link, TEXT, device.link, "speed of the PCIe or SATA link"),
    HARDWARE(link_possible, TEXT, device.link_possible,
             "what both ends of the link can do, if it trained below that"),
    HARDWARE(capacity_bytes, WHOLE, device.capacity_bytes, "size of the disk, array or volume"),
    HARDWARE(rotational, FLAG, device.rotational, "as reported; virtual disks often misreport"),
    HARDWARE(rotation_rpm, WHOLE, device.rotation_rpm, "spindle speed, as reported"),
    HARDWARE(write_cache, TEXT, device.write_cache, "`write back` or `write through`"),
    HARDWARE(fua, FLAG, device.fua, "1 if one write can be made durable without a flush"),
    HARDWARE(scheduler, TEXT, device.scheduler, "the block layer's I/O scheduler"),
    HARDWARE(read_ahead_kib, WHOLE, device.read_ahead_kib,
             "the kernel's read-ahead for the device"),
    HARDWARE(sector_bytes, WHOLE, device.sector_bytes, "logical sector size"),
    HARDWARE(numa_node, WHOLE, device.numa_node, "the device's NUMA node"),
    HARDWARE(filesystem, TEXT, filesystem.type, "filesystem type; empty for a raw device"),
    HARDWARE(mount_options, TEXT, filesystem.mount_options, "its mount options"),
    HARDWARE(kernel, TEXT, kernel, "kernel release"),
    HARDWARE(cpu_model, TEXT, cpu_model, "processor model"),
    WAL_HARDWARE(wal_device, device.name, "the WAL's device, when it is not the target's"),
    WAL_HARDWARE(wal_model, device.model, "its model"),
    WAL_HARDWARE(wal_serial, device.serial, "its serial number"),
    WAL_HARDWARE(wal_firmware, device.firmware, "its firmware revision"),
    WAL_HARDWARE(wal_write_cache, device.write_cache, "its write cache mode"),
    WAL_HARDWARE(wal_filesystem, filesystem.type, "its filesystem type"),

    TEXT(QUALIFICATION, profile, TEXT, "the profile that `qualify` applied"),
    TEXT(QUALIFICATION, check, TEXT, "the check that this row belongs to"),
    TEXT(QUALIFICATION, verdict, TEXT, "PASS, FAIL, SUSPECT or SKIPPED"),
    TEXT(QUALIFICATION, reason, TEXT, "the value, the limit and where the limit comes from"),
    TEXT(QUALIFICATION, advice, TEXT, "postgresql.conf lines that this row supports"),

    SPECIAL(INTERVAL, elapsed_s, DECIMAL, NONE, "timed seconds at the end of this interval"),
    {0},
};
