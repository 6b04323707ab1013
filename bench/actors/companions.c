#include "bench/actors/companions.h"

#include <fcntl.h>

#include "bench/actors/stage.h"

struct casting clients_casting(struct trial *trial, bool leads)
{
    const struct settings *settings = trial->settings;

    return (struct casting){
        .role = &client_role,
        .count = (int)settings->clients,
        .leads = leads,
        .pace = {.rate_per_s = settings->commit_rate_per_s},
        .meters = trial->client_meters,
    };
}

void companions_plan(const struct settings *settings, struct needs *needs)
{
    needs->pool_pages += settings->hot_set_pages;
    if (settings_have_bystanders(settings))
        needs->memory_bytes += settings->clients * (int64_t)sizeof(struct meter);
}

int companions_cast(struct trial *trial, struct error *error)
{
    const struct settings *settings = trial->settings;

    if (trial->wal && postgres_of(settings)->is_server)
        cast_add(trial, (struct casting){&wal_writer_role, .count = 1});
    if (settings_have_bystanders(settings))
        cast_add(trial, clients_casting(trial, false));
    if (settings->ring_policy == POLICY_HANDOFF)
        cast_add(trial,
                 (struct casting){&page_writer_role, .count = 1, .bell = &trial->pool->handed_off});
    if (settings->hot_set_pages == 0)
        return 0;
    cast_add(trial, (struct casting){&hot_reader_role, .count = 1,
                                     .pace.rate_per_s = settings->hot_rate_per_s});
    return stage_add_relation(trial, RELATION_HOT, &trial->hot, O_RDONLY, error);
}
