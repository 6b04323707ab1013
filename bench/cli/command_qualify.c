#include "bench/cli/commands.h"

int command_qualify(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
