#include "src/base/stop.h"

atomic_int stop_signal_number;

void stop_request(int signal_number)
{
    int none = 0;
    atomic_compare_exchange_strong(&stop_signal_number, &none, signal_number);
}

static atomic_int resumes;

void stop_note_resume(int signal_number)
{
    (void)signal_number;
    resumes++;
}

int stop_resume_count(void)
{
    return resumes;
}
