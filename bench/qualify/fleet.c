#include "bench/qualify/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "reports/render/grid.h"

/* Healthy drives of one model differ by less than this, even across firmware and fill levels. */
#define BEHIND_SHARE 0.7

/* Where no model is reported, as by virtual disks, the other fields have to do. */
static bool are_peers(const struct drive *one, const struct drive *other)
{
    const struct device_identity *first = &one->hardware.device;
    const struct device_identity *second = &other->hardware.device;

    return first->disk_count > 0 && first->disk_count == second->disk_count &&
           strcmp(first->disks[0], second->disks[0]) != 0 &&
           strcmp(first->model, second->model) == 0 &&
           strcmp(first->transport, second->transport) == 0 &&
           strcmp(one->hardware.filesystem.type, other->hardware.filesystem.type) == 0;
}

/* The drive's rates in the check of that title. The count is 0 unless they can be trusted. */
static struct sample_summary trusted_rates(const struct drive *drive, const char *title)
{
    double rates[MOST_JUDGED_RUNS];

    for (int index = 0; index < drive->list.count; index++) {
        const struct experiment *experiment = &drive->list.items[index];
        const struct judgement *judgement = &experiment->judgement;
        if (judgement->reading_count > 0 && judgement->finding.verdict != VERDICT_SUSPECT &&
            !judgement->distrusted && strcmp(experiment->title, title) == 0)
            return experiment_rates(experiment, drive_first_judged_run(drive, experiment), rates);
    }
    return statistics_summarise(rates, 0);
}

/* `values` has room for twice `count`. */
static void compare_check(struct drive *drive, const struct experiment *experiment,
                          const struct drive *drives, int count, double *values)
{
    struct sample_summary own = trusted_rates(drive, experiment->title);
    double *medians = values;
    double *slowest_runs = values + count;
    int peer_count = 0;

    for (int index = 0; index < count && own.count > 0; index++) {
        struct sample_summary peer = trusted_rates(&drives[index], experiment->title);
        if (peer.count > 0 && are_peers(drive, &drives[index])) {
            medians[peer_count] = peer.median;
            slowest_runs[peer_count++] = peer.lowest;
        }
    }
    if (peer_count == 0)
        return;

    /* Its best run must trail their worst too, or the gap may be noise. */
    double usual = statistics_median(medians, peer_count);
    if (own.median < BEHIND_SHARE * usual &&
        own.highest < statistics_median(slowest_runs, peer_count)) {
        drive->peers.verdict = VERDICT_FAIL;
        reason_add(drive->peers.reason,
                   "%s: %s %s is %.0f%% of the %s that is usual for the %d other%s of its model",
                   experiment->title, experiment_rate_column(experiment),
                   figure_text(own.median).text, 100 * own.median / usual, figure_text(usual).text,
                   peer_count, peer_count == 1 ? "" : "s");
    } else if (drive->peers.verdict == VERDICT_SKIPPED) {
        drive->peers.verdict = VERDICT_PASS;
    }
}

int fleet_compare(struct drive *drives, int count, struct error *error)
{
    double *values = calloc(2 * (size_t)count, sizeof *values);

    if (!values)
        return error_no_memory(error, "comparing the drives");
    for (struct drive *drive = drives; drive < drives + count; drive++) {
        for (int index = 0; index < drive->list.count; index++)
            if (drive->list.items[index].kind == EXPERIMENT_CHECK)
                compare_check(drive, &drive->list.items[index], drives, count, values);
        if (drive->peers.verdict == VERDICT_PASS)
            reason_add(drive->peers.reason, "in no check is it far behind the others of its model");
        else if (drive->peers.verdict == VERDICT_FAIL)
            reason_add(drive->peers.reason, "the limit, %.0f%%, is iobench's own",
                       100 * BEHIND_SHARE);
    }
    free(values);
    return 0;
}

double fleet_total_rate(const struct drive *drives, int count, const struct experiment *experiment)
{
    double total = 0;

    for (int index = 0; index < count; index++)
        total += trusted_rates(&drives[index], experiment->title).median;
    return total;
}
