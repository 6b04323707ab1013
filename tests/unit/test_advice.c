/* The choice of settings and the comparison of drives, on made-up figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "bench/qualify/agenda.h"
#include "bench/qualify/fleet.h"
#include "src/base/text.h"

static const struct hardware plain_hardware;

/* Three runs at the rate, and `spread` of it to either side. */
static void pretend_runs(struct experiment *experiment, double rate, double spread,
                         unsigned warnings)
{
    struct error error = {0};
    struct result total;

    result_init(&total);
    total.settings = experiment->bench_case.settings;
    total.hardware = &plain_hardware;
    total.warnings = warnings;
    total.figures.pages = total.figures.ops = 100000;
    for (int side = -1; side <= 1; side++) {
        total.figures.mib_per_s = total.figures.ops_per_s = rate * (1 + side * spread);
        total.figures.seconds = total.figures.ops / total.figures.ops_per_s;
        assert_int_equal(experiment_record(experiment, &total, 0, 1, &error), 0);
    }
}

struct scene {
    const char *setting, *version;
    double rates[MOST_CANDIDATES];
    double spread;
    int warned_from; /* the first candidate with the warnings */
    unsigned warnings;
    const char *lines, *reason;
};

#define RING "vacuum_buffer_usage_limit"

/* clang-format off */
static const struct scene scenes[] = {
    {RING, "18", {10, 40, 70, 89, 91, 100}, 0.02, .lines = RING " = 16MB", .reason = "2.27 times"},
    {RING, "18", {10, 40, 50, 60, 70, 100}, 0.02, .lines = RING " = 32MB", .reason = "256 MB"},
    {RING, "18", {99, 95, 99, 99, 99, 100}, 0.02, .lines = RING " = 2MB", .reason = "default"},
    {RING, "18", {50, 80, 85, 99, 99, 100}, 0.30, .lines = RING " = 2MB", .reason = "the noise"},
    {RING, "18", {100, 80, 80, 80, 80, 80}, 0.01, .lines = RING " = 256kB", .reason = "1.25"},
    {RING, "18", {10, 85, 91, 95, 95, 100}, 0.03, .lines = RING " = 4MB", .reason = "1.07"},
    {RING, "16", {99, 95, 99, 99, 99, 100}, 0.02, .lines = RING " = 256kB", .reason = "default"},
    {RING, "18", {10, 40, 70, 99, 100, 900}, 0.02, 5, WARNING_BIT(WARNING_NO_EVICTION),
     .lines = RING " = 8MB", .reason = "too few laps with 32MB"},
    {RING, "18", {10, 40, 900, 900, 900, 900}, 0.02, 2, WARNING_BIT(WARNING_NO_EVICTION),
     .lines = "", .reason = "--size"},
    {RING, "18", {10, 40, 70, 89, 91, 100}, 0.02, 4, WARNING_BIT(WARNING_CACHED),
     .lines = "", .reason = "cached"},
    {RING, "18", {10, 40, 70, 89, 91, 100}, 0.02, 4, WARNING_BIT(WARNING_BUSY_DEVICE),
     .lines = "", .reason = "busy-device"},
    {"io_combine_limit", "18", {10, 20, 30, 40, 40}, 0.02,
     .lines = "io_combine_limit = 512kB\nio_max_combine_limit = 512kB", .reason = "restart"},
    {"io_combine_limit", "17", {10, 20, 30}, 0.02,
     .lines = "io_combine_limit = 256kB", .reason = "with 128kB"},
    {"effective_io_concurrency", "15", {10, 95, 99, 99, 99, 100}, 0.02,
     .lines = "effective_io_concurrency = 4", .reason = "the default, 1,"},
    {"maintenance_io_concurrency", "15", {10, 95, 99, 99, 99, 100}, 0.02,
     .lines = "maintenance_io_concurrency = 10", .reason = "default"},
    {"wal_sync_method", "18", {100, 130, 50, 135}, 0.02,
     .lines = "wal_sync_method = open_datasync", .reason = "commits/s"},
    {"wal_compression", "16", {100, 150, 160}, 0.02,
     .lines = "#wal_compression = lz4", .reason = "remove the #"},
    {"wal_compression", "18", {100, 60, 20}, 0.02,
     .lines = "wal_compression = off", .reason = "default"},
};
/* clang-format on */

