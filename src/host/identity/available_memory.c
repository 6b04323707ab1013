/* How much memory a run may take: the machine's, within the limit of every cgroup above us. */
#include <string.h>

#include "src/base/units.h"
#include "src/host/identity/hardware.h"
#include "src/host/identity/sysfs.h"

static const struct cgroup_version {
    const char *controllers; /* the middle field of its line in /proc/self/cgroup */
    const char *mount;
    const char *limit, *usage;
    const char *cache_keys[2]; /* in memory.stat; the kernel frees these before it kills */
} versions[] = {
    {"", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file", "inactive_file"}},
    {"memory",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file", "total_inactive_file"}},
};

static int64_t room_in_group(const struct cgroup_version *version, const char *folder)
{
    int64_t limit_bytes = sysfs_number(folder, version->limit);
    if (limit_bytes < 0)
        return INT64_MAX;

    int64_t used_bytes = sysfs_number(folder, version->usage);
    for (size_t index = 0; index < COUNT_OF(version->cache_keys); index++)
        used_bytes -=
            larger(0, sysfs_keyed_number(folder, "memory.stat", version->cache_keys[index]));
    return larger(0, limit_bytes - larger(0, used_bytes));
}

/* Inside a container the group's own path may be missing, and the top folder is the container. */
static int64_t room_in_hierarchy(const char *root, const struct cgroup_version *version,
                                 const char *group)
{
    struct path below = path_format("%s", group);
    int64_t room_bytes = INT64_MAX;

    for (;; path_go_up(&below)) {
        struct path folder = path_format("%s%s%s", root, version->mount, below.text);
        room_bytes = smaller(room_bytes, room_in_group(version, folder.text));
        if (!below.text[0])
            return room_bytes;
    }
}

int64_t hardware_available_memory_bytes_under(const char *root)
{
    struct path proc = path_format("%s/proc", root);
    int64_t available_kib = sysfs_keyed_number(proc.text, "meminfo", "MemAvailable");
    if (available_kib < 0)
        return -1;

    int64_t room_bytes = available_kib * KIB;
    char groups[2 * PATH_MAX];
    sysfs_text(proc.text, "self/cgroup", groups, sizeof groups);
    for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        for (size_t index = 0; line && index < COUNT_OF(versions); index++) {
            if (strcmp(controllers, versions[index].controllers) == 0)
                room_bytes = smaller(room_bytes, room_in_hierarchy(root, &versions[index], line));
        }
    }
    return room_bytes;
}

int64_t hardware_available_memory_bytes(void)
{
    return hardware_available_memory_bytes_under(THIS_MACHINE);
}
