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
        int status = wal_commit(trial->wal, client_subject(client, count), &latency_ns, error);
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

const struct pattern commit_pattern = {commit_plan, commit_run};
