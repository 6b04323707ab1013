#include "src/storage/bulk.h"

#include <fcntl.h>

#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/base/stop.h"

#define LARGEST_CHUNK_BYTES MIB
#define SMALLEST_CHUNK_BYTES (64 * KIB)
#define WRITE_BEHIND_BYTES (16 * MIB)

/* Under --max-rate, about a tenth of a second's worth. */
static int64_t chunk_bytes_for(const struct file *file)
{
    int64_t rate = file->place.brake->max_rate_bytes_per_s;

    if (rate == 0)
        return LARGEST_CHUNK_BYTES;
    return clamp(round_down(rate / 10, SMALLEST_CHUNK_BYTES), SMALLEST_CHUNK_BYTES,
                 LARGEST_CHUNK_BYTES);
}

static int after_chunk(struct file *file, const struct bulk_range *range, int64_t bytes,
                       struct error *error)
{
    if (range->done_bytes)
        *range->done_bytes += bytes;
    clock_sleep_until(brake_release_ns(file->place.brake));
    return stop_requested() ? error_interrupted(error) : 0;
}

/* Pacing, and not durability. But it takes a write error that the sync would then not see. */
static int write_back(struct file *file, int64_t offset_bytes, int64_t bytes, bool wait,
                      struct error *error)
{
    int64_t file_offset_bytes = file->place.base_bytes + offset_bytes;
    unsigned flags = SYNC_FILE_RANGE_WRITE |
                     (wait ? SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER : 0);

    if (sync_file_range(file->fd, file_offset_bytes, bytes, flags) != 0 && errno != ENOSYS &&
        errno != EINTR)
        return error_io(error, errno, "write", file->path, file_offset_bytes);
    if (wait)
        posix_fadvise(file->fd, file_offset_bytes, bytes, POSIX_FADV_DONTNEED);
    return 0;
}

int bulk_write(struct file *file, struct bulk_range range, bulk_source *source, void *context,
               struct error *error)
{
    int64_t chunk_bytes = smaller(chunk_bytes_for(file), range.bytes);
    struct memory chunk = {0};

    int status = memory_map(&chunk, chunk_bytes, "preparing a file", error);
    for (int64_t done = 0; done < range.bytes && status == 0; done += chunk_bytes) {
        int64_t offset_bytes = range.offset_bytes + done;
        int64_t bytes = smaller(chunk_bytes, range.bytes - done);

        source(context, chunk.start, offset_bytes, bytes);
        status = file_write(file, chunk.start, bytes, offset_bytes, error);
        if (status == 0)
            status = write_back(file, offset_bytes, bytes, false, error);
        if (status == 0 && done >= WRITE_BEHIND_BYTES)
            status = write_back(file, offset_bytes - WRITE_BEHIND_BYTES, bytes, true, error);
        if (status == 0)
            status = after_chunk(file, &range, bytes, error);
    }
    memory_unmap(&chunk);
    return status < 0 ? status : file_sync(file, false, error);
}

int bulk_read(struct file *file, struct bulk_range range, struct error *error)
{
    int64_t chunk_bytes = smaller(chunk_bytes_for(file), range.bytes);
    struct memory chunk = {0};

    int status = memory_map(&chunk, chunk_bytes, "warming the cache", error);
    for (int64_t done = 0; done < range.bytes && status == 0; done += chunk_bytes) {
        int64_t bytes = smaller(chunk_bytes, range.bytes - done);
        status = file_read(file, chunk.start, bytes, range.offset_bytes + done, error);
        if (status == 0)
            status = after_chunk(file, &range, bytes, error);
    }
    memory_unmap(&chunk);
    return status;
}
