/* The order of work on one drive: the probe, rounds of the checks, rounds of each sweep. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/qualify/agenda.h"
#include "bench/qualify/conclusion.h"
#include "bench/qualify/drive.h"
#include "src/base/clock.h"
#include "src/base/stop.h"

struct stage {
    struct drive *drive;
    const struct drive_hooks *hooks;
    enum experiment_kind kind;
    const struct topic *topic; /* of EXPERIMENT_ADVICE */
    int64_t began_ns;          /* 0 until the first run has prepared its files */
};

static bool has_stopped(const struct drive *drive)
{
    return drive->error.kind != ERROR_NONE;
}

static int keep_rows(struct drive *drive, const struct experiment *experiment,
                     const struct outcome *outcome)
{
    size_t count = (size_t)drive->row_count + (size_t)outcome->row_count;
    struct drive_row *rows = reallocarray(drive->rows, count, sizeof *rows);

    if (!rows)
        return error_no_memory(&drive->error, "the results");
    drive->rows = rows;
    for (int index = 0; index < outcome->row_count; index++)
        rows[drive->row_count++] =
            (struct drive_row){(int)(experiment - drive->list.items), outcome->rows[index]};
    return 0;
}

/* `repeat` is 0 for a warm-up. A failure ends the experiment, and all but --max-write end the
 * drive. */
static void run_once(struct stage *stage, struct experiment *experiment, int64_t repeat)
{
    struct drive *drive = stage->drive;
    struct error error = {0};
    struct outcome outcome;

    stage->hooks->case_begins(drive, experiment);
    drive->step++;
    int status = session_run_case(drive->session, &experiment->bench_case.settings, repeat,
                                  &outcome, &error);
    const struct result *total = outcome_total(&outcome);

    if (error.kind == ERROR_WRITE_LIMIT) {
        case_skip(&experiment->bench_case, "--max-write was used up before it could finish");
        return;
    }
    if (status) {
        error_adopt(&drive->error, &error);
        experiment->judgement.finding.verdict =
            error.kind == ERROR_IO ? VERDICT_FAIL : VERDICT_SKIPPED;
    }
    if ((repeat == 0 && !status) || keep_rows(drive, experiment, &outcome) || status)
        return;

    int64_t now_ns = clock_now_ns();
    if (stage->began_ns == 0)
        stage->began_ns = now_ns - (int64_t)(total->figures.seconds * (double)NS_PER_SECOND);
    double ended_s = seconds_from_ns(now_ns - stage->began_ns);
    if (experiment_record(experiment, total, ended_s - total->figures.seconds, ended_s, &error))
        error_adopt(&drive->error, &error);
}

static bool needs_another_run(const struct drive *drive, const struct experiment *experiment)
{
    if (experiment->run_count < experiment->repeats)
        return true;
    if (experiment->kind != EXPERIMENT_CHECK || !agenda_wants_steady(drive->command))
        return false;

    /* The rounds that --steady-for asks for do not use up the chances to settle. */
    double shortest_s = seconds_from_ns(request_value(drive->command, OPTION_STEADY_FOR));
    int late_rounds = 0;
    while (late_rounds < experiment->run_count &&
           experiment->rounds[experiment->run_count - 1 - late_rounds].ended_s >= shortest_s)
        late_rounds++;
    return late_rounds == 0 || (late_rounds < STEADY_MOST_ROUNDS &&
                                !steady_rule_holds(experiment->rounds, experiment->run_count));
}

