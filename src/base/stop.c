#include "src/base/stop.h"

atomic_int stop_signal_number;

void stop_request(int signal_number)
{
    int none = 0;
    atomic_compare_exchange_strong(&stop_signal_number, &none, signal_number);
}
