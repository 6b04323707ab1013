#include "bench/cli/commands.h"

int command_report(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
