/* commit: clients log a small record each and wait until it is durable, sharing their flushes. */
#include "bench/actors/companions.h"
#include "bench/patterns/pattern.h"

static void commit_plan(const struct settings *settings, struct needs *needs)
{
    int64_t commits = clients_total_transactions(settings);

    needs->threads = settings->clients;
    needs->work_bytes = commits * settings->record_bytes;
    if (settings->commit_rate_per_s > 0 && settings->time_ns > 0)
        commits = smaller(commits, settings->commit_rate_per_s *
                                       divide_up(settings->time_ns, NS_PER_SECOND));
    needs->wal_bytes = wal_bytes_for(commits, settings->record_bytes, settings->page_bytes);
    needs->wal_flushes = commits;
}

static int commit_cast(struct trial *trial, struct error *error)
{
    (void)error;
    cast_add(trial, clients_casting(trial, true));
    return 0;
}

/* clang-format off */
static const struct table_layout commit_table = {"Commits", "ops_per_s", "commits/s", {
    {"syncs_per_s", "syncs/s", FIGURE_PLAIN, false},
    {"lat_p50_us", "p50", FIGURE_MICROSECONDS, false},
    {"lat_p99_us", "p99", FIGURE_MICROSECONDS, false},
    {"sync_p50_us", "sync p50", FIGURE_MICROSECONDS, true},
    {"sync_p99_us", "sync p99", FIGURE_MICROSECONDS, false},
}};
/* clang-format on */

const struct pattern commit_pattern = {
    .traits =
        {
            .name = "commit",
            .summary = "clients wait for small commits, and share their flushes",
            .table = &commit_table,
            .flags = TRAIT_LOGS | TRAIT_CLIENTS,
        },
    .plan = commit_plan,
    .cast = commit_cast,
};
