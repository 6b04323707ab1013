#include "src/host/identity/mounts.h"

#include <libmount/libmount.h>
#include <string.h>

#include "src/base/text.h"

int64_t mount_id_of(int fd)
{
    return sysfs_keyed_number("/proc/self/fdinfo", path_format("%d", fd).text, "mnt_id");
}

static int has_id(struct libmnt_fs *entry, void *id)
{
    return mnt_fs_get_id(entry) == *(int64_t *)id;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool mount_find(struct mount *mount, const char *root, int64_t id, const char *path)
{
    struct libmnt_table *table =
        mnt_new_table_from_file(path_format("%s/proc/self/mountinfo", root).text);
    struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *entry = NULL;

    mnt_table_find_next_fs(table, iterator, has_id, &id, &entry);
    /* Backward, since of two mounts on one folder the later hides the earlier. */
    struct path folder = path_format("%s", path);
    for (bool more = path[0]; !entry && more; path_go_up(&folder)) {
        more = folder.text[0];
        entry = mnt_table_find_target(table, more ? folder.text : "/", MNT_ITER_BACKWARD);
    }
    if (entry) {
        mount->id = mnt_fs_get_id(entry);
        mount->device = mnt_fs_get_devno(entry);
        mount->inner_path = path_format("%s", or_empty(mnt_fs_get_root(entry)));
        mount->point = path_format("%s", or_empty(mnt_fs_get_target(entry)));
        mount->source = path_format("%s", or_empty(mnt_fs_get_source(entry)));
        text_copy(mount->type, sizeof mount->type, or_empty(mnt_fs_get_fstype(entry)));
        text_format(mount->options, sizeof mount->options, "%s,%s",
                    or_empty(mnt_fs_get_vfs_options(entry)),
                    or_empty(mnt_fs_get_fs_options(entry)));
    }
    mnt_free_iter(iterator);
    mnt_unref_table(table);
    return entry != NULL;
}

bool mount_has_option(const struct mount *mount, const char *option)
{
    char list[sizeof mount->options + 2];

    /* Not mnt_match_options, which takes a leading "no" for a negation. */
    text_format(list, sizeof list, ",%s,", mount->options);
    return strstr(list, path_format(",%s,", option).text) != NULL;
}

struct path mount_option_value(const struct mount *mount, const char *name)
{
    char *value = NULL;
    size_t length = 0;

    mnt_optstr_get_option(mount->options, name, &value, &length);
    return path_format("%.*s", (int)length, or_empty(value));
}
