#include "src/storage/control.h"

#include <fcntl.h>

#include "src/base/text.h"

/* What matters lies in the first sector, which a device writes whole or not at all. */
union control {
    struct {
        int64_t start_lsn, redo_lsn;
    };
    char bytes[CONTROL_FILE_BYTES];
};

static int open_control(struct file *file, const struct wal *wal, int flags, struct error *error)
{
    struct place place = wal->files.place;

    text_copy(place.name, sizeof place.name, "control");
    return file_open(file, &place, flags, error);
}

int control_write(const struct wal *wal, int64_t redo_lsn, struct error *error)
{
    union control control = {.bytes = {0}};
    struct file file;

    if (!wal->files.place.scratch)
        return 0;
    control.start_lsn = wal->start_lsn;
    control.redo_lsn = redo_lsn;
    int status = open_control(&file, wal, O_WRONLY | O_CREAT, error);
    if (status == 0)
        status = file_write(&file, &control, sizeof control, 0, error);
    if (status == 0)
        status = file_sync(&file, false, error);
    file_close(&file);
    return status;
}

int control_read(const struct wal *wal, int64_t *redo_lsn, struct error *error)
{
    union control control;
    struct file file;

    int status = open_control(&file, wal, O_RDONLY, error);
    if (status == 0) {
        posix_fadvise(file.fd, 0, 0, POSIX_FADV_DONTNEED);
        status = file_read(&file, &control, sizeof control, 0, error);
    }
    /* A device that lost this file's last write would send us to segments that are gone. */
    if (status == 0 &&
        (control.start_lsn != wal->start_lsn ||
         control.redo_lsn < wal->start_lsn + wal->files.first_segment * WAL_SEGMENT_BYTES))
        status =
            error_set(error, ERROR_IO, EBADMSG,
                      "recovery cannot start: \"%s\" has lost a write that was synced, so this "
                      "device does not keep its syncs",
                      file.path);
    if (status == 0)
        *redo_lsn = control.redo_lsn;
    file_close(&file);
    return status;
}