/* Gives one run to each experiment that needs one, so that drift falls on all of them alike. */
static bool run_round(struct stage *stage)
{
    struct drive *drive = stage->drive;
    bool any_ran = false;

    for (int index = 0; index < drive->list.count && !has_stopped(drive); index++) {
        struct experiment *experiment = &drive->list.items[index];
        if (experiment->kind != stage->kind || experiment->topic != stage->topic ||
            !needs_another_run(drive, experiment))
            continue;

        int64_t warmups = experiment->run_count == 0 ? experiment->bench_case.settings.warmup : 0;
        for (; warmups >= 0 && !has_stopped(drive) && !experiment_is_skipped(experiment);
             warmups--) {
            if (stop_requested())
                error_record(&drive->error, ERROR_INTERRUPTED, EINTR, "interrupted");
            else
                run_once(stage, experiment, warmups > 0 ? 0 : experiment->run_count + 1);
            any_ran = true;
        }
    }
    return any_ran;
}

static void run_stage(struct drive *drive, const struct drive_hooks *hooks,
                      enum experiment_kind kind, const struct topic *topic)
{
    struct stage stage = {drive, hooks, kind, topic, 0};

    while (run_round(&stage))
        continue;

    /* The plan allowed for runs that were not needed. */
    for (int index = 0; index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        if (experiment->kind == kind && experiment->topic == topic && experiment->run_count > 0)
            drive->step_count -= experiment->bench_case.runs -
                                 experiment->bench_case.settings.warmup - experiment->run_count;
    }
}

static void confirm_class(struct drive *drive, const struct drive_hooks *hooks)
{
    struct latency_probe probe = {.mean_us = NAN};
    const char *claimed = drive->class.profile;
    char doubts[REASON_BYTES] = "";

    run_stage(drive, hooks, EXPERIMENT_PROBE, NULL);
    if (has_stopped(drive))
        return;

    const struct experiment *experiment = &drive->list.items[0];
    if (experiment->run_count > 0 && !(experiment->runs->warnings & WARNING_BIT(WARNING_THROTTLED)))
        probe = (struct latency_probe){experiment->runs->figures.lat_mean_us,
                                       runs_are_flattered(experiment->runs, 1, doubts)};
    drive->class = device_class_detect(&drive->hardware, probe);

    bool changed = strcmp(claimed, drive->class.profile) != 0;
    if (!changed || drive_change_class(drive, &drive->error) == 0)
        hooks->class_chosen(drive, changed);
}

static void judge_checks(struct drive *drive)
{
    for (int index = 0; index < drive->list.count; index++) {
        struct experiment *experiment = &drive->list.items[index];
        if (experiment->kind != EXPERIMENT_CHECK || experiment_is_skipped(experiment) ||
            needs_another_run(drive, experiment))
            continue;
        int first = drive_first_judged_run(drive, experiment);
        verdict_judge(&experiment->judgement, experiment->check, experiment->runs + first,
                      experiment->run_count - first);
    }
}

/* A sweep would show the same cache or the same false syncs, perhaps without showing that it did.
 */
static void skip_advice_in_doubt(struct drive *drive)
{
    struct experiment *end = drive->list.items + drive->list.count;

    for (const struct experiment *check = drive->list.items; check < end; check++) {
        if (!check->judgement.distrusted)
            continue;
        for (struct experiment *experiment = drive->list.items; experiment < end; experiment++) {
            unsigned alike = experiment_writes(check) ? TRAIT_LOGS : TRAIT_HEAP;
            if (experiment->kind != EXPERIMENT_ADVICE || experiment_is_skipped(experiment) ||
                !has_trait(&experiment->bench_case.settings, alike))
                continue;
            case_skip(&experiment->bench_case, "the figures of %s cannot be trusted", check->title);
            drive->step_count -= experiment->bench_case.runs;
        }
    }
}

void drive_run(struct drive *drive, const struct drive_hooks *hooks)
{
    if (drive->class.profile)
        confirm_class(drive, hooks);
    run_stage(drive, hooks, EXPERIMENT_CHECK, NULL);
    judge_checks(drive);
    skip_advice_in_doubt(drive);
    for (int index = 0; index < TOPIC_COUNT; index++)
        run_stage(drive, hooks, EXPERIMENT_ADVICE, &topics[index]);
    conclude_drive(drive);
}
