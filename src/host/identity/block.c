#include "src/host/identity/block.h"

#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "src/base/error.h"

struct path block_by_number(const char *root, dev_t number)
{
    return path_resolve("%s/sys/dev/block/%u:%u", root, major(number), minor(number));
}

struct path block_by_name(const char *root, const char *name)
{
    return name[0] ? path_resolve("%s/sys/class/block/%s", root, name) : (struct path){""};
}

struct mapper_search {
    const char *name;
    struct path found;
};

static void match_mapper_name(void *context, const char *device)
{
    struct mapper_search *search = context;
    char name[NAME_MAX];

    if (sysfs_text(device, "dm/name", name, sizeof name) && strcmp(name, search->name) == 0)
        search->found = path_format("%s", device);
}

struct path block_by_node(const char *root, const char *node)
{
    struct stat status;

    if (!path_below(node, "/dev"))
        return (struct path){""};
    if (stat(path_format("%s%s", root, node).text, &status) == 0 && S_ISBLK(status.st_mode))
        return block_by_number(root, status.st_rdev);
    if (!path_below(node, "/dev/mapper"))
        return block_by_name(root, path_last_name(node));

    struct mapper_search search = {.name = path_last_name(node)};
    sysfs_each(path_format("%s/sys/class/block", root).text, "*", match_mapper_name, &search);
    return search.found;
}

struct path block_whole_disk(const char *device)
{
    struct path disk = path_format("%s", device);

    if (sysfs_has(device, "partition"))
        path_go_up(&disk);
    return disk;
}

struct walk {
    void (*visit)(void *context, const char *device);
    void *context;
    int64_t namespace_id;
    int visits;
};

static void descend(void *context, const char *device)
{
    struct walk *walk = context;
    struct path disk = block_whole_disk(device);
    int visits_before = walk->visits;

    sysfs_each(disk.text, "slaves/*", descend, walk);
    if (walk->visits == visits_before) {
        walk->visits++;
        walk->visit(walk->context, disk.text);
    }
}

void block_each_disk(const char *device, void (*visit)(void *context, const char *disk),
                     void *context)
{
    descend(&(struct walk){.visit = visit, .context = context}, device);
}

static void visit_if_same_namespace(void *context, const char *path)
{
    struct walk *walk = context;

    if (sysfs_number(path, "hidden") == 1 && sysfs_number(path, "nsid") == walk->namespace_id) {
        walk->visits++;
        walk->visit(walk->context, path);
    }
}

/* Such a namespace hangs from its subsystem, which links to the controllers. */
bool block_has_paths(const char *disk)
{
    return sysfs_has(disk, "nsid") && sysfs_has(disk, "../iopolicy");
}

void block_each_path(const char *disk, void (*visit)(void *context, const char *path),
                     void *context)
{
    struct walk walk = {visit, context, sysfs_number(disk, "nsid"), 0};

    if (block_has_paths(disk))
        sysfs_each(disk, "../nvme*/nvme*", visit_if_same_namespace, &walk);
    if (walk.visits == 0)
        visit(context, disk);
}

static void visit_layers(void *context, const char *device)
{
    struct walk *walk = context;
    struct path disk = block_whole_disk(device);

    walk->visit(walk->context, disk.text);
    sysfs_each(disk.text, "slaves/*", visit_layers, walk);
    if (block_has_paths(disk.text))
        block_each_path(disk.text, walk->visit, walk->context);
}

void block_each_layer(const char *device, void (*visit)(void *context, const char *layer),
                      void *context)
{
    visit_layers(&(struct walk){.visit = visit, .context = context}, device);
}

struct stack_search {
    const char *lower;
    bool found;
};

static void search_stack(void *context, const char *device)
{
    struct stack_search *search = context;
    struct path disk = block_whole_disk(device);

    if (strcmp(device, search->lower) == 0 || strcmp(disk.text, search->lower) == 0)
        search->found = true;
    else
        sysfs_each(disk.text, "slaves/*", search_stack, search);
}

bool block_rests_on(const char *upper, const char *lower)
{
    struct stack_search search = {.lower = lower};

    if (upper[0] && lower[0])
        search_stack(&search, upper);
    return search.found;
}

dev_t device_number_parse(const char *text, char **rest)
{
    unsigned long high = strtoul(text, rest, 10);

    return **rest == ':' ? makedev(high, strtoul(*rest + 1, rest, 10)) : 0;
}

dev_t device_number_of(const char *folder)
{
    char text[32];
    char *rest;

    return sysfs_text(folder, "dev", text, sizeof text) ? device_number_parse(text, &rest) : 0;
}

int64_t device_size_bytes(const char *folder)
{
    return larger(0, sysfs_number(folder, "size")) * KERNEL_SECTOR_BYTES;
}

struct path device_node_of(dev_t device)
{
    struct path node =
        path_format("/dev/%s", path_last_name(block_by_number(THIS_MACHINE, device).text));

    /* sysfs spells cciss/c0d0 so. */
    for (char *mark; (mark = strchr(node.text, '!'));)
        *mark = '/';
    return node;
}

int device_open(dev_t device, int flags)
{
    struct path node = device_node_of(device);
    struct stat status;

    if (stat(node.text, &status) != 0 || !S_ISBLK(status.st_mode) || status.st_rdev != device)
        return -ENOENT;
    int fd = open(node.text, flags | O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? error_status(errno) : fd;
}

bool block_ask_mapper(struct dm_ioctl *reply, uint32_t reply_bytes, dev_t device, uint32_t flags)
{
    int fd = open("/dev/mapper/control", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;

    *reply = (struct dm_ioctl){.version = {DM_VERSION_MAJOR},
                               .data_size = reply_bytes,
                               .data_start = sizeof *reply,
                               .flags = flags,
                               .dev = device};
    bool whole = ioctl(fd, DM_TABLE_STATUS, reply) == 0 && !(reply->flags & DM_BUFFER_FULL_FLAG);
    close(fd);
    return whole;
}
