#include "src/base/thread.h"

#include "src/base/clock.h"

int thread_start(struct thread *thread, void *(*body)(void *), void *argument, const char *role,
                 struct error *error)
{
    pthread_condattr_t attributes;

    pthread_mutex_init(&thread->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&thread->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    atomic_store(&thread->finishing, false);

    int code = pthread_create(&thread->handle, NULL, body, argument);
    thread->started = code == 0;
    if (code != 0)
        return error_set(error, ERROR_IO, code,
                         "could not start a thread for %s: out of memory, or past ulimit -u", role);
    return 0;
}

bool thread_sleep_until(struct thread *thread, int64_t moment_ns)
{
    struct timespec until = clock_timespec(moment_ns);

    pthread_mutex_lock(&thread->lock);
    while (!thread_should_finish(thread) && clock_now_ns() < moment_ns)
        pthread_cond_timedwait(&thread->wake, &thread->lock, &until);
    pthread_mutex_unlock(&thread->lock);
    return !thread_should_finish(thread);
}

void thread_dismiss(struct thread *thread)
{
    if (!thread->started)
        return;
    pthread_mutex_lock(&thread->lock);
    atomic_store(&thread->finishing, true);
    pthread_cond_signal(&thread->wake);
    pthread_mutex_unlock(&thread->lock);
}

void thread_finish(struct thread *thread)
{
    if (!thread->started)
        return;
    thread_dismiss(thread);
    pthread_join(thread->handle, NULL);
    pthread_cond_destroy(&thread->wake);
    pthread_mutex_destroy(&thread->lock);
    thread->started = false;
}
