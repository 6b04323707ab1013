#include "bench/qualify/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "reports/analysis/peers.h"
#include "reports/render/grid.h"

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
            !judgement->distrusted && !judgement->hindered && strcmp(experiment->title, title) == 0)
            return experiment_rates(experiment, drive_first_judged_run(drive, experiment), rates);
    }
    return statistics_summarise(rates, 0);
}

static void note_standing(struct finding *finding, const struct experiment *experiment,
                          const struct peer *own, int peer_count)
{
    static const struct {
        enum verdict verdict;
        const char *trouble;
    } meanings[] = {
        [STANDING_ALIKE] = {VERDICT_PASS, NULL},
        [STANDING_BEHIND] = {VERDICT_FAIL, "far behind the others of its model"},
        [STANDING_AHEAD] = {VERDICT_SUSPECT, "too fast for its model, so it may skip work"},
        [STANDING_UNDECIDED] =
            {VERDICT_SUSPECT, "unlike the other of its model, and a third would tell which is odd"},
    };

    if (meanings[own->standing].verdict > finding->verdict) {
        finding->verdict = meanings[own->standing].verdict;
        finding->trouble = meanings[own->standing].trouble;
    }
    if (own->standing != STANDING_ALIKE)
        reason_add(finding->reason, "%s: %s %s is %.0f%% of the %s %s", experiment->title,
                   experiment_rate_column(experiment), figure_text(own->rate.median).text,
                   100 * own->ratio, figure_text(own->rate.median / own->ratio).text,
                   peer_count == 2 ? "of the other drive" : "that is usual for its model");
}

/* `peers` and `scratch` each have room for all the drives. */
static void compare_check(struct drive *drive, const struct experiment *experiment,
                          const struct drive *drives, int count, struct peer *peers,
                          double *scratch)
{
    int peer_count = 1;

    peers[0].rate = trusted_rates(drive, experiment->title);
    for (int index = 0; index < count && peers[0].rate.median > 0; index++) {
        struct sample_summary rate = trusted_rates(&drives[index], experiment->title);
        if (rate.median > 0 && are_peers(drive, &drives[index]))
            peers[peer_count++].rate = rate;
    }
    if (peer_count == 1)
        return;
    peers_judge(peers, peer_count, peers_threshold_pct(drive->command), scratch);
    note_standing(&drive->findings[ASPECT_PEERS], experiment, peers, peer_count);
}

int fleet_compare(struct drive *drives, int count, struct error *error)
{
    struct peer *peers = calloc((size_t)count, sizeof *peers);
    double *scratch = calloc((size_t)count, sizeof *scratch);
    int status = peers && scratch ? 0 : error_no_memory(error, "comparing the drives");

    for (struct drive *drive = drives; status == 0 && drive < drives + count; drive++) {
        struct finding *finding = &drive->findings[ASPECT_PEERS];
        for (int index = 0; index < drive->list.count; index++)
            if (drive->list.items[index].kind == EXPERIMENT_CHECK &&
                !experiment_is_informative(&drive->list.items[index]))
                compare_check(drive, &drive->list.items[index], drives, count, peers, scratch);
        if (finding->verdict == VERDICT_PASS)
            reason_add(finding->reason, "in no check does it stand apart from its model");
        if (finding->verdict != VERDICT_SKIPPED)
            reason_add(finding->reason, "--threshold is %g%%", peers_threshold_pct(drive->command));
    }
    free(peers);
    free(scratch);
    return status;
}

double fleet_total_rate(const struct drive *drives, int count, const struct experiment *experiment)
{
    double total = 0;

    for (int index = 0; index < count; index++)
        total += trusted_rates(&drives[index], experiment->title).median;
    return total;
}
