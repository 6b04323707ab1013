#include "bench/actors/clients.h"

#include <stdlib.h>

#include "bench/actors/trial.h"

struct bystander {
    struct thread thread;
    struct trial *trial;
    int64_t client;
};

int64_t client_due_ns(const struct settings *settings, int64_t client, int64_t count)
{
    if (settings->commit_rate_per_s == 0)
        return 0;
    return (int64_t)((double)(count * settings->clients + client) * NS_PER_SECOND /
                     (double)settings->commit_rate_per_s);
}

static void *stand_by(void *argument)
{
    struct bystander *self = argument;
    struct trial *trial = self->trial;
    struct error error = {0};
    int64_t started_ns = clock_now_ns();
    int64_t latency_ns;

    for (int64_t count = 0; !trial_is_broken_off(trial); count++) {
        int64_t due_ns = larger(started_ns + client_due_ns(trial->settings, self->client, count),
                                brake_release_ns(&trial->context->brake));
        if (!thread_sleep_until(&self->thread, due_ns))
            break;
        if (wal_commit(trial->wal, client_subject(self->client, count),
                       trial->settings->record_bytes, &latency_ns, &error) < 0)
            trial_fail(trial, &error);
    }
    return NULL;
}

int bystanders_start(struct bystanders *bystanders, struct trial *trial, struct error *error)
{
    int64_t clients = trial->settings->clients;
    int status = 0;

    if (clients == 0)
        return 0;
    bystanders->members = calloc((size_t)clients, sizeof *bystanders->members);
    if (!bystanders->members)
        return error_no_memory(error, "clients");
    for (; bystanders->count < clients && status == 0; bystanders->count++) {
        struct bystander *member = &bystanders->members[bystanders->count];
        member->trial = trial;
        member->client = bystanders->count;
        status = thread_start(&member->thread, stand_by, member, "a client", error);
    }
    return status;
}

void bystanders_stop(struct bystanders *bystanders)
{
    for (int64_t index = 0; index < bystanders->count; index++)
        thread_dismiss(&bystanders->members[index].thread);
    for (int64_t index = 0; index < bystanders->count; index++)
        thread_finish(&bystanders->members[index].thread);
    free(bystanders->members);
    *bystanders = (struct bystanders){0};
}
