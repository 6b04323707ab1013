/* Lets one thread sleep until a moment, or until another has news for it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct bell {
    pthread_mutex_t lock;
    pthread_cond_t sounded;
    atomic_bool rung;
};

/* It takes nothing that would have to be given back. */
void bell_init(struct bell *bell);

/* Ends the sleep, or else the next one. Cheap if it has been rung already. */
void bell_ring(struct bell *bell);

/* One wait, which may end early for no reason. True if the bell rang. */
bool bell_wait(struct bell *bell, int64_t moment_ns);

void bell_sleep_until(struct bell *bell, int64_t moment_ns);
