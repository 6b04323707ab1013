#include "src/host/identity/block.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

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

void block_each_path(const char *disk, void (*visit)(void *context, const char *path),
                     void *context)
{
    struct walk walk = {visit, context, sysfs_number(disk, "nsid"), 0};

    /* Such a namespace hangs from its subsystem, which links to the controllers. */
    if (walk.namespace_id >= 0 && sysfs_has(disk, "../iopolicy"))
        sysfs_each(disk, "../nvme*/nvme*", visit_if_same_namespace, &walk);
    if (walk.visits == 0)
        visit(context, disk);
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
