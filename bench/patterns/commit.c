/* commit: clients log a small record each and wait until it is durable, sharing their flushes. */
#include "bench/actors/crew.h"
#include "bench/patterns/pattern.h"

static int64_t total_commits(const struct settings *settings)
{
    return larger(1, settings->size_pages * settings->page_bytes / settings->record_bytes);
}

static void commit_plan(const struct settings *settings, struct needs *needs)
{
    int64_t commits = total_commits(settings);

    needs->threads = settings->clients;
    needs->work_bytes = commits * settings->record_bytes;
    if (settings->commit_rate_per_s > 0 && settings->time_ns > 0)
        commits = smaller(commits, settings->commit_rate_per_s *
                                       divide_up(settings->time_ns, NS_PER_SECOND));
    needs->wal_bytes = wal_bytes_for(commits, settings->record_bytes, settings->page_bytes);
    needs->wal_flushes = commits;
}

static int run_client(struct crew_member *member, struct error *error)
{
    struct trial *trial = member->trial;
    const struct settings *settings = trial->settings;
    int64_t client = member->index;
    int64_t commits = divide_up(total_commits(settings) - client, settings->clients);

    crew_begin(member);
    int64_t started_ns = clock_now_ns();
    for (int64_t count = 0; count < commits; count++) {
        int64_t latency_ns;
        int64_t now_ns =
            trial_sleep_until(trial, started_ns + client_due_ns(settings, client, count));
        if (!trial_goes_on(trial, &now_ns))
            break;
        trial_think(trial, 1);
        int status = wal_commit(trial->wal, client_subject(client, count), settings->record_bytes,
                                &latency_ns, error);
        if (status < 0)
            return status;
        meter_record(member->meter, latency_ns, 0, settings->record_bytes);
    }
    return 0;
}

static int commit_run(struct trial *trial, struct error *error)
{
    return crew_run(trial, run_client, error);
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
    .run = commit_run,
};
