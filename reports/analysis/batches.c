#include "reports/analysis/batches.h"

#include <math.h>
#include <stdlib.h>

#include "reports/analysis/peers.h"
#include "reports/analysis/variation.h"
#include "reports/table/figure_text.h"

#define FEWEST_PEER_DRIVES 3
#define MOST_COMPARED_DRIVES 2000 /* more would sharpen nothing, and the work would be square */
#define FALSE_ALARM_CHANCE 0.05   /* that noise alone names any batch */

/* What drives must agree in for their rates to be comparable. */
static void list_comparable(struct column_list *list, const struct summary *summary)
{
    *list = summary->settings;
    column_list_add_names(list, "model wal_model filesystem check");
}

static struct case_summary *pool_drives(struct summary *batches, struct case_selection members)
{
    struct case_selection measured = selection_measured(members, &batches->arena);
    struct case_summary *batch = arena_array(&batches->arena, 1, sizeof *batch);

    *batch = (struct case_summary){.first = members.cases[0]->first,
                                   .drives = measured.cases,
                                   .count = measured.count,
                                   .traits = members.cases[0]->traits};
    for (int index = 0; index < members.count; index++) {
        batch->failed += members.cases[index]->failed;
        batch->interrupted += members.cases[index]->interrupted;
        batch->warnings |= members.cases[index]->warnings;
        batch->capped |= members.cases[index]->capped;
    }
    batch->rate = case_figure(batches, batch, batch->traits->table->rate_column);
    return batch;
}

void batches_build(struct summary *batches, struct summary *cases, const struct column *by)
{
    struct column_list alike;

    *batches = (struct summary){.settings = cases->settings,
                                .by = by,
                                .row_count = cases->row_count,
                                .scratch = cases->scratch};
    column_list_remove(&batches->settings, column_find("wal_dir"));
    column_list_add(&batches->place, by);
    column_list_add_names(&batches->place, "model check filesystem wal_model");
    list_comparable(&alike, batches);
    column_list_add(&alike, by);

    struct case_groups groups = selection_group(cases->all, &alike, &batches->arena);
    batches->all = selection_with_room(groups.count, &batches->arena);
    for (int index = 0; index < groups.count; index++)
        batches->all.cases[batches->all.count++] = pool_drives(batches, groups.groups[index]);
    column_list_remove(&alike, by);
    summary_finish(batches, &alike);
}

static void mark_among(struct summary *batches, struct case_selection drives, double threshold_pct)
{
    if (drives.count < FEWEST_PEER_DRIVES || selection_drive_count(drives) < FEWEST_PEER_DRIVES)
        return;
    struct peer *peers = arena_array(&batches->arena, (size_t)drives.count, sizeof *peers);

    for (int index = 0; index < drives.count; index++)
        peers[index].rate = drives.cases[index]->rate;
    peers_judge(peers, drives.count, threshold_pct, batches->scratch);
    for (int index = 0; index < drives.count; index++)
        drives.cases[index]->outlier_ratio =
            peers[index].standing == STANDING_ALIKE ? 0 : peers[index].ratio;
}

static struct case_selection drives_of(struct case_selection batches, struct arena *arena)
{
    int count = 0;

    for (int index = 0; index < batches.count; index++)
        count += batches.cases[index]->count;
    struct case_selection drives = selection_with_room(count, arena);
    for (int index = 0; index < batches.count; index++) {
        const struct case_summary *batch = batches.cases[index];
        for (int drive = 0; drive < batch->count; drive++)
            drives.cases[drives.count++] = batch->drives[drive];
    }
    return drives;
}

static struct case_groups comparable_batches(struct summary *batches)
{
    struct column_list comparable;

    list_comparable(&comparable, batches);
    return selection_group(selection_measured(batches->all, &batches->arena), &comparable,
                           &batches->arena);
}

/* A drive is judged within its batch, or among all of its model if the batch is too small. */
void batches_mark_outliers(struct summary *batches, double threshold_pct)
{
    struct case_groups models = comparable_batches(batches);

    for (const struct case_selection *model = models.groups; model < models.groups + models.count;
         model++) {
        if (model->count > 1)
            mark_among(batches, drives_of(*model, &batches->arena), threshold_pct);
        for (int index = 0; index < model->count; index++)
            mark_among(
                batches,
                (struct case_selection){model->cases[index]->drives, model->cases[index]->count},
                threshold_pct);
    }
}

/* What names a case among those of its pattern, wherever it ran. */
static void find_case_naming(struct column_list *naming, const struct summary *summary,
                             struct case_selection pattern)
{
    struct column_list varying = {0};

    column_list_add_names(&varying, "check");
    column_list_add_all(&varying, &summary->settings);
    variation_keep_varying(&varying, pattern);
    variation_keep_needed(&varying, pattern);
    naming->count = 0;
    column_list_add_names(naming,
                          *row_text(pattern.cases[0]->first, "check") ? "check" : "pattern");
    column_list_add_all(naming, &varying);
}

