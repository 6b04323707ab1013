#include "src/base/bell.h"

#include "src/base/clock.h"

void bell_init(struct bell *bell)
{
    pthread_condattr_t attributes;

    pthread_mutex_init(&bell->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&bell->sounded, &attributes);
    pthread_condattr_destroy(&attributes);
    bell->rung = false;
}

void bell_ring(struct bell *bell)
{
    if (bell->rung)
        return;
    pthread_mutex_lock(&bell->lock);
    bell->rung = true;
    pthread_cond_signal(&bell->sounded);
    pthread_mutex_unlock(&bell->lock);
}

bool bell_wait(struct bell *bell, int64_t moment_ns)
{
    struct timespec until = clock_timespec(moment_ns);

    pthread_mutex_lock(&bell->lock);
    if (!bell->rung)
        pthread_cond_timedwait(&bell->sounded, &bell->lock, &until);
    bool rung = atomic_exchange(&bell->rung, false);
    pthread_mutex_unlock(&bell->lock);
    return rung;
}

void bell_sleep_until(struct bell *bell, int64_t moment_ns)
{
    while (clock_now_ns() < moment_ns && !bell_wait(bell, moment_ns))
        continue;
}