static void play(const struct scene *scene)
{
    static struct request command;
    const struct postgres_setting *setting = postgres_settings;
    struct profile profile = {.advice_time_ns = NS_PER_SECOND};
    struct experiment_list list = {0};
    struct error error = {0};
    struct advice advice;

    while (strcmp(setting->name, scene->setting) != 0)
        setting++;
    assert_int_equal(request_set(&command, OPTION_PROFILE, "none", &error), 0);
    assert_int_equal(request_set(&command, OPTION_ONLY, scene->setting, &error), 0);
    assert_int_equal(request_set(&command, OPTION_POSTGRES, scene->version, &error), 0);
    assert_int_equal(agenda_build(&list, &profile, &command, &error), 0);
    assert_true(scene->rates[list.count - 1] > 0 && scene->rates[list.count] == 0);
    for (int index = 0; index < list.count; index++)
        pretend_runs(&list.items[index], scene->rates[index], scene->spread,
                     index >= scene->warned_from ? scene->warnings : 0);
    advice_derive(&advice, setting, agenda_postgres(&command), &list);
    experiments_free(&list);
    if (strcmp(advice.lines, scene->lines) != 0 || !strstr(advice.reason, scene->reason))
        fail_msg("scene %td: %s: %s", scene - scenes, advice.lines, advice.reason);
}

static void advice_is_the_smallest_clear_gain(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(scenes); index++)
        play(&scenes[index]);
}

static void every_default_is_a_candidate(void **state)
{
    (void)state;
    for (int index = 0; index < SETTING_COUNT; index++)
        for (int version = POSTGRES_15; version <= POSTGRES_18; version++) {
            const char *wanted = postgres_settings[index].defaults[version];
            const struct topic_value *value = topics[postgres_settings[index].topic].values;
            int found = 0;
            for (; wanted && value->argument; value++)
                found += topic_value_exists(value, version) &&
                         strcmp(topic_conf_value(value), wanted) == 0;
            assert_int_equal(found, wanted != NULL);
        }
}

static void only_a_drive_far_behind_its_own_model_fails(void **state)
{
    static const struct {
        const char *disk, *model;
        double rate, spread;
        bool distrusted;
        enum verdict verdict;
    } rows[] = {
        {"a", "one", 100, 0.02, false, VERDICT_PASS},
        {"b", "one", 80, 0.02, false, VERDICT_PASS},
        {"c", "one", 50, 0.02, false, VERDICT_FAIL},
        {"d", "one", 105, 0.02, false, VERDICT_PASS},
        {"e", "one", 900, 0.02, true, VERDICT_SKIPPED},
        {"f", "two", 10, 0, false, VERDICT_SKIPPED},
        {"f", "two", 90, 0, false, VERDICT_SKIPPED},
        {"g", "noisy", 60, 0.4, false, VERDICT_PASS},
        {"h", "noisy", 100, 0.4, false, VERDICT_PASS},
    };
    static struct drive drives[COUNT_OF(rows)];
    static const struct request command;
    struct error error = {0};

    (void)state;
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        struct device_identity *device = &drives[index].hardware.device;
        struct experiment *experiment = experiments_add(&drives[index].list);
        assert_non_null(experiment);
        *experiment = (struct experiment){.kind = EXPERIMENT_CHECK, .title = "scan"};
        experiment->judgement.reading_count = 1;
        experiment->judgement.distrusted = rows[index].distrusted;
        pretend_runs(experiment, rows[index].rate, rows[index].spread, 0);
        drives[index].command = &command;
        device->disk_count = 1;
        text_copy(device->disks[0], sizeof device->disks[0], rows[index].disk);
        text_copy(device->model, sizeof device->model, rows[index].model);
    }
    assert_int_equal(fleet_compare(drives, COUNT_OF(rows), &error), 0);
    assert_non_null(
        strstr(drives[2].findings[ASPECT_PEERS].reason, "scan: mib_per_s 50.0 is 56% of the 90"));
    assert_float_equal(fleet_total_rate(drives, 4, drives->list.items), 335, 0.001);
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        assert_int_equal(drives[index].findings[ASPECT_PEERS].verdict, rows[index].verdict);
        experiments_free(&drives[index].list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(advice_is_the_smallest_clear_gain),
        cmocka_unit_test(every_default_is_a_candidate),
        cmocka_unit_test(only_a_drive_far_behind_its_own_model_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
