#include "reports/render/outliers.h"

#include <math.h>

#include "reports/analysis/variation.h"
#include "reports/render/grid.h"

/* 3.5 standard deviations, as estimated by the median deviation, which an outlier cannot inflate.
 */
#define DEVIATIONS_LIMIT (3.5 * 1.4826)

static uint64_t drive_key(const struct row *row)
{
    return row_key_part(row, column_find("host")) +
           row_key_part(row, column_find(*row_text(row, "serial") ? "serial" : "target"));
}

static bool has_enough_drives(struct case_selection peers)
{
    uint64_t seen[FEWEST_PEER_DRIVES];
    int seen_count = 0;

    for (int index = 0; index < peers.count && seen_count < FEWEST_PEER_DRIVES; index++) {
        int match = 0;
        seen[seen_count] = drive_key(peers.cases[index]->first);
        while (seen[match] != seen[seen_count])
            match++;
        seen_count += match == seen_count;
    }
    return seen_count == FEWEST_PEER_DRIVES;
}

static void mark_among(struct summary *summary, struct case_selection peers)
{
    double *values = summary->scratch;

    for (int index = 0; index < peers.count; index++)
        values[index] = peers.cases[index]->rate.median;
    double middle = statistics_median(values, peers.count);
    for (int index = 0; index < peers.count; index++)
        values[index] = fabs(values[index] - middle);
    double limit = fmax(DEVIATIONS_LIMIT * statistics_median(values, peers.count),
                        middle * SMALLEST_OUTLIER_PCT / 100);

    for (int index = 0; index < peers.count; index++) {
        struct case_summary *peer = peers.cases[index];
        bool repeats_reach_middle = peer->rate.lowest <= middle && middle <= peer->rate.highest;
        if (fabs(peer->rate.median - middle) > limit && !repeats_reach_middle)
            peer->outlier_ratio = peer->rate.median / middle;
    }
}

void outliers_mark(struct summary *summary)
{
    struct case_selection measured = selection_copy(summary->all, &summary->arena);
    struct column_list alike = {0};

    selection_keep_measured(&measured);
    column_list_add_case(&alike);
    column_list_remove(&alike, column_find("wal_dir"));
    column_list_add_names(&alike, "model wal_model filesystem check");

    struct case_groups peers = summary_group_by(summary, measured, &alike);
    for (int index = 0; index < peers.count; index++)
        if (has_enough_drives(peers.groups[index]))
            mark_among(summary, peers.groups[index]);
}

int outliers_describe(struct text_buffer *out, struct summary *summary)
{
    int count = 0;

    for (int pattern = 0; pattern < summary->patterns.count; pattern++) {
        struct case_selection selection = summary->patterns.groups[pattern];
        struct column_list drive = {0}, settings = {0};

        column_list_add_names(&drive, "host target serial");
        column_list_add_case(&settings);
        variation_keep_varying(&settings, selection);
        variation_keep_needed(&settings, selection, &summary->arena);
        for (int index = 0; index < selection.count; index++) {
            const struct case_summary *outlier = selection.cases[index];
            if (outlier->outlier_ratio == 0)
                continue;
            text_buffer_add_printable(out,
                                      variation_describe(&drive, outlier->first, &summary->arena));
            text_buffer_format(out, ": %sx the median of its peers on %s%s",
                               figure_text(outlier->outlier_ratio).text,
                               row_text(outlier->first, "pattern"), settings.count > 0 ? ", " : "");
            text_buffer_add_printable(
                out, variation_describe(&settings, outlier->first, &summary->arena));
            text_buffer_add(out, "\n");
            count++;
        }
    }
    return count;
}