struct odd_case {
    const struct case_summary *measured;
    const char *name;
    int others; /* on which its drive stands apart too; -1 if another case speaks for the drive */
};

static int compare_odd(const void *left_pointer, const void *right_pointer)
{
    double left = ((const struct odd_case *)left_pointer)->measured->outlier_ratio;
    double right = ((const struct odd_case *)right_pointer)->measured->outlier_ratio;

    return (left > right) - (left < right);
}

static int find_odd_cases(struct summary *cases, struct odd_case *odd)
{
    int count = 0;

    for (int number = 0; number < cases->patterns.count; number++) {
        struct case_selection pattern = cases->patterns.groups[number];
        struct column_list naming = {0};

        for (int index = 0; index < pattern.count; index++) {
            const struct case_summary *measured = pattern.cases[index];
            if (measured->outlier_ratio == 0)
                continue;
            if (naming.count == 0)
                find_case_naming(&naming, cases, pattern);
            odd[count++] = (struct odd_case){
                measured, variation_describe(&naming, measured->first, &cases->arena), 0};
        }
    }
    qsort(odd, (size_t)count, sizeof *odd, compare_odd);
    return count;
}

static void fold_by_drive(struct odd_case *odd, int count, const struct column_list *drive,
                          struct arena *arena)
{
    struct keyed *keys = arena_array(arena, (size_t)count, sizeof *keys);

    for (int index = 0; index < count; index++) {
        keys[index] = (struct keyed){row_key(odd[index].measured->first, drive), index};
        odd[index].others = -1;
    }
    keyed_sort(keys, count);
    for (int start = 0, end; start < count; start = end) {
        end = keyed_run_end(keys, count, start);
        odd[keys[start].position].others = end - start - 1;
    }
}

static const char *further_cases(int count, struct arena *arena)
{
    return count > 0 ? arena_format(arena, " (and on %d more case%s)", count, count > 1 ? "s" : "")
                     : "";
}

struct sentences outliers_describe(struct summary *cases, bool once)
{
    struct arena *arena = &cases->arena;
    struct odd_case *odd = arena_array(arena, (size_t)cases->all.count, sizeof *odd);
    int count = find_odd_cases(cases, odd);
    struct sentences sentences = {0};
    struct column_list drive = {0};

    column_list_add_names(&drive, "host target serial");
    if (once)
        fold_by_drive(odd, count, &drive, arena);
    for (int index = 0; index < count; index++) {
        const struct case_summary *measured = odd[index].measured;
        if (odd[index].others >= 0)
            sentences_add(&sentences,
                          arena_format(arena, "%s: %sx the median of its peers on %s%s",
                                       variation_describe(&drive, measured->first, arena),
                                       figure_text(measured->outlier_ratio).text, odd[index].name,
                                       further_cases(odd[index].others, arena)),
                          arena);
    }
    return sentences;
}

static const char *describe_slow(struct summary *batches, const struct case_summary *batch,
                                 int other_count, double ratio)
{
    struct column_list batch_naming = {0}, case_naming;
    const struct case_selection *pattern = batches->patterns.groups;

    while (!row_is(pattern->cases[0]->first, "pattern", row_text(batch->first, "pattern")))
        pattern++;
    find_case_naming(&case_naming, batches, *pattern);
    column_list_add_names(&batch_naming, "model");
    const char *value = row_cell(batch->first, batches->by);
    const char *model = variation_describe(&batch_naming, batch->first, &batches->arena);
    return arena_format(&batches->arena,
                        "%s %s (%d drives) is %.0f%% slower than %d other drives%s%s on %s",
                        batches->by->name, *value ? value : "-", batch->count, 100 * (1 - ratio),
                        other_count, *model ? " of " : "", model,
                        variation_describe(&case_naming, batch->first, &batches->arena));
}

struct sentences batches_describe_slow(struct summary *batches, double threshold_pct)
{
    struct case_groups models = comparable_batches(batches);
    struct sentences sentences = {0};

    for (const struct case_selection *model = models.groups; model < models.groups + models.count;
         model++) {
        struct arena passing = {0};
        struct case_selection drives = drives_of(*model, &passing);
        double *rates = arena_array(&passing, 2 * (size_t)drives.count, sizeof *rates);

        /* Twice over, so that the drives after a batch's own are all the others. */
        for (int index = 0; index < 2 * drives.count; index++)
            rates[index] = drives.cases[index % drives.count]->rate.median;
        for (int index = 0; model->count > 1 && index < model->count; index++) {
            const struct case_summary *batch = model->cases[index];
            int other_count = (int)smaller(drives.count - batch->count, MOST_COMPARED_DRIVES);
            struct ratio_estimate found =
                statistics_ratio(rates, batch->count, rates + batch->count, other_count);
            rates += batch->count;
            if (found.ratio < 1 - threshold_pct / 100 &&
                found.chance * batches->all.count < FALSE_ALARM_CHANCE)
                sentences_add(&sentences, describe_slow(batches, batch, other_count, found.ratio),
                              &batches->arena);
        }
        arena_free(&passing);
    }
    return sentences;
}
