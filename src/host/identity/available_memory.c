/* How much memory a run may take: the machine's, within the limit of every cgroup above us. */
#include <unistd.h>

#include "src/base/units.h"
#include "src/host/identity/cgroups.h"
#include "src/host/identity/hardware.h"

static const struct memory_files {
    const char *limit, *usage;
    const char *cache_keys[2]; /* in memory.stat; the kernel frees these before it kills */
} versions[] = {
    {"memory.max", "memory.current", {"active_file", "inactive_file"}},
    {"memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file", "total_inactive_file"}},
};

static int64_t room_in_group(const struct memory_files *version, const char *folder)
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

static void narrow_room(void *context, const char *folder)
{
    int64_t *room_bytes = context;

    for (size_t index = 0; index < COUNT_OF(versions); index++)
        *room_bytes = smaller(*room_bytes, room_in_group(&versions[index], folder));
}

int64_t hardware_available_memory_bytes_under(const char *root)
{
    struct path proc = path_format("%s/proc", root);
    int64_t available_kib = sysfs_keyed_number(proc.text, "meminfo", "MemAvailable");
    if (available_kib < 0)
        return -1;

    int64_t room_bytes = available_kib * KIB;
    cgroup_each(root, "memory", narrow_room, &room_bytes);
    return room_bytes;
}

int64_t hardware_available_memory_bytes(void)
{
    return hardware_available_memory_bytes_under(THIS_MACHINE);
}

/* Where the kernel does not say, it holds nothing. */
struct write_back_limits hardware_write_back_limits(void)
{
    int64_t pages = sysfs_keyed_number("/proc", "vmstat", "nr_dirty_background_threshold");
    int64_t centiseconds = sysfs_number("/proc/sys/vm", "dirty_expire_centisecs");

    return (struct write_back_limits){larger(0, pages) * sysconf(_SC_PAGESIZE),
                                      larger(0, centiseconds) * 10 * NS_PER_MS};
}
