#include "bench/cli/commands.h"

int command_prepare(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
