#include "bench/qualify/advice.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "bench/qualify/agenda.h"
#include "bench/qualify/choice.h"
#include "reports/render/grid.h"
#include "src/base/text.h"

#define DEFAULT_SHARED_BUFFERS_BYTES (128 * MIB)
#define FEWEST_RING_LAPS 2
#define FEWEST_OPERATIONS 10

/* With these a run is slower than the device, and by different amounts for each candidate. */
#define HINDERING_WARNINGS                                                                         \
    (WARNING_BIT(WARNING_BUSY_DEVICE) | WARNING_BIT(WARNING_THROTTLED) |                           \
     WARNING_BIT(WARNING_WRITE_LIMIT))

struct contest {
    const struct experiment *experiments[MOST_CANDIDATES];
    struct candidate candidates[MOST_CANDIDATES];
    double rates[MOST_CANDIDATES][MOST_JUDGED_RUNS];
    int count, default_index;
};

/* Whether a ring had too little of the heap to show what it costs once it is full. */
static bool ring_is_untried(const struct experiment *experiment)
{
    if (experiment->topic->option != OPTION_RING)
        return false;
    for (int run = 0; run < experiment->run_count; run++)
        if ((experiment->runs[run].warnings & WARNING_BIT(WARNING_NO_EVICTION)) ||
            experiment->runs[run].figures.pages <
                (double)(FEWEST_RING_LAPS * experiment->runs[run].settings.ring_pages))
            return true;
    return false;
}

/* Adds to `reason` why the experiment's runs cannot be used, if so. */
static bool is_unusable(const struct experiment *experiment, char reason[REASON_BYTES])
{
    if (experiment_is_skipped(experiment) || experiment->run_count < FEWEST_RUNS) {
        reason_add(reason, "%s",
                   experiment_is_skipped(experiment) ? experiment->bench_case.skipped : "not run");
        return true;
    }
    if (runs_are_flattered(experiment->runs, experiment->run_count, reason))
        return true;

    unsigned hindering =
        runs_usual_warnings(experiment->runs, experiment->run_count) & HINDERING_WARNINGS;
    reason_add_warnings(reason, hindering);
    for (int run = 0; run < experiment->run_count && !hindering; run++)
        if (!(experiment->runs[run].figures.ops >= FEWEST_OPERATIONS)) {
            reason_add(reason, "too few samples; raise --time or --size");
            return true;
        }
    return hindering != 0;
}

/* False, with the reason, unless every candidate but an untried ring can be believed. */
static bool gather(struct contest *contest, const struct postgres_setting *setting, int64_t version,
                   const struct experiment_list *list, char reason[REASON_BYTES])
{
    for (int index = 0; index < list->count; index++) {
        const struct experiment *experiment = &list->items[index];
        if (experiment->topic != &topics[setting->topic])
            continue;

        int place = contest->count++;
        bool is_default =
            strcmp(topic_conf_value(experiment->value), setting->defaults[version]) == 0;
        struct candidate *candidate = &contest->candidates[place];
        contest->experiments[place] = experiment;
        if (is_default)
            contest->default_index = place;
        if (!experiment_is_skipped(experiment) && ring_is_untried(experiment)) {
            *candidate = (struct candidate){.summary = {.median = NAN}};
            /* Without a larger ring to set beside it, the default would win by default. */
            if (contest->default_index < 0 || contest->default_index >= place - 1) {
                reason_add(reason, "too little of the heap was vacuumed; raise --size or --time");
                return false;
            }
        } else if (is_unusable(experiment, reason)) {
            return false;
        } else {
            candidate->rates = contest->rates[place];
            candidate->summary = experiment_rates(experiment, 0, contest->rates[place]);
        }
    }
    return true;
}

static const char *value_at(const struct contest *contest, int index)
{
    return topic_conf_value(contest->experiments[index]->value);
}

static void explain_choice(char reason[REASON_BYTES], const struct contest *contest,
                           struct choice choice)
{
    double default_rate = contest->candidates[contest->default_index].summary.median;
    double chosen_rate = contest->candidates[choice.chosen].summary.median;
    double best_rate = contest->candidates[choice.best].summary.median;

