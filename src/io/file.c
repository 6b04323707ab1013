#include "src/io/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/base/units.h"
#include "src/host/space.h"

#define SPACE_CHECK_STEP_BYTES MIB

/* The kernel cuts a larger advice down to its read-ahead limit, without a word. */
#define LARGEST_ADVICE_BYTES (128 * KIB)

static void describe(const struct place *place, char *path, size_t size)
{
    if (place->target)
        text_copy(path, size, place->target->path);
    else
        text_format(path, size, "%s/%s", place->scratch->path, place->name);
}

static int fail(const struct file *file, int code, const char *operation, int64_t file_offset_bytes,
                struct error *error)
{
    bool first = error->kind != ERROR_IO && error->kind != ERROR_USAGE;
    int status = error_io(error, code, operation, file->path, file_offset_bytes);

    if (first && code == EINVAL && file->direct_alignment_bytes > 0)
        text_append(error->message, sizeof error->message,
                    "; it may not support direct I/O, so try --direct=off");
    return status;
}

int file_open(struct file *file, const struct place *place, int flags, struct error *error)
{
    *file = (struct file){
        .place = *place,
        .writable = (flags & O_ACCMODE) != O_RDONLY,
        .direct_alignment_bytes = flags & O_DIRECT ? 1 : 0,
        .takes_space = place->copy_on_write || (place->scratch && (flags & O_CREAT)),
    };
    describe(place, file->path, sizeof file->path);
    if (place->target) {
        int fd = target_reopen(place->target, flags & ~(O_CREAT | O_TRUNC), error);
        file->fd = fd < 0 ? -1 : fd;
        if (fd < 0)
            return fd;
    } else {
        file->fd = openat(place->scratch->fd, place->name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (file->fd < 0)
            return fail(file, errno, "open", NO_OFFSET, error);
        keep_access_time(file->fd);
    }
    if (flags & O_DIRECT)
        file->direct_alignment_bytes = larger(1, direct_io_alignment_bytes(file->fd));
    return 0;
}

int file_open_for_case(struct file *file, const struct place *place, int flags,
                       struct access access, struct error *error)
{
    static const int advice[] = {
        [READAHEAD_NORMAL] = POSIX_FADV_NORMAL,
        [READAHEAD_OFF] = POSIX_FADV_RANDOM,
        [READAHEAD_SEQUENTIAL] = POSIX_FADV_SEQUENTIAL,
    };

    int status = file_open(file, place, flags | (access.direct ? O_DIRECT : 0), error);
    if (status < 0 || access.direct)
        return status;
    int code = posix_fadvise(file->fd, 0, 0, advice[access.readahead]);
    if (code != 0) {
        file_close(file);
        return fail(file, code, "set the read-ahead of", NO_OFFSET, error);
    }
    return 0;
}

/* Returns as close does. The descriptor is gone whatever the result. */
static int release_descriptor(struct file *file)
{
    struct target *target = file->place.target;
    int fd = file->fd;

    file->fd = -1;
    if (fd < 0 || (file->writable && target && target_keep_writer(target, fd)))
        return 0;
    return close(fd);
}

void file_close(struct file *file)
{
    release_descriptor(file);
}

int file_finish(struct file *file, struct error *error)
{
    bool may_hide_failure = file->fd >= 0 && file->direct_alignment_bytes == 0 &&
                            error->kind != ERROR_IO && !stop_requested();
    int status = 0;

    /* This starts no write of its own. */
    if (may_hide_failure)
        status = file_write_back(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE, error);
    /* NFS reports here. */
    if (release_descriptor(file) != 0 && errno != EINTR)
        status = first_failure(status, fail(file, errno, "write", NO_OFFSET, error));
    return status;
}

int place_remove(const struct place *place, struct error *error)
{
    char path[PATH_MAX];

    if (!place->scratch || place->scratch->fd < 0 ||
        unlinkat(place->scratch->fd, place->name, 0) == 0 || errno == ENOENT)
        return 0;
    int code = errno;
    describe(place, path, sizeof path);
    return error_io(error, code, "remove", path, NO_OFFSET);
}

struct transfer {
    bool writing;
    struct iovec *vectors;
    int vector_count;
    int64_t file_offset_bytes;
};

static int64_t transfer_bytes(const struct transfer *transfer)
{
    int64_t bytes = 0;

    for (int index = 0; index < transfer->vector_count; index++)
        bytes += (int64_t)transfer->vectors[index].iov_len;
    return bytes;
}

static int64_t transfer_once(int fd, const struct transfer *transfer)
{
    const struct iovec *vectors = transfer->vectors;
    int64_t offset = transfer->file_offset_bytes;
    ssize_t result;

    if (transfer->vector_count > 1)
        result =
            (transfer->writing ? pwritev : preadv)(fd, vectors, transfer->vector_count, offset);
    else if (transfer->writing)
        result = pwrite(fd, vectors->iov_base, vectors->iov_len, offset);
    else
        result = pread(fd, vectors->iov_base, vectors->iov_len, offset);
    return result < 0 ? -errno : result;
}

static void transfer_skip(struct transfer *transfer, int64_t bytes)
{
    transfer->file_offset_bytes += bytes;
    while (transfer->vector_count > 1 && bytes >= (int64_t)transfer->vectors->iov_len) {
        bytes -= (int64_t)transfer->vectors++->iov_len;
        transfer->vector_count--;
    }
    transfer->vectors->iov_base = (char *)transfer->vectors->iov_base + bytes;
    transfer->vectors->iov_len -= (size_t)bytes;
}

#define MOST_FRUITLESS_TRIES 3

/* Goes on from a first result until everything is moved. */
static int transfer_finish(struct file *file, struct transfer *transfer, int64_t result,
                           struct error *error)
{
    const char *operation = transfer->writing ? "write" : "read";

    for (int fruitless = 0; result != transfer_bytes(transfer);) {
        if (result < 0 && result != -EINTR)
            return fail(file, (int)-result, operation, transfer->file_offset_bytes, error);
        if (result == 0 || fruitless == MOST_FRUITLESS_TRIES)
            return error_set(error, ERROR_IO, EIO, "could not %s \"%s\" at offset %lld: %s",
                             operation, file->path, (long long)transfer->file_offset_bytes,
                             transfer->writing ? "it takes no more"
                                               : "it ends before that page does");
        if (result > 0) {
            /* Direct I/O can only go on from an aligned offset. */
            result = round_down(result, larger(1, file->direct_alignment_bytes));
            fruitless = result > 0 ? 0 : fruitless + 1;
            transfer_skip(transfer, result);
        }
        result = transfer_once(file->fd, transfer);
    }
    return 0;
}

int file_read(struct file *file, void *buffer, int64_t bytes, int64_t offset_bytes,
              struct error *error)
{
    struct iovec vector = {buffer, (size_t)bytes};
    struct transfer transfer = {false, &vector, 1, file->place.base_bytes + offset_bytes};

    brake_count(file->place.brake, bytes);
    return transfer_finish(file, &transfer, transfer_once(file->fd, &transfer), error);
}

int file_complete_read(struct file *file, struct iovec *vectors, int vector_count,
                       int64_t file_offset_bytes, int64_t result, struct error *error)
{
    struct transfer transfer = {false, vectors, vector_count, file_offset_bytes};

    /* An asynchronous read may also come back asking to be tried again. */
    return transfer_finish(file, &transfer, result == -EAGAIN ? -EINTR : result, error);
}

static int check_bounds(const struct file *file, int64_t end_bytes, struct error *error)
{
    const struct place *place = &file->place;

    if (file->writable &&
        (end_bytes <= place->limit_bytes || (place->scratch && !place->limit_bytes)))
        return 0;
    return error_set(error, ERROR_IO, EPERM,
                     "internal error: refused a write to \"%s\" that was not planned", file->path);
}

static int check_space(struct file *file, int64_t bytes, struct error *error)
{
    if (!file->takes_space || atomic_fetch_sub(&file->space_credit_bytes, bytes) >= bytes)
        return 0;
    int64_t usable_bytes = space_usable_bytes(file->fd);
    if (usable_bytes >= 0 && usable_bytes < bytes)
        return space_check(file->fd, file->path, bytes, ERROR_IO, error);
    file->space_credit_bytes = usable_bytes < 0
                                   ? SPACE_CHECK_STEP_BYTES
                                   : smaller(usable_bytes - bytes, SPACE_CHECK_STEP_BYTES);
    return 0;
}

int file_write_vectors(struct file *file, struct iovec *vectors, int vector_count,
                       int64_t offset_bytes, struct error *error)
{
    struct transfer transfer = {true, vectors, vector_count, file->place.base_bytes + offset_bytes};
    int64_t bytes = transfer_bytes(&transfer);

    int status = check_bounds(file, offset_bytes + bytes, error);
    if (status == 0)
        status = check_space(file, bytes, error);
    if (status == 0)
        status = brake_allow_write(file->place.brake, bytes, error);
    if (status < 0)
        return status;
    brake_count(file->place.brake, bytes);
    return transfer_finish(file, &transfer, transfer_once(file->fd, &transfer), error);
}

int file_write(struct file *file, const void *buffer, int64_t bytes, int64_t offset_bytes,
               struct error *error)
{
    struct iovec vector = {(void *)buffer, (size_t)bytes};
    return file_write_vectors(file, &vector, 1, offset_bytes, error);
}

int file_write_zeros(struct file *file, int64_t bytes, int64_t offset_bytes, struct error *error)
{
    /* Never written to, so it takes no memory. */
    static char zeros[MIB] __attribute__((aligned(4096)));
    int status = 0;

    for (int64_t done = 0; done < bytes && status == 0; done += MIB)
        status = stop_requested() ? error_interrupted(error)
                                  : file_write(file, zeros, smaller(bytes - done, MIB),
                                               offset_bytes + done, error);
    return status;
}

int file_allocate(struct file *file, int64_t bytes, int64_t offset_bytes, struct error *error)
{
    int status = check_bounds(file, offset_bytes + bytes, error);
    if (status == 0)
        status = check_space(file, bytes, error);
    /* Not posix_fallocate, which would fall back to writing zeros without saying so. */
    if (status < 0 || TEMP_FAILURE_RETRY(fallocate(file->fd, 0, offset_bytes, bytes)) == 0)
        return status;
    if (errno == EOPNOTSUPP)
        return error_set(error, ERROR_IO, errno,
                         "the filesystem of \"%s\" has no fallocate; use --extend zero",
                         file->path);
    return fail(file, errno, "extend", offset_bytes, error);
}

int file_truncate(struct file *file, int64_t bytes, struct error *error)
{
    if (!file->place.scratch)
        return check_bounds(file, INT64_MAX, error);
    if (TEMP_FAILURE_RETRY(ftruncate(file->fd, bytes)) != 0)
        return fail(file, errno, "truncate", bytes, error);
    return 0;
}

int file_sync(struct file *file, bool data_only, struct error *error)
{
    if (TEMP_FAILURE_RETRY(data_only ? fdatasync(file->fd) : fsync(file->fd)) != 0)
        return error_io(error, errno, data_only ? "fdatasync" : "fsync", file->path, NO_OFFSET);
    return 0;
}

int file_write_back(struct file *file, int64_t bytes, int64_t offset_bytes, unsigned flags,
                    struct error *error)
{
    int64_t file_offset_bytes = file->place.base_bytes + offset_bytes;

    /* Some sandboxes lack the call, and it is not what makes anything durable. */
    if (TEMP_FAILURE_RETRY(sync_file_range(file->fd, file_offset_bytes, bytes, flags)) == 0 ||
        errno == ENOSYS)
        return 0;
    return fail(file, errno, "write", bytes > 0 ? file_offset_bytes : NO_OFFSET, error);
}

int file_advise(struct file *file, int64_t bytes, int64_t offset_bytes, struct error *error)
{
    for (int64_t done = 0; done < bytes; done += LARGEST_ADVICE_BYTES) {
        int64_t file_offset_bytes = file->place.base_bytes + offset_bytes + done;
        if (stop_requested())
            return error_interrupted(error);
        int code = posix_fadvise(file->fd, file_offset_bytes,
                                 smaller(bytes - done, LARGEST_ADVICE_BYTES), POSIX_FADV_WILLNEED);
        if (code != 0)
            return fail(file, code, "prefetch", file_offset_bytes, error);
    }
    return 0;
}
