/* The actors of one round. This is the one place that starts and stops their threads. */
#pragma once

#include "bench/actors/actor.h"

#define MOST_CASTINGS 8

enum act {
    ACT_OPENING,
    ACT_PLAYING,
    ACT_ENDED,
};

struct cast {
    struct casting castings[MOST_CASTINGS];
    struct schedule schedules[MOST_CASTINGS];
    int casting_count;
    struct actor *actors;
    int actor_count;
    atomic_int leads_running;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t act_changed, counted_off;
    enum act act;
    int opening; /* threads */
    int playing; /* 1 until the last lead has stopped the clock */
};

#define CAST_INITIALIZER                                                                           \
    ((struct cast){.lock = PTHREAD_MUTEX_INITIALIZER,                                              \
                   .act_changed = PTHREAD_COND_INITIALIZER,                                        \
                   .counted_off = PTHREAD_COND_INITIALIZER})

/* Adds actors to the trial's round. The leads come first, and are all of one role. */
void cast_add(struct trial *trial, struct casting casting);

/*
 * Starts every actor, and waits until each has opened. The first lead has the calling thread. Call
 * cast_close even if this fails; an actor's own failure is the trial's.
 */
MUST_CHECK int cast_open(struct trial *trial, struct error *error);

/* Runs them until the leads are done. */
void cast_play(struct trial *trial);

/* Ends every thread, and forgets the cast. Harmless if there is none. */
void cast_close(struct trial *trial);
