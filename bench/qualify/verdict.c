#include "bench/qualify/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "bench/qualify/steady.h"
#include "reports/render/grid.h"
#include "src/base/text.h"
#include "src/measure/statistics.h"

/* A disk without a protected cache syncs once a turn. This leaves room for timing error. */
#define MOST_SYNCS_PER_TURN 1.25

/* Other users of the device are taken to explain a miss by up to this factor. */
#define NEAR_MISS_FACTOR 2

const char *const verdict_names[] = {
    [VERDICT_SKIPPED] = "SKIPPED",
    [VERDICT_PASS] = "PASS",
    [VERDICT_SUSPECT] = "SUSPECT",
    [VERDICT_FAIL] = "FAIL",
};

void reason_add(char reason[REASON_BYTES], const char *format, ...)
{
    char part[REASON_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(part, sizeof part, format, arguments);
    va_end(arguments);
    if (part[0])
        text_append(reason, REASON_BYTES, "%s%s", reason[0] ? "; " : "", part);
}

void reason_add_warnings(char reason[REASON_BYTES], unsigned warnings)
{
    for (int warning = 0; warning < WARNING_COUNT; warning++)
        if (warnings & WARNING_BIT(warning))
            reason_add(reason, "%s (%s)", warning_texts[warning].meaning,
                       warning_texts[warning].code);
}

unsigned runs_usual_warnings(const struct result *runs, int run_count)
{
    unsigned usual = 0;

    for (int warning = 0; warning < WARNING_COUNT; warning++) {
        int count = 0;
        for (int run = 0; run < run_count; run++)
            count += (runs[run].warnings & WARNING_BIT(warning)) != 0;
        if (2 * count >= run_count)
            usual |= WARNING_BIT(warning);
    }
    return usual;
}

static double median_of(const char *column_name, const struct result *runs, int run_count)
{
    const struct column *column = column_find(column_name);
    double values[MOST_JUDGED_RUNS];

    for (int run = 0; run < run_count; run++)
        values[run] = column_number(column, &runs[run]);
    return statistics_median(values, run_count);
}

static unsigned flattering_warnings(const struct settings *settings)
{
    unsigned warnings = WARNING_BIT(WARNING_MEMORY_FS) | WARNING_BIT(WARNING_CACHED) |
                        WARNING_BIT(WARNING_HOLES) | WARNING_BIT(WARNING_ZERO_PAGES) |
                        WARNING_BIT(WARNING_NO_EVICTION);

    if (has_trait(settings, TRAIT_HEAP))
        warnings |= WARNING_BIT(WARNING_CACHE_UNVERIFIED);
    if (settings_write(settings))
        warnings |= WARNING_BIT(WARNING_NOT_DURABLE);
    return warnings;
}

static const struct device_identity *wal_device(const struct result *run)
{
    return &(run->wal_hardware ? run->wal_hardware : run->hardware)->device;
}

static void add_write_cache_note(char reason[REASON_BYTES], const struct result *run)
{
    reason_add(reason,
               "its write cache is reported as %s: a cache with power-loss protection may be "
               "this fast, any other loses commits, and only a power cut tells which",
               wal_device(run)->write_cache);
}

static bool outruns_platter(const struct result *runs, int run_count, char reason[REASON_BYTES])
{
    int64_t rpm = wal_device(runs)->rotation_rpm;
    double turns_per_s = (double)rpm / 60;
    double syncs_per_s = median_of("syncs_per_s", runs, run_count);

    if (rpm <= 0 || isnan(syncs_per_s) || syncs_per_s <= MOST_SYNCS_PER_TURN * turns_per_s)
        return false;
    reason_add(reason, "it syncs faster than it turns: %s syncs a second at %" PRId64 " rpm",
               figure_text(syncs_per_s).text, rpm);
    return true;
}

static bool outruns_link(const struct result *runs, int run_count, char reason[REASON_BYTES])
{
    const struct device_identity *device = &runs->hardware->device;
    double link_mib_per_s = (double)device->link_bytes_per_s / (double)MIB;
    double mib_per_s = median_of("mib_per_s", runs, run_count);

    if (!has_trait(&runs->settings, TRAIT_SCAN) || device->link_bytes_per_s <= 0 ||
        isnan(mib_per_s) || mib_per_s <= link_mib_per_s)
        return false;
    reason_add(reason, "%s MiB/s is more than the %s that its link (%s) can carry",
               figure_text(mib_per_s).text, figure_text(link_mib_per_s).text, device->link);
    return true;
}

bool runs_are_flattered(const struct result *runs, int run_count, char reason[REASON_BYTES])
{
    unsigned warnings = runs_usual_warnings(runs, run_count) & flattering_warnings(&runs->settings);

    if (runs->hardware->filesystem.in_memory)
        warnings = WARNING_BIT(WARNING_MEMORY_FS); /* it implies the others */
    reason_add_warnings(reason, warnings);
    if ((warnings & WARNING_BIT(WARNING_CACHED)) && runs->settings.cache == CACHE_KEEP)
        reason_add(reason, "--cache cold empties the target's cache first");

    bool too_many_syncs = outruns_platter(runs, run_count, reason);
    bool too_many_bytes = outruns_link(runs, run_count, reason);
    return warnings != 0 || too_many_syncs || too_many_bytes;
}

/* The column that counts the samples behind a figure. */
static const char *sample_column(const char *name)
{
    if (strncmp(name, "sync", strlen("sync")) == 0)
        return "wal_syncs";
    if (strncmp(name, "write_", strlen("write_")) == 0)
        return "wal_writes";
    return strncmp(name, "commit_", strlen("commit_")) == 0 ? "commits" : "ops";
}

/* The samples that one run needs before its tail percentile is more than its maximum, or 0. */
static int tail_samples(const char *name)
{
    return strstr(name, "_p999_") ? 1000 : strstr(name, "_p99_") ? 100 : 0;
}

static bool has_few_samples(const struct limit *limit, const struct result *runs, int run_count,
                            char notes[REASON_BYTES])
{
    const char *name = limit->column->name;
    int needed = (int)larger(tail_samples(name), 10);
    double samples = median_of(sample_column(name), runs, run_count);

    if (isnan(samples) || samples >= needed)
        return false;
    reason_add(notes,
               "too few samples for %s: %.0f a run, where %d are needed; raise --time or "
               "--size",
               name, samples, needed);
    return true;
}

/* Whether a missed limit may be the fault of something other than the device. */
static bool miss_is_excused(const struct reading *reading, unsigned warnings)
{
    double bound = reading->limit->bound;
    bool near =
        reading->value * NEAR_MISS_FACTOR >= bound && reading->value <= bound * NEAR_MISS_FACTOR;

    return (warnings & (WARNING_BIT(WARNING_MEMORY_FS) | WARNING_BIT(WARNING_THROTTLED))) ||
           (near && (warnings & WARNING_BIT(WARNING_BUSY_DEVICE)));
}

static enum verdict judge_reading(struct judgement *judgement, const struct reading *reading,
                                  const struct result *runs, int run_count)
{
    const struct limit *limit = reading->limit;
    bool broken = limit_is_broken(limit, reading->value);

    if (isnan(reading->value)) {
        reason_add(judgement->notes, "this case does not measure %s here", limit->column->name);
        return VERDICT_SUSPECT;
    }
    if (limit_is_suspicion(limit)) {
        judgement->distrusted |= broken;
        return broken ? VERDICT_SUSPECT : VERDICT_PASS;
    }
    /* Few operations in the time allowed do show a low rate. Few in a tiny region show nothing. */
    bool ran_out_of_work =
        !runs->capped && (runs_usual_warnings(runs, run_count) & WARNING_BIT(WARNING_SHORT_RUN));
    if ((!broken || ran_out_of_work || tail_samples(limit->column->name) > 0) &&
        has_few_samples(limit, runs, run_count, judgement->notes))
        return VERDICT_SUSPECT;
    if (!broken)
        return VERDICT_PASS;
    return miss_is_excused(reading, runs_usual_warnings(runs, run_count)) ? VERDICT_SUSPECT
                                                                          : VERDICT_FAIL;
}

static void add_caveats(char notes[REASON_BYTES], const struct result *runs, int run_count)
{
    unsigned told = flattering_warnings(&runs->settings) | WARNING_BIT(WARNING_FEW_SAMPLES);
    unsigned warnings = runs_usual_warnings(runs, run_count);
    double first = runs[0].figures.ops_per_s;
    double last = runs[run_count - 1].figures.ops_per_s;

    reason_add_warnings(notes, warnings & ~told & ~WARNING_BIT(WARNING_SHORT_RUN));
    if ((warnings & WARNING_BIT(WARNING_SHORT_RUN)) && !notes[0])
        reason_add(notes, "timed for under 0.1 s, so raise --time or --size (short-run)");
    if (!(warnings & WARNING_BIT(WARNING_SHORT_RUN)) && last < SLOWED_SHARE * first)
        reason_add(notes,
                   "perhaps not steady: the last run had %.0f%% of the first one's speed "
                   "(--steady looks closer)",
                   100 * last / first);
}

static void describe_reading(char reason[REASON_BYTES], const struct reading *reading)
{
    static const char *const relations[RULE_COUNT][2] = {
        [RULE_MIN] = {"meets the minimum of", "is below the minimum of"},
        [RULE_MAX] = {"is within the maximum of", "is above the maximum of"},
        [RULE_SUSPECT_ABOVE] = {NULL, "is suspect above"},
        [RULE_SUSPECT_BELOW] = {NULL, "is suspect below"},
    };
    const struct limit *limit = reading->limit;
    const char *relation = relations[limit->rule][limit_is_broken(limit, reading->value)];

    if (relation && !isnan(reading->value))
        reason_add(reason, "%s %s %s %s (%s)", limit->column->name,
                   limit_value_text(limit, reading->value).text, relation,
                   number_cell(limit->bound).text, limit->why);
}

void verdict_judge(struct judgement *judgement, const struct check *check,
                   const struct result *runs, int run_count)
{
    struct finding *finding = &judgement->finding;

    *judgement = (struct judgement){.reading_count = check->limit_count};
    judgement->distrusted = runs_are_flattered(runs, run_count, judgement->notes);
    for (int index = 0; index < check->limit_count; index++) {
        struct reading *reading = &judgement->readings[index];
        reading->limit = &check->limits[index];
        reading->value = median_of(reading->limit->column->name, runs, run_count);
        reading->verdict = judge_reading(judgement, reading, runs, run_count);
    }
    if (judgement->distrusted && settings_use_wal(&runs->settings) &&
        wal_device(runs)->write_cache[0])
        add_write_cache_note(judgement->notes, runs);
    add_caveats(judgement->notes, runs, run_count);

    /* A limit that even flattered figures miss is missed. One that they meet proves nothing. */
    for (int index = 0; index < check->limit_count; index++) {
        struct reading *reading = &judgement->readings[index];
        if (judgement->distrusted && reading->verdict == VERDICT_PASS)
            reading->verdict = VERDICT_SUSPECT;
        if (reading->verdict > finding->verdict)
            finding->verdict = reading->verdict;
        describe_reading(finding->reason, reading);
    }
    /* An advisory FAIL exits 0, so it must not hide a doubt. */
    if (check->advisory && judgement->distrusted)
        finding->verdict = VERDICT_SUSPECT;
    finding->advisory = check->advisory;
    reason_add(finding->reason, "%s", judgement->notes);
    if (!finding->reason[0])
        reason_add(finding->reason, "no figure is suspect");
}
