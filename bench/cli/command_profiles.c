#include "bench/cli/commands.h"

int command_profiles(const struct invocation *invocation)
{
    (void)invocation;
    return EXIT_USAGE;
}
