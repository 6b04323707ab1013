#include "bench/cli/commands.h"

int command_compare(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
