/* A client: it commits again and again, and waits each time until that is durable. */
#include "bench/actors/companions.h"

static int commit(struct actor *actor, int64_t count, struct error *error)
{
    struct trial *trial = actor->trial;
    int64_t lsn;

    int status = wal_insert_small(trial->wal, WAL_RECORD_COMMIT,
                                  (uint64_t)actor->index << 48 | (uint64_t)count,
                                  trial->settings->record_bytes, &lsn, error);
    return status < 0 ? status : wal_flush(trial->wal, lsn, error);
}

static int run_client(struct actor *actor, struct error *error)
{
    const struct settings *settings = actor->trial->settings;
    int64_t commits =
        actor->casting->leads
            ? divide_up(clients_total_commits(settings) - actor->index, settings->clients)
            : INT64_MAX;
    int64_t due_ns;

    for (int64_t count = 0; count < commits && actor_await_turn(actor, &due_ns); count++) {
        int64_t started_ns = clock_now_ns();
        trial_think(actor->trial, 1);
        int64_t thought_ns = settings->think_ns > 0 ? clock_now_ns() - started_ns : 0;
        int status = commit(actor, count, error);
        if (status < 0)
            return status;
        meter_record(actor->meter, clock_now_ns() - due_ns - thought_ns, 0, settings->record_bytes);
    }
    return 0;
}

int64_t clients_total_commits(const struct settings *settings)
{
    return larger(1, settings->size_pages * settings->page_bytes / settings->record_bytes);
}

const struct role client_role = {"a client", .run = run_client};
