#include "bench/cli/qualify_rows.h"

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
int qualify_rows_of_drive(struct output *output, const struct drive *drive, const char *run_id,
                          struct error *error)
{
    int status = 0;

    for (int index = 0; index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        struct result row = qualify_conclusion_row(drive, run_id, experiment->title);
        if (experiment->check)
            status = first_failure(status,
                                   add_judged(output, row, &experiment->judgement.finding, error));
    }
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
