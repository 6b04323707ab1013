/*
 * What the monitor's thread can see and the working threads cannot: that one of them has hung in
 * the kernel, and that the whole process did not run for a while.
 */
#pragma once

#include <sys/types.h>

#include "src/base/thread.h"
#include "src/host/identity/hardware.h"

/* A system call that has not returned. */
struct long_wait {
    const char *what; /* such as "a sync"; NULL while nothing hangs */
    int64_t waited_ns;
    int looks, busy_looks; /* how often we looked at the devices, and found requests on them */
};

/* Set the first group, and leave the rest zero. */
struct watchdog {
    const struct hardware *hardware, *wal_hardware; /* either may be NULL */
    pid_t only_thread; /* 0, unless other threads work for other targets */

    int64_t work_seen, moved_ns;
    pid_t thread;
    int64_t wakings;
    int64_t next_telling_ns;
    struct long_wait now, longest;
    _Atomic int64_t absent_ns; /* in which even this thread was not run */
};

/* Like thread_sleep_until, but it may wake early, and it notices a sleep that was far too long. */
bool watchdog_nap(struct watchdog *watchdog, struct thread *thread, int64_t nap_ns);

/* `work` is any count that grows as work is done. True when the wait is worth telling again. */
bool watchdog_look(struct watchdog *watchdog, int64_t work);

/* Whether the devices had nothing to do for most of it, so that the host was the cause. */
static inline bool wait_was_in_host(const struct long_wait *wait)
{
    return 2 * wait->busy_looks < wait->looks;
}
