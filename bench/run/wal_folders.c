#include "bench/run/wal_folders.h"

#include <string.h>

#include "src/base/path.h"

static int find_path(const struct wal_folders *folders, const char *path)
{
    for (int index = 0; index < folders->count; index++)
        if (strcmp(folders->items[index].target.path, path) == 0)
            return index;
    return WAL_WITH_DATA;
}

int wal_folders_open(struct wal_folders *folders, const char *path, const struct target *target,
                     const struct hardware *target_hardware, struct error *error)
{
    if (find_path(folders, path) != WAL_WITH_DATA || paths_name_same_file(path, target->path))
        return 0;
    if (folders->count == MOST_WAL_DIRECTORIES)
        return error_usage(error, "--wal-dir can name at most %d folders", MOST_WAL_DIRECTORIES);

    struct wal_folder *folder = &folders->items[folders->count];
    int status = scratch_check(path, error);
    if (status == 0)
        status = target_open(&folder->target, path, error);
    if (status < 0) {
        error_add_context(error, "--wal-dir");
        return status;
    }
    folders->count++;
    folder->scratch.fd = -1;
    hardware_identify(&folder->hardware, folder->target.fd);
    folder->on_other_device =
        strcmp(folder->hardware.device.name, target_hardware->device.name) != 0 ||
        strcmp(folder->hardware.filesystem.type, target_hardware->filesystem.type) != 0;
    return 0;
}

int wal_folders_find(const struct wal_folders *folders, const struct settings *settings)
{
    return settings->wal_directory && settings_use_wal(settings)
               ? find_path(folders, settings->wal_directory)
               : WAL_WITH_DATA;
}

int wal_folders_remove_scratch(struct wal_folders *folders, struct error *error)
{
    int status = 0;

    for (int index = 0; index < folders->count; index++)
        status = first_failure(status, scratch_remove(&folders->items[index].scratch, error));
    return status;
}

void wal_folders_close(struct wal_folders *folders)
{
    while (folders->count > 0)
        target_close(&folders->items[--folders->count].target);
}
