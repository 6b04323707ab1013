#include "bench/cli/commands.h"

int command_info(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
