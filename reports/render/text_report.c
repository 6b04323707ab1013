#include "reports/render/text_report.h"

#include <string.h>

#include "reports/analysis/headlines.h"
#include "reports/analysis/variation.h"
#include "reports/render/summary_rows.h"
#include "reports/render/summary_table.h"

#define MOST_WARNING_NOTES 5

static int write_cases(struct prose *prose, struct digest *digest, enum table_depth depth,
                       struct error *error)
{
    struct derived_rows rows = {0};

    if (!digest->asked.columns || digest->cases.all.count == 0) {
        summary_write_tables(prose, digest_summary(digest), depth);
        return 0;
    }
    int status = summary_rows_build(&rows, digest, error);
    if (status == 0)
        summary_rows_write(prose, &rows);
    row_set_free(&rows.set);
    return status;
}

int report_write_results(struct prose *prose, struct digest *digest, struct error *error)
{
    return write_cases(prose, digest, TABLE_WITH_PHASES, error);
}

void report_add_warning_notes(struct sentences *lines, struct summary *summary)
{
    const struct column *notes = column_find("warning_notes");
    struct column_list place = {0};
    int count = 0;

    column_list_add_names(&place, "host target");
    struct case_groups targets = selection_group(summary->all, &place, &summary->arena);
    for (int number = 0; number < targets.count && count < MOST_WARNING_NOTES; number++) {
        struct case_selection cases = targets.groups[number];
        const struct row *noted = NULL;
        for (int index = 0; !noted && index < cases.count; index++)
            for (int repeat = 0; !noted && repeat < cases.cases[index]->count; repeat++)
                if (row_has(cases.cases[index]->rows[repeat], notes))
                    noted = cases.cases[index]->rows[repeat];
        if (!noted)
            continue;
        sentences_add(lines,
                      arena_format(&summary->arena, "for example on %s, %s",
                                   variation_describe(&place, noted, &summary->arena),
                                   row_cell(noted, notes)),
                      &summary->arena);
        count++;
    }
}

static void explain_warnings(struct prose *prose, struct summary *summary)
{
    struct sentences meanings = {0};
    unsigned warnings = 0;

    for (int index = 0; index < summary->all.count; index++)
        warnings |= summary->all.cases[index]->warnings;
    for (int warning = 0; warning < WARNING_COUNT; warning++)
        if (warnings & WARNING_BIT(warning))
            sentences_add(&meanings,
                          arena_format(&summary->arena, "%s: %s", warning_texts[warning].code,
                                       warning_texts[warning].meaning),
                          &summary->arena);
    report_add_warning_notes(&meanings, summary);
    prose_list(prose, prose->medium == MEDIUM_TERMINAL ? NULL : "Warnings", meanings);
}

int report_write_summary(struct prose *prose, struct digest *digest, struct error *error)
{
    if (digest->asked.title)
        prose_heading(prose, 1, digest->asked.title);
    return write_cases(prose, digest, TABLE_OF_CASES, error);
}

void report_write_odd_ones(struct prose *prose, struct digest *digest)
{
    prose_list(prose, "Slow batches", digest->slow_batches);
    prose_list(prose, "Outliers among drives of one model", digest->outliers);
}

/* What it did not pass; if `whole`, also its other conclusions and the advice. */
static void write_drive(struct prose *prose, const struct drive_verdicts *drive, bool whole,
                        struct arena *arena)
{
    struct sentences lines = {0};

    for (int index = 0; index < drive->count; index++) {
        const struct row *row = drive->rows[index];
        bool passed = row_grade(row) == GRADE_PASS;
        bool with_reason = prose->medium != MEDIUM_TERMINAL && !passed;
        if (*row_text(row, "verdict") &&
            (!passed || (whole && row_is(row, "phase", PHASE_VERDICT))))
            sentences_add(
                &lines,
                arena_format(arena, "%-*s %s%s%s", prose->medium == MEDIUM_TERMINAL ? 8 : 0,
                             row_verdict_word(row), row_text(row, "check"), with_reason ? ": " : "",
                             with_reason ? row_text(row, "reason") : ""),
                arena);
    }
    for (int index = 0; whole && index < drive->count; index++)
        for (const char *advice = row_text(drive->rows[index], "advice"); *advice;
             advice += strspn(advice, "\r\n")) {
            int length = (int)strcspn(advice, "\r\n");
            sentences_add(&lines, arena_format(arena, "advice   %.*s", length, advice), arena);
            advice += length;
        }
    prose_list(prose, verdicts_name(drive, "label host target model serial profile", arena), lines);
}

/* Of batches, only the drives that need looking at. */
static void write_verdicts(struct prose *prose, struct digest *digest)
{
    const struct verdicts *verdicts = &digest->verdicts;
    bool of_batches = digest->asked.by;

    for (int index = 0; index < verdicts->count; index++)
        if (!of_batches || verdicts->drives[index].grade != GRADE_PASS)
            write_drive(prose, &verdicts->drives[index], !of_batches, &digest->cases.arena);
    if (prose->medium == MEDIUM_TERMINAL && verdicts->count > (of_batches ? 0 : 1))
        prose_paragraph(prose,
                        arena_format(&digest->cases.arena, "%s.", headline_of_verdicts(digest)));
}

int report_write_text(struct prose *prose, struct digest *digest, struct error *error)
{
    if (digest->asked.title)
        prose_heading(prose, 1, digest->asked.title);
    if (prose->medium == MEDIUM_MARKDOWN)
        prose_list(prose, NULL, headlines_find(digest));

    int status = report_write_results(prose, digest, error);
    report_write_odd_ones(prose, digest);
    explain_warnings(prose, &digest->cases);
    write_verdicts(prose, digest);
    return status;
}
