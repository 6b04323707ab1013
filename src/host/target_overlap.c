/* Whether two targets are the same storage under different names. */
#include <linux/loop.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "src/host/identity/block.h"
#include "src/host/target.h"

#define SYSFS_SECTOR_BYTES 512

/* A range of one file, or of one whole disk. */
struct span {
    dev_t filesystem;
    ino_t inode;
    struct path device; /* empty for a file */
    char world_wide_name[128];
    int64_t start_bytes, end_bytes;
};

static int64_t partition_start_bytes(const char *device)
{
    return larger(0, sysfs_number(device, "start")) * SYSFS_SECTOR_BYTES;
}

/* A loop device is a range of its backing file, or of its backing device. */
static void look_through_loop(struct span *span, int fd)
{
    struct loop_info64 loop;

    if (!sysfs_has(block_whole_disk(span->device.text).text, "loop") ||
        ioctl(fd, LOOP_GET_STATUS64, &loop) != 0)
        return;
    span->filesystem = loop.lo_device;
    span->inode = loop.lo_inode;
    span->device =
        loop.lo_rdevice ? block_by_number(THIS_MACHINE, loop.lo_rdevice) : (struct path){""};
    span->start_bytes += (int64_t)loop.lo_offset + partition_start_bytes(span->device.text);
}

static struct span span_of(const struct target *target)
{
    struct stat status = {0};

    fstat(target->fd, &status);
    struct span span = {.filesystem = status.st_dev, .inode = status.st_ino};
    if (target->kind == TARGET_DEVICE) {
        /* Two nodes of one device are the same, also where there is no sysfs to say more. */
        span = (struct span){.filesystem = status.st_rdev,
                             .device = block_by_number(THIS_MACHINE, status.st_rdev)};
        span.start_bytes = partition_start_bytes(span.device.text);
        look_through_loop(&span, target->fd);
        sysfs_text(block_whole_disk(span.device.text).text, "device/wwid", span.world_wide_name,
                   sizeof span.world_wide_name);
    }
    span.end_bytes = span.start_bytes + larger(1, target->size_bytes);
    return span;
}

/* Two paths to one SAN volume share a name. Cheap enclosures share made-up ones of other kinds. */
static bool are_paths_to_one_disk(const struct span *first, const struct span *second)
{
    return strncmp(first->world_wide_name, "naa.6", strlen("naa.6")) == 0 &&
           strcmp(first->world_wide_name, second->world_wide_name) == 0;
}

bool targets_overlap(const struct target *first, const struct target *second)
{
    struct span one = span_of(first);
    struct span other = span_of(second);
    bool ranges_meet = one.start_bytes < other.end_bytes && other.start_bytes < one.end_bytes;
    bool one_disk = one.device.text[0] && strcmp(block_whole_disk(one.device.text).text,
                                                 block_whole_disk(other.device.text).text) == 0;

    if ((one.filesystem == other.filesystem && one.inode == other.inode) || one_disk ||
        are_paths_to_one_disk(&one, &other))
        return ranges_meet;
    return block_rests_on(one.device.text, other.device.text) ||
           block_rests_on(other.device.text, one.device.text);
}
