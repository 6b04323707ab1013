#include "bench/cli/qualify_rows.h"

#include <stdlib.h>

#include "bench/cli/console.h"
#include "bench/qualify/conclusion.h"
#include "bench/qualify/titles.h"
#include "src/base/clock.h"
#include "src/base/text.h"

struct result qualify_conclusion_row(const struct drive *drive, const char *run_id,
                                     const char *title)
{
    struct result row;

    result_init(&row);
    row.run_id = run_id;
    row.started_at = clock_utc_text();
    row.label = request_text(drive->command, OPTION_LABEL);
    row.target = drive->path;
    row.phase = PHASE_VERDICT;
    row.hardware = &drive->hardware;
    row.profile = drive->profile->name;
    row.check = title;
    return row;
}

/* The row borrows `reason`. */
static struct result judged(struct result row, const struct finding *finding,
                            char reason[static REASON_BYTES])
{
    bool marked = finding->advisory && finding->verdict != VERDICT_SKIPPED;

    text_format(reason, REASON_BYTES, "%s%s", marked ? "advisory: " : "", finding->reason);
    row.verdict = verdict_names[finding->verdict];
    row.reason = reason;
    return row;
}

static int add_judged(struct output *output, struct result row, const struct finding *finding,
                      struct error *error)
{
    char reason[REASON_BYTES];

    row = judged(row, finding, reason);
    return output_add(output, &row, error);
}

/* NULL for the row of a probe, a slice or advice. */
static const struct experiment *check_of(const struct drive *drive, const struct result *row)
{
    for (int index = 0; index < drive->list.count; index++)
        if (drive->list.items[index].check && drive->list.items[index].title == row->check)
            return &drive->list.items[index];
    return NULL;
}

int qualify_row_of_run(struct output *output, const struct drive *drive,
                       struct waiting_rows *waiting, const struct result *row, struct error *error)
{
    if (waiting->count == 0 && !check_of(drive, row))
        return output_add(output, row, error);
    if (waiting->count == waiting->capacity) {
        int capacity = 2 * waiting->capacity + 16;
        struct result *rows = reallocarray(waiting->rows, (size_t)capacity, sizeof *rows);
        if (!rows)
            return first_failure(output_add(output, row, error),
                                 error_no_memory(error, "the results"));
        *waiting = (struct waiting_rows){rows, waiting->count, capacity};
    }
    waiting->rows[waiting->count++] = *row;
    return output_add_provisional(output, row, error);
}

static int add_waiting(struct output *output, const struct drive *drive,
                       const struct waiting_rows *waiting, struct error *error)
{
    char reason[REASON_BYTES];
    int status = 0;

    for (int index = 0; index < waiting->count; index++) {
        const struct result *row = &waiting->rows[index];
        const struct experiment *check = check_of(drive, row);
        struct result final = check ? judged(*row, &check->judgement.finding, reason) : *row;
        status = first_failure(status, output_add_final(output, row, &final, error));
    }
    return status;
}

static bool has_rows(const struct waiting_rows *waiting, const struct experiment *experiment)
{
    for (int index = 0; index < waiting->count; index++)
        if (waiting->rows[index].check == experiment->title)
            return true;
    return false;
}

/* A verdict gets a row of its own wherever no row of a run carries it. */
static int add_checks(struct output *output, const struct drive *drive,
                      const struct waiting_rows *waiting, const char *run_id, struct error *error)
{
    struct error unrevised = {0};
    char reason[REASON_BYTES];
    int status = add_waiting(output, drive, waiting, error);
    bool is_revised = output_revise_file(output, &unrevised) == 0;

    if (!is_revised && drive->row_error.kind == ERROR_NONE)
        console_warn("--csv: %s, so the checks' verdicts get rows of their own", unrevised.message);
    for (int index = 0; index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        if (!experiment->check)
            continue;
        struct result row = judged(qualify_conclusion_row(drive, run_id, experiment->title),
                                   &experiment->judgement.finding, reason);
        if (!has_rows(waiting, experiment))
            status = first_failure(status, output_add(output, &row, error));
        else if (!is_revised)
            status = first_failure(status, output_add_provisional(output, &row, error));
    }
    return status;
}

int qualify_row_of_aspect(struct output *output, const struct drive *drive, const char *run_id,
                          enum aspect aspect, struct error *error)
{
    struct result row = qualify_conclusion_row(drive, run_id, aspect_titles[aspect]);

    if (!drive->findings[aspect].reason[0])
        return 0;
    if (aspect == ASPECT_HEALTH_BEFORE)
        health_record_put(&drive->health.before, &row);
    if (aspect == ASPECT_HEALTH_AFTER)
        health_record_put(&drive->health.after, &row);
    return add_judged(output, row, &drive->findings[aspect], error);
}

/* After a failure it goes on: a row that --csv cannot take still reaches standard output. */
int qualify_rows_of_drive(struct output *output, const struct drive *drive,
                          struct waiting_rows *waiting, const char *run_id, struct error *error)
{
    int status = add_checks(output, drive, waiting, run_id, error);

    free(waiting->rows);
    *waiting = (struct waiting_rows){0};
    for (int question = 0; question < QUESTION_COUNT; question++) {
        struct result row = qualify_conclusion_row(drive, run_id, question_titles[question]);
        status = first_failure(status, add_judged(output, row, &drive->answers[question], error));
    }
    for (enum aspect aspect = ASPECT_HEALTH_BEFORE + 1; aspect < ASPECT_PEERS; aspect++)
        status = first_failure(status, qualify_row_of_aspect(output, drive, run_id, aspect, error));
    return status;
}

int qualify_rows_closing(struct output *output, const struct drive *drive, const char *run_id,
                         struct error *error)
{
    int status = qualify_row_of_aspect(output, drive, run_id, ASPECT_PEERS, error);

    if (status == 0)
        status = add_judged(output, qualify_conclusion_row(drive, run_id, TITLE_OVERALL),
                            &drive->overall, error);
    return status;
}
