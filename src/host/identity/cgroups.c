#include "src/host/identity/cgroups.h"

#include <string.h>

static bool list_has(const char *list, const char *word)
{
    return strstr(path_format(",%s,", list).text, path_format(",%s,", word).text) != NULL;
}

/* Beside version 1, systemd mounts version 2 in a folder of its own. */
static struct path mount_of(const char *root, const char *controllers)
{
    struct path top = path_format("%s/sys/fs/cgroup", root);

    if (!controllers[0] && sysfs_has(top.text, "unified/cgroup.controllers"))
        controllers = "unified";
    return controllers[0] ? path_format("%s/%s", top.text, controllers) : top;
}

void cgroup_each(const char *root, const char *controller,
                 void (*visit)(void *context, const char *folder), void *context)
{
    char groups[2 * PATH_MAX];

    sysfs_text(path_format("%s/proc", root).text, "self/cgroup", groups, sizeof groups);
    for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || (controllers[0] && !list_has(controllers, controller)))
            continue;

        /* In a container the group's own path may be missing, and the top is the container. */
        struct path mount = mount_of(root, controllers);
        struct path below = path_format("%s", strcmp(line, "/") == 0 ? "" : line);
        for (bool at_top = false; !at_top; path_go_up(&below)) {
            at_top = !below.text[0];
            visit(context, path_format("%s%s", mount.text, below.text).text);
        }
    }
}
