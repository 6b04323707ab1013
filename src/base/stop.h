/* The process-wide request to stop, set by a signal handler and polled by every long loop. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_int stop_signal_number;

/* Safe in a signal handler. The first signal is the one remembered. */
void stop_request(int signal_number);

/* The signal that asked for the stop, or 0. */
static inline int stop_signal(void)
{
    return atomic_load_explicit(&stop_signal_number, memory_order_relaxed);
}

static inline bool stop_requested(void)
{
    return stop_signal() != 0;
}

/* For the handler of SIGCONT, which is all that a process learns of having been stopped. */
void stop_note_resume(int signal_number);
int stop_resume_count(void);