    if (choice.kind == CHOICE_GAIN)
        reason_add(reason,
                   "%.2f times as fast as the default, %s, and the first within 10%% of "
                   "the best",
                   chosen_rate / default_rate, value_at(contest, contest->default_index));
    else if (choice.kind == CHOICE_NOISE)
        reason_add(reason,
                   "keep PostgreSQL's default: %s seemed %.0f%% faster, but that is within "
                   "the noise",
                   value_at(contest, choice.best), 100 * (best_rate / default_rate - 1));
    else
        reason_add(reason,
                   "keep PostgreSQL's default: no value beats it by more than noise or 10%%");
}

static void list_measurements(char reason[REASON_BYTES], const struct contest *contest,
                              const struct topic *topic)
{
    const char *separator = "";

    reason_add(reason, "median %s of %d runs:", topic->unit,
               contest->experiments[contest->default_index]->run_count);
    for (int index = 0; index < contest->count; index++, separator = ",") {
        const struct sample_summary *summary = &contest->candidates[index].summary;
        if (summary->count == 0)
            text_append(reason, REASON_BYTES, "%s too few laps with %s", separator,
                        value_at(contest, index));
        else
            text_append(reason, REASON_BYTES, "%s %s with %s (spread %.0f%%)", separator,
                        figure_text(summary->median).text, value_at(contest, index),
                        summary->spread_pct);
    }
}

static void write_lines(struct advice *advice, const struct experiment *chosen)
{
    const struct settings *settings = &chosen->bench_case.settings;
    const char *value = topic_conf_value(chosen->value);
    int64_t pool_bytes = settings->ring_pages * settings->page_bytes * RING_CAP_DIVISOR;
    /* Some builds lack these codecs, and such a server would refuse to start with the file. */
    bool optional = settings->compression != COMPRESSION_NONE;

    text_format(advice->lines, sizeof advice->lines, "%s%s = %s", optional ? "#" : "",
                advice->setting->name, value);
    if (chosen->value->also_set) {
        text_append(advice->lines, sizeof advice->lines, "\n%s = %s", chosen->value->also_set,
                    value);
        reason_add(advice->reason, "%s caps it, and takes a restart", chosen->value->also_set);
    }
    if (chosen->topic->option == OPTION_RING && pool_bytes > DEFAULT_SHARED_BUFFERS_BYTES)
        reason_add(advice->reason, "PostgreSQL uses all of it once shared_buffers is at least %s",
                   size_text(pool_bytes).text);
    if (chosen->topic->option == OPTION_PREFETCH && settings->driver == DRIVER_WORKER)
        reason_add(advice->reason, "at most io_workers reads run at once, so try --io-workers or "
                                   "--io-method io_uring too");
    if (optional)
        reason_add(advice->reason,
                   "remove the # if the server is built with %s, as most are: SELECT enumvals FROM "
                   "pg_settings WHERE name = 'wal_compression'",
                   value);
}

void advice_derive(struct advice *advice, const struct postgres_setting *setting, int64_t version,
                   const struct experiment_list *list)
{
    struct contest contest = {.default_index = -1};

    *advice = (struct advice){.setting = setting};
    if (!gather(&contest, setting, version, list, advice->reason) || contest.default_index < 0)
        return;

    struct choice choice = choice_make(contest.candidates, contest.count, contest.default_index);
    explain_choice(advice->reason, &contest, choice);
    list_measurements(advice->reason, &contest, &topics[setting->topic]);
    write_lines(advice, contest.experiments[choice.chosen]);
}

void advice_assumptions(char text[REASON_BYTES], const struct request *command)
{
    int64_t version = agenda_postgres(command);
    const char *method =
        options[OPTION_IO_METHOD].choices[request_value(command, OPTION_IO_METHOD)];

    text_format(text, REASON_BYTES, "PostgreSQL %s", option_choice(OPTION_POSTGRES, version));
    if (!postgres_version_at(version)->has_io_method)
        reason_add(text, "synchronous reads with advice, as it has no io_method");
    else if (strcmp(method, "worker") == 0)
        reason_add(text, "io_method = worker with io_workers = %" PRId64,
                   request_value(command, OPTION_IO_WORKERS));
    else
        reason_add(text, "io_method = %s", method);
    reason_add(text, "shared_buffers of at least 8 times the vacuum ring, which is capped at an "
                     "eighth of it");
    reason_add(text, "no cost delay (autovacuum has one)");
    reason_add(text, "an idle server with CPU to spare");
    reason_add(text, "pages that compress like a typical table");
    reason_add(text, request_has(command, OPTION_WAL_DIR) ? "WAL on the device of --wal-dir"
                                                          : "data and WAL on this device");
}
