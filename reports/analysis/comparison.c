#include "reports/analysis/comparison.h"

#include <math.h>

#include "src/base/random.h"

/* With fewer, an interval is so wide that to include zero says nothing about the noise. */
#define FEWEST_REPEATS_FOR_NOISE 3

const char *const change_verdict_names[CHANGE_VERDICT_COUNT] = {
    [CHANGE_WORSE] = "WORSE",
    [CHANGE_BETTER] = "better",
    [CHANGE_WITHIN_THRESHOLD] = "within threshold",
    [CHANGE_WITHIN_NOISE] = "within noise",
    [CHANGE_TOO_FEW_REPEATS] = "too few repeats",
};

/* Pairing gives these up from the last on. */
void column_list_add_circumstances(struct column_list *list)
{
    column_list_add_names(list,
                          "check host filesystem wal_dir cpu time_s min_time_s label target "
                          "max_write_bytes write_cache scheduler read_ahead_kib mount_options "
                          "firmware kernel");
}

/* Device names change from boot to boot, so a drive goes by its serial if it has one. */
static uint64_t drive_key(const struct row *row)
{
    return row_key_part(row, column_find(*row_text(row, "serial") ? "serial" : "target"));
}

static bool has_several_drives(const struct case_selection *all)
{
    for (int index = 1; index < all->count; index++)
        if (drive_key(all->cases[index]->first) != drive_key(all->cases[0]->first))
            return true;
    return false;
}

/* Both sides' cases in one numbering: the base's come first. */
struct pairing {
    struct comparison *comparison;
    uint64_t *keys;
    struct keyed *unpaired;
    int base_count, count;
};

static struct case_summary *case_at(const struct pairing *pairing, int position)
{
    enum side side = position < pairing->base_count ? SIDE_BASE : SIDE_NEW;

    return pairing->comparison->sides[side]
        .all.cases[position - (side == SIDE_NEW ? pairing->base_count : 0)];
}

static int *partner_at(const struct pairing *pairing, int position)
{
    return position < pairing->base_count
               ? &pairing->comparison->partners[SIDE_BASE][position]
               : &pairing->comparison->partners[SIDE_NEW][position - pairing->base_count];
}

/* Pairs the cases whose key only one case on each side has. */
static void pair_unique_keys(struct pairing *pairing)
{
    struct keyed *unpaired = pairing->unpaired;
    int count = 0;

    for (int position = 0; position < pairing->count; position++)
        if (*partner_at(pairing, position) < 0 && case_at(pairing, position)->count > 0)
            unpaired[count++] = (struct keyed){pairing->keys[position], position};
    keyed_sort(unpaired, count);
    for (int start = 0, end; start < count; start = end) {
        end = keyed_run_end(unpaired, count, start);
        int first = unpaired[start].position, last = unpaired[end - 1].position;
        bool on_both_sides = first < pairing->base_count && last >= pairing->base_count;

        for (int index = start; index < end; index++)
            *partner_at(pairing, unpaired[index].position) =
                on_both_sides ? SEVERAL_PARTNERS : NO_PARTNER;
        if (on_both_sides && end - start == 2) {
            *partner_at(pairing, first) = last - pairing->base_count;
            *partner_at(pairing, last) = first;
        }
    }
}

/* First those that agree in everything, then those left that agree in less and less. */
static void pair_cases(struct pairing *pairing, const struct row_set *base,
                       const struct row_set *newer)
{
    struct column_list all = {0}, circumstances = {0};

    column_list_add_case(&all);
    column_list_add_circumstances(&all);
    column_list_add_circumstances(&circumstances);
    /* An older iobench wrote fewer columns. */
    for (int index = 0; index < column_count(); index++)
        if (!base->has_column[index] || !newer->has_column[index]) {
            column_list_remove(&all, column_at(index));
            column_list_remove(&circumstances, column_at(index));
        }

    for (int position = 0; position < pairing->count; position++) {
        const struct row *row = case_at(pairing, position)->first;
        pairing->keys[position] =
            row_key(row, &all) +
            (pairing->comparison->several_drives ? random_mix(drive_key(row)) : 0);
        *partner_at(pairing, position) = NO_PARTNER;
    }
    pair_unique_keys(pairing);
    while (circumstances.count > 0) {
        const struct column *given_up = circumstances.columns[--circumstances.count];
        for (int position = 0; position < pairing->count; position++)
            if (*partner_at(pairing, position) < 0)
                pairing->keys[position] -=
                    row_key_part(case_at(pairing, position)->first, given_up);
        pair_unique_keys(pairing);
    }
}

