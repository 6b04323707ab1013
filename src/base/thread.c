#include "src/base/thread.h"

int thread_start(struct thread *thread, void *(*body)(void *), void *argument, const char *role,
                 struct error *error)
{
    bell_init(&thread->bell);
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
    if (!thread->finishing)
        bell_sleep_until(&thread->bell, moment_ns);
    return !thread->finishing;
}

void thread_finish(struct thread *thread)
{
    if (!thread->started)
        return;
    thread->finishing = true;
    bell_ring(&thread->bell);
    pthread_join(thread->handle, NULL);

    thread->started = false;
}
