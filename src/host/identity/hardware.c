/* Puts a target's identity together from its filesystem and every disk beneath it. */
#include "src/host/identity/hardware.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "src/base/text.h"
#include "src/host/identity/block.h"
#include "src/host/identity/disk.h"
#include "src/host/identity/filesystem.h"
#include "src/host/identity/mounts.h"

struct survey {
    const char *root;
    struct hardware *hardware;
};

/* False if the name is there already, or there is no room. */
static bool add_name(char names[MOST_DISKS][DEVICE_NAME_BYTES], int *count, const char *folder)
{
    const char *name = path_last_name(folder);

    for (int index = 0; index < *count; index++) {
        if (strcmp(names[index], name) == 0)
            return false;
    }
    if (*count == MOST_DISKS)
        return false;
    text_copy(names[(*count)++], DEVICE_NAME_BYTES, name);
    return true;
}

static void add_to_names(void *context, const char *folder)
{
    struct device_names *list = context;

    add_name(list->names, &list->count, folder);
}

static void join_distinct(char joined[HARDWARE_TEXT_BYTES], const char *value)
{
    if (value[0] && !strstr(path_format("+%s+", joined).text, path_format("+%s+", value).text))
        text_append(joined, HARDWARE_TEXT_BYTES, "%s%s", joined[0] ? "+" : "", value);
}

/* A loop device over a file in tmpfs is a RAM disk by another name. */
static bool is_loop_over_memory(const char *root, const char *disk)
{
    struct location backing = {.mode = S_IFREG, .mount_id = NO_MOUNT_ID};
    struct filesystem_identity filesystem;

    if (!sysfs_text(disk, "loop/backing_file", backing.path.text, sizeof backing.path.text) ||
        block_by_node(root, backing.path.text).text[0])
        return false;
    filesystem_identify(&filesystem, root, &backing);
    return filesystem.in_memory;
}

static void add_disk(void *context, const char *folder)
{
    const struct survey *survey = context;
    struct device_identity *device = &survey->hardware->device;
    struct disk disk;

    if (!add_name(device->disks, &device->disk_count, folder))
        return;
    block_each_path(folder, add_to_names, &device->flushed);
    disk_describe(&disk, folder);

    join_distinct(device->model, disk.model);
    join_distinct(device->serial, disk.serial);
    join_distinct(device->firmware, disk.firmware);
    join_distinct(device->transport, disk.transport);
    join_distinct(device->link, disk.link);
    join_distinct(device->scheduler, disk.scheduler);
    device->rotational = larger(device->rotational, disk.rotational);
    device->rotation_rpm = larger(device->rotation_rpm, disk.rotation_rpm);

    if (device->disk_count == 1) {
        device->link_bytes_per_s = disk.link_bytes_per_s;
        device->numa_node = disk.numa_node;
    } else {
        bool known = device->link_bytes_per_s > 0 && disk.link_bytes_per_s > 0;
        device->link_bytes_per_s = known ? device->link_bytes_per_s + disk.link_bytes_per_s : -1;
        device->numa_node = device->numa_node == disk.numa_node ? disk.numa_node : -1;
    }
    if (strcmp(disk.transport, "ram") == 0 || is_loop_over_memory(survey->root, folder))
        survey->hardware->filesystem.in_memory = true;
}

/* A device that the filesystem, or the user, sends requests to. */
static void add_member(void *context, const char *folder)
{
    const struct survey *survey = context;

    /* Before Linux 6.3 only the paths of a multipath NVMe namespace count anything. */
    block_each_path(folder, add_to_names, &survey->hardware->device.counted);
    block_each_disk(folder, add_disk, context);
}

static void identify_device(struct survey *survey, const char *folder)
{
    struct device_identity *device = &survey->hardware->device;
    struct path queue = path_format("%s/queue", block_whole_disk(folder).text);

    text_copy(device->name, sizeof device->name, path_last_name(folder));
    sysfs_text(queue.text, "write_cache", device->write_cache, sizeof device->write_cache);
    device->fua = sysfs_number(queue.text, "fua");
    device->sector_bytes = sysfs_number(queue.text, "logical_block_size");
    device->read_ahead_kib = sysfs_number(queue.text, "read_ahead_kb");
    add_member(survey, folder);
}

/* btrfs spans devices by itself, and has a read-ahead setting of its own. */
static void add_btrfs_members(void *context, const char *volume)
{
    const struct survey *survey = context;
    struct device_identity *device = &survey->hardware->device;

    if (!sysfs_has(volume, path_format("devices/%s", device->name).text))
        return;
    sysfs_each(volume, "devices/*", add_member, context);
    device->read_ahead_kib = sysfs_number(volume, "bdi/read_ahead_kb");
}

static void identify_machine(struct hardware *hardware, const char *root)
{
    struct utsname names;
    struct path proc = path_format("%s/proc", root);

    if (uname(&names) == 0) {
        text_copy(hardware->host, sizeof hardware->host, names.nodename);
        text_copy(hardware->kernel, sizeof hardware->kernel, names.release);
    }
    /* The key differs by architecture, and most ARM servers have none. */
    static const char *const keys[] = {"model name", "Model", "cpu\t"};
    for (size_t index = 0; index < COUNT_OF(keys) && !hardware->cpu_model[0]; index++)
        sysfs_keyed_text(proc.text, "cpuinfo", keys[index], hardware->cpu_model,
                         sizeof hardware->cpu_model);
}

void hardware_identify_under(struct hardware *hardware, const char *root,
                             const struct location *location)
{
    *hardware = (struct hardware){.device = {.link_bytes_per_s = -1,
                                             .rotational = -1,
                                             .rotation_rpm = -1,
                                             .fua = -1,
                                             .read_ahead_kib = -1,
                                             .sector_bytes = -1,
                                             .numa_node = -1}};
    identify_machine(hardware, root);

    bool mounted = !S_ISBLK(location->mode);
    struct path folder = mounted ? filesystem_identify(&hardware->filesystem, root, location)
                                 : block_by_number(root, location->device);
    struct survey survey = {root, hardware};
    if (!folder.text[0]) {
        /* NFS and FUSE read ahead without a block device. */
        hardware->device.read_ahead_kib =
            sysfs_number(path_format("%s/sys/class/bdi/%u:%u", root, major(location->device),
                                     minor(location->device))
                             .text,
                         "read_ahead_kb");
        return;
    }
    identify_device(&survey, folder.text);
    if (mounted)
        sysfs_each(path_format("%s/sys/fs/btrfs", root).text, "*", add_btrfs_members, &survey);
}

void hardware_identify(struct hardware *hardware, int fd)
{
    struct location location;

    location_of_descriptor(&location, fd);
    hardware_identify_under(hardware, THIS_MACHINE, &location);
}
