#include "bench/qualify/topics.h"

#define PAGES_PER_MIB 128

/* clang-format off */
#define TRY(...) {.argument = __VA_ARGS__}

const struct topic topics[TOPIC_COUNT] = {
    /* A ring's first lap evicts nothing, so it gets the time to go round several times. */
    [TOPIC_RING] = {
        .name = "vacuum ring", .pattern = "ring", .option = OPTION_RING,
        .size = "128MB", .time_factor = 3, .unit = "MiB/s vacuumed", .unit_pages = PAGES_PER_MIB,
        .values = {TRY("256kB"), TRY("2MB"), TRY("4MB"), TRY("8MB"), TRY("16MB"), TRY("32MB")}},
    /* In 18 a process has at most 64 reads in flight, unless io_max_concurrency is raised. */
    [TOPIC_CONCURRENCY] = {
        .name = "I/O concurrency", .pattern = "random", .option = OPTION_PREFETCH,
        .time_factor = 1, .unit = "scattered reads/s", .unit_pages = 1,
        .values = {TRY("1"), TRY("4"), TRY("10", .until = POSTGRES_17),
                   TRY("16", .since = POSTGRES_18), TRY("32"), TRY("64"),
                   TRY("128", .until = POSTGRES_17)}},
    [TOPIC_COMBINE] = {
        .name = "read size", .pattern = "forward", .option = OPTION_COMBINE,
        .time_factor = 1, .unit = "MiB/s scanned", .unit_pages = PAGES_PER_MIB,
        .values = {TRY("64kB"), TRY("128kB"), TRY("256kB", .until = POSTGRES_17),
                   TRY("256kB", .since = POSTGRES_18, .also_set = "io_max_combine_limit"),
                   TRY("512kB", .since = POSTGRES_18, .also_set = "io_max_combine_limit"),
                   TRY("1MB", .since = POSTGRES_18, .also_set = "io_max_combine_limit")}},
    [TOPIC_SYNC_METHOD] = {
        .name = "sync method", .pattern = "commit", .option = OPTION_SYNC_METHOD,
        .size = "1MB", .time_factor = 1, .unit = "commits/s",
        .values = {TRY("fdatasync"), TRY("open_datasync"), TRY("fsync"), TRY("open_sync")}},
    /* pglz is left out: it takes ten times the CPU of LZ4 to save about as much. */
    [TOPIC_COMPRESSION] = {
        .name = "page compression", .pattern = "wal", .option = OPTION_COMPRESSION,
        .size = "128MB", .time_factor = 2, .unit = "MiB/s of pages logged",
        .unit_pages = PAGES_PER_MIB,
        .values = {TRY("none", .conf_value = "off"), TRY("lz4"), TRY("zstd")}},
};

#define BY_VERSION(in_15, in_16, in_17, in_18) {[POSTGRES_15] = (in_15), (in_16), (in_17), (in_18)}

const struct postgres_setting postgres_settings[SETTING_COUNT] = {
    {"vacuum_buffer_usage_limit", TOPIC_RING, BY_VERSION(NULL, "256kB", "2MB", "2MB")},
    {"effective_io_concurrency", TOPIC_CONCURRENCY, BY_VERSION("1", "1", "1", "16")},
    {"maintenance_io_concurrency", TOPIC_CONCURRENCY, BY_VERSION("10", "10", "10", "16")},
    {"io_combine_limit", TOPIC_COMBINE, BY_VERSION(NULL, NULL, "128kB", "128kB")},
    {"wal_sync_method", TOPIC_SYNC_METHOD,
     BY_VERSION("fdatasync", "fdatasync", "fdatasync", "fdatasync")},
    {"wal_compression", TOPIC_COMPRESSION, BY_VERSION("off", "off", "off", "off")},
};
/* clang-format on */
