/* A background thread that can be told to finish, also while it sleeps. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "src/base/error.h"

/* Start with {0}. */
struct thread {
    pthread_t handle;
    bool started;
    atomic_bool finishing;
    pthread_mutex_t lock;
    pthread_cond_t wake;
};

/* `role` names it in the error. */
MUST_CHECK int thread_start(struct thread *thread, void *(*body)(void *), void *argument,
                            const char *role, struct error *error);

/* For the thread itself. False once it should finish, which also ends the sleep. */
bool thread_sleep_until(struct thread *thread, int64_t moment_ns);

static inline bool thread_should_finish(struct thread *thread)
{
    return atomic_load_explicit(&thread->finishing, memory_order_relaxed);
}

/* Tells it to finish, and does not wait. Both are harmless if it is not running. */
void thread_dismiss(struct thread *thread);

/* Tells it to finish, and waits until it has. */
void thread_finish(struct thread *thread);
