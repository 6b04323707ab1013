#include "bench/cli/commands.h"

int command_run(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