/* Also gives the number of usable values on the side that has fewer. */
static struct ratio_estimate estimate(const struct comparison *comparison,
                                      const struct case_pair *pair, const char *name, int *fewest)
{
    int counts[SIDE_COUNT];

    for (enum side side = 0; side < SIDE_COUNT; side++)
        counts[side] = case_figure(&comparison->sides[side], pair->cases[side], name).count;
    *fewest = (int)smaller(counts[SIDE_BASE], counts[SIDE_NEW]);
    return statistics_ratio(comparison->sides[SIDE_NEW].scratch, counts[SIDE_NEW],
                            comparison->sides[SIDE_BASE].scratch, counts[SIDE_BASE]);
}

static void judge(const struct comparison *comparison, struct case_pair *pair)
{
    int repeats;

    pair->p99 = estimate(comparison, pair, "lat_p99_us", &repeats);
    pair->rate =
        estimate(comparison, pair, pair->cases[SIDE_BASE]->traits->table->rate_column, &repeats);

    double change_pct = 100 * (pair->rate.ratio - 1);
    if (!ratio_is_beyond_noise(&pair->rate))
        pair->verdict = repeats < FEWEST_REPEATS_FOR_NOISE || isnan(pair->rate.low)
                            ? CHANGE_TOO_FEW_REPEATS
                            : CHANGE_WITHIN_NOISE;
    else if (fabs(change_pct) <= comparison->threshold_pct)
        pair->verdict = CHANGE_WITHIN_THRESHOLD;
    else
        pair->verdict = change_pct < 0 ? CHANGE_WORSE : CHANGE_BETTER;
}

int comparison_build(struct comparison *comparison, const struct row_set *base,
                     const struct row_set *newer, double threshold_pct, struct error *error)
{
    *comparison = (struct comparison){.threshold_pct = threshold_pct};
    int status = summary_build(&comparison->sides[SIDE_BASE], base, error);
    if (status == 0)
        status = summary_build(&comparison->sides[SIDE_NEW], newer, error);
    if (status < 0)
        return status;

    const struct case_selection *bases = &comparison->sides[SIDE_BASE].all;
    const struct case_selection *newers = &comparison->sides[SIDE_NEW].all;
    struct arena *arena = &comparison->sides[SIDE_BASE].arena;
    struct pairing pairing = {comparison, .base_count = bases->count,
                              .count = bases->count + newers->count};
    pairing.keys = arena_array(arena, (size_t)pairing.count, sizeof *pairing.keys);
    pairing.unpaired = arena_array(arena, (size_t)pairing.count, sizeof *pairing.unpaired);
    comparison->partners[SIDE_BASE] = arena_array(arena, (size_t)bases->count, sizeof(int));
    comparison->partners[SIDE_NEW] = arena_array(arena, (size_t)newers->count, sizeof(int));
    comparison->pairs = arena_array(arena, (size_t)bases->count, sizeof *comparison->pairs);
    if (arena->failed)
        return error_no_memory(error, "the comparison");

    comparison->several_drives = has_several_drives(bases) || has_several_drives(newers);
    pair_cases(&pairing, base, newer);
    for (int index = 0; index < bases->count; index++) {
        int partner = comparison->partners[SIDE_BASE][index];
        if (partner < 0)
            continue;
        struct case_pair *pair = &comparison->pairs[comparison->pair_count++];
        *pair = (struct case_pair){.cases = {bases->cases[index], newers->cases[partner]}};
        judge(comparison, pair);
        comparison->verdict_counts[pair->verdict]++;
    }
    return 0;
}

void comparison_free(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        summary_free(&comparison->sides[side]);
}
