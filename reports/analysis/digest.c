#include "reports/analysis/digest.h"

#include "reports/analysis/batches.h"

void digest_build(struct digest *digest, struct digest_request asked)
{
    digest->asked = asked;
    summary_build(&digest->cases, asked.results, asked.by);
    summary_build(&digest->intervals, asked.intervals, NULL);
    batches_build(&digest->batches, &digest->cases, asked.by ? asked.by : column_find("model"));
    batches_mark_outliers(&digest->batches, asked.drive_threshold_pct);
    digest->outliers = batches_describe_outliers(&digest->batches);
    digest->slow_batches = batches_describe_slow(&digest->batches, asked.batch_threshold_pct);
    digest->verdicts = verdicts_gather(asked.results, &digest->cases.arena);
    digest->drive_count = selection_drive_count(digest->cases.all);
}

void digest_free(struct digest *digest)
{
    summary_free(&digest->cases);
    summary_free(&digest->batches);
    summary_free(&digest->intervals);
}
