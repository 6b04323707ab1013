#include "bench/cli/qualify_rows.h"

#include "bench/qualify/agenda.h"
#include "bench/qualify/conclusion.h"
#include "bench/qualify/titles.h"
#include "src/base/clock.h"
#include "src/base/text.h"

/* A row with no measurement. */
static struct result conclusion_row(const struct drive *drive, const char *run_id,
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

static int add_judged(struct output *output, struct result row, const struct finding *finding,
                      struct error *error)
{
    bool marked = finding->advisory && finding->verdict != VERDICT_SKIPPED;
    char reason[REASON_BYTES];

    text_format(reason, sizeof reason, "%s%s", marked ? "advisory: " : "", finding->reason);
    row.verdict = verdict_names[finding->verdict];
    row.reason = reason;
    return output_add(output, &row, error);
}

static int add_measurement(struct output *output, const struct drive *drive,
                           const struct drive_row *measured, struct error *error)
{
    const struct experiment *experiment = &drive->list.items[measured->experiment_index];
    struct result row = measured->result;

    row.profile = drive->profile->name;
    row.check = experiment->title;
    if (experiment->kind == EXPERIMENT_CHECK)
        return add_judged(output, row, &experiment->judgement.finding, error);
    if (experiment->kind == EXPERIMENT_PROBE)
        row.reason = drive->class.why;
    return output_add(output, &row, error);
}

static bool has_rows(const struct drive *drive, int experiment_index)
{
    for (int index = 0; index < drive->row_count; index++)
        if (drive->rows[index].experiment_index == experiment_index)
            return true;
    return false;
}

static int add_advice(struct output *output, const struct drive *drive, const char *run_id,
                      struct error *error)
{
    struct result row = conclusion_row(drive, run_id, TITLE_ASSUMPTIONS);
    char assumptions[REASON_BYTES];

    advice_assumptions(assumptions, drive->command);
    row.reason = assumptions;

    int status = output_add(output, &row, error);
    for (int index = 0; status == 0 && index < drive->advice_count; index++) {
        const struct advice *advice = &drive->advice[index];
        row.check = advice->setting->name;
        row.reason = advice->reason;
        row.advice = advice->lines;
        status = output_add(output, &row, error);
    }
    return status;
}

int qualify_rows_of_drive(struct output *output, const struct drive *drive, const char *run_id,
                          struct error *error)
{
    int status = 0;

    for (int index = 0; status == 0 && index < drive->row_count; index++)
        status = add_measurement(output, drive, &drive->rows[index], error);
    for (int index = 0; status == 0 && index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        if (experiment->check && !has_rows(drive, index))
            status = add_judged(output, conclusion_row(drive, run_id, experiment->title),
                                &experiment->judgement.finding, error);
    }
    for (int question = 0; status == 0 && question < QUESTION_COUNT; question++)
        status = add_judged(output, conclusion_row(drive, run_id, question_titles[question]),
                            &drive->answers[question], error);
    if (status == 0 && agenda_wants_steady(drive->command))
        status = add_judged(output, conclusion_row(drive, run_id, TITLE_STEADY), &drive->steadiness,
                            error);
    if (status == 0 && drive->advice_count > 0 && drive->error.kind == ERROR_NONE)
        status = add_advice(output, drive, run_id, error);
    return status;
}

int qualify_rows_closing(struct output *output, const struct drive *drive, const char *run_id,
                         struct error *error)
{
    int status = 0;

    if (drive->peers.verdict != VERDICT_SKIPPED)
        status =
            add_judged(output, conclusion_row(drive, run_id, TITLE_PEERS), &drive->peers, error);
    if (status == 0)
        status = add_judged(output, conclusion_row(drive, run_id, TITLE_OVERALL), &drive->overall,
                            error);
    return status;
}
