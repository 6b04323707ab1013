#include "bench/actors/trial.h"

#include <string.h>

static struct phase *phase_named(struct trial *trial, const char *name)
{
    for (int index = 0; index < trial->phase_count; index++)
        if (!name || strcmp(trial->phases[index].name, name) == 0)
            return &trial->phases[index];
    trial->phases[trial->phase_count].name = name;
    return &trial->phases[trial->phase_count++];
}

static void read_kernel(const struct trial *trial, struct kernel_account *account)
{
    kernel_account_read(account, trial->hardware, trial->wal_hardware);
    /* The process's counters would mix all the targets. */
    if (trial->beside_other_targets)
        account->process = (struct process_counters){-1, -1, -1, -1};
}

static int client_count(const struct trial *trial)
{
    return (int)trial->settings->clients;
}

/* Adds what the meters have recorded since an earlier look. */
static void add_latencies(struct histogram *into, const struct meter *meters, int count,
                          const struct histogram *at_entry)
{
    struct histogram now;

    meters_look(meters, count, &now);
    histogram_subtract(&now, at_entry);
    histogram_merge(into, &now);
}

void trial_enter(struct trial *trial, const char *name)
{
    int64_t cap_ns = trial->settings->time_ns;
    struct pool_stats of_set_up = {0};

    if (!trial->round_begun && trial->pool)
        pool_take_stats(trial->pool, &of_set_up);
    trial->round_begun = true;
    /* The leads are still, so their maximum can start afresh and stay exact. */
    for (struct meter *meter = trial->meters; meter < trial->meters + trial->meter_count; meter++)
        histogram_store(&meter->latency.max_ns, 0);
    meters_look(trial->meters, trial->meter_count, &trial->latency_at_entry);
    meters_look(trial->client_meters, client_count(trial), &trial->commits_at_entry);
    trial->tally_at_entry = meters_sum(trial->meters, trial->meter_count);
    read_kernel(trial, &trial->kernel_at_entry);
    pthread_mutex_lock(&trial->lock);
    trial->current = phase_named(trial, name);
    trial->wal_syncs = trial->timed_syncs; /* forgets those made with the clock stopped */
    trial->entered_ns = clock_now_ns();
    trial->deadline_ns = cap_ns > 0 ? trial->entered_ns + cap_ns - trial->timed_ns : NEVER_NS;
    pthread_mutex_unlock(&trial->lock);
}

void trial_leave(struct trial *trial)
{
    struct phase *phase = trial->current;
    struct kernel_account kernel;

    if (!phase)
        return;
    pthread_mutex_lock(&trial->lock);
    int64_t elapsed_ns = clock_now_ns() - trial->entered_ns;
    trial->timed_ns += elapsed_ns;
    trial->timed_syncs = trial->wal_syncs;
    trial->current = NULL;
    pthread_mutex_unlock(&trial->lock);

    if (trial->wal)
        wal_take_stats(trial->wal, &phase->wal);
    if (trial->pool)
        pool_take_stats(trial->pool, &phase->pool);
    read_kernel(trial, &kernel);
    kernel_account_add_span(&phase->kernel, &trial->kernel_at_entry, &kernel);
    phase->elapsed_ns += elapsed_ns;
    tally_add(&phase->tally, meters_sum(trial->meters, trial->meter_count), 1);
    tally_add(&phase->tally, trial->tally_at_entry, -1);
    add_latencies(&phase->latency, trial->meters, trial->meter_count, &trial->latency_at_entry);
    add_latencies(&phase->commits, trial->client_meters, client_count(trial),
                  &trial->commits_at_entry);
    int64_t readers = 0;
    for (struct meter *meter = trial->meters; meter < trial->meters + trial->meter_count; meter++) {

        readers += meter->busy_ns > 0;
        phase->busy_ns += meter->busy_ns;
        meter->busy_ns = 0;
    }
    phase->readers = larger(phase->readers, readers);
}

int64_t trial_timed_ns(struct trial *trial, const char **phase)
{
    pthread_mutex_lock(&trial->lock);
    int64_t timed_ns = trial->timed_ns + (trial->current ? clock_now_ns() - trial->entered_ns : 0);
    *phase = !trial->current ? NULL : trial->current->name ? trial->current->name : "";
    pthread_mutex_unlock(&trial->lock);
    return timed_ns;
}

void trial_fail(struct trial *trial, const struct error *error)
{
    pthread_mutex_lock(&trial->lock);
    error_adopt(&trial->failure, error);
    pthread_mutex_unlock(&trial->lock);
    trial->halted = true;
    if (trial->pool)
        pool_fail(trial->pool, error);
}

int64_t trial_sleep_until(struct trial *trial, int64_t moment_ns)
{
    int64_t now_ns = clock_now_ns();

    for (moment_ns = smaller(moment_ns, trial->deadline_ns);
         now_ns < moment_ns && !trial_is_broken_off(trial); now_ns = clock_now_ns())
        clock_sleep_until(smaller(moment_ns, now_ns + 100 * NS_PER_MS));
    return now_ns;
}
