#include "src/storage/wal_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/host/page_cache.h"
#include "src/host/target.h"
#include "src/io/bulk.h"

static struct place recycled_place(const struct place *all, int index)
{
    struct place place = *all;

    text_format(place.name, sizeof place.name, "wal-%d", index);
    place.base_bytes += place.target ? index * WAL_SEGMENT_BYTES : 0;
    place.limit_bytes = WAL_SEGMENT_BYTES;
    return place;
}

static struct place growing_place(const struct place *all, int64_t index)
{
    struct place place = *all;

    text_format(place.name, sizeof place.name, "wal-new-%" PRId64, index);
    return place;
}

static void make_noise(void *random_state, char *chunk, int64_t offset_bytes, int64_t bytes)
{
    (void)offset_bytes;
    random_fill(random_state, chunk, (size_t)bytes);
}

int wal_files_prepare(const struct place *place, int first, int end, _Atomic int64_t *done_bytes,
                      struct error *error)
{
    uint64_t random_state = random_fresh_seed();
    struct bulk_range range = {0, WAL_SEGMENT_BYTES, done_bytes};
    int status = 0;

    for (int index = first; index < end && status == 0; index++) {
        struct place segment = recycled_place(place, index);
        struct file file;
        status = file_open(&file, &segment, O_WRONLY | O_CREAT, error);
        if (status == 0)
            status = bulk_write(&file, range, make_noise, &random_state, error);
        /* The large folios of a bulk write would make each small write to them slow. */
        if (status == 0)
            posix_fadvise(file.fd, segment.base_bytes, WAL_SEGMENT_BYTES, POSIX_FADV_DONTNEED);
        file_close(&file);
    }
    return status;
}

/* A write of part of a block that is not cached would first read it, which no database does. */
static int load_into_cache(const struct place *segment, struct error *error)
{
    struct file file;

    int status = file_open(&file, segment, O_RDONLY, error);
    if (status == 0 && page_cache_percent(file.fd, segment->base_bytes, WAL_SEGMENT_BYTES) != 100) {
        posix_fadvise(file.fd, 0, 0, POSIX_FADV_RANDOM);
        status = bulk_read(&file, (struct bulk_range){.bytes = WAL_SEGMENT_BYTES}, error);
    }
    file_close(&file);
    return status;
}

static int open_recycled(struct wal_files *files, int index, const struct wal_config *config,
                         struct error *error)
{
    struct place segment = recycled_place(&files->place, index);
    struct file *file = &files->files[index];

    int status = file_open(file, &segment, files->open_flags, error);
    if (status < 0)
        return status;
    bool writes_pages = config->writes_whole_pages || config->only_aligned_appends;
    if (!config->direct && (!writes_pages || config->page_bytes < segment.cost.block_bytes))
        return load_into_cache(&segment, error);
    /* Each case starts alike, and a direct write has no cached pages to throw out. */
    posix_fadvise(file->fd, segment.base_bytes, WAL_SEGMENT_BYTES, POSIX_FADV_DONTNEED);
    return 0;
}

static int sync_folder(const struct scratch *scratch, struct error *error)
{
    int code = sync_directory(scratch->fd);

    return code ? error_io(error, code, "fsync", scratch->path, NO_OFFSET) : 0;
}

int wal_files_open(struct wal_files *files, const struct place *place, int recycled_count,
                   const struct wal_config *config, struct error *error)
{
    int status = 0;

    *files = (struct wal_files){
        .place = *place,
        .init = config->init,
        .open_flags = O_WRONLY | (config->direct ? O_DIRECT : 0) |
                      (config->sync_method == SYNC_OPEN_DATASYNC ? O_DSYNC : 0) |
                      (config->sync_method == SYNC_OPEN_SYNC ? O_SYNC : 0),
        .recycled_count = recycled_count,
    };
    for (int index = 0; index < MOST_RECYCLED_SEGMENTS; index++)
        files->files[index].fd = -1;

    if (files->init == WAL_RECYCLED) {
        for (int index = 0; index < recycled_count && status == 0; index++)
            status = open_recycled(files, index, config, error);
    } else if (files->init == WAL_APPEND) {
        struct place growing = growing_place(place, files->segments_made++);
        status = file_open(&files->files[0], &growing, files->open_flags | O_CREAT, error);
        if (status == 0)
            status = sync_folder(place->scratch, error);
    }
    return status < 0 ? first_failure(status, wal_files_close(files, error)) : 0;
}

/* As a database must: zeros under a temporary name, then a rename that is itself made durable. */
static int make_segment(struct wal_files *files, struct error *error)
{
    struct place final = growing_place(&files->place, files->segments_made++);
    struct place temporary = files->place;
    const struct scratch *scratch = files->place.scratch;
    struct file *file = &files->files[0];

    text_copy(temporary.name, sizeof temporary.name, "wal-unnamed");
    file_close(file);
    int status = file_open(file, &temporary,
                           O_WRONLY | O_CREAT | O_TRUNC | (files->open_flags & O_DIRECT), error);
    if (status == 0)
        status = file_write_zeros(file, WAL_SEGMENT_BYTES, 0, error);
    if (status == 0)
        status = file_sync(file, false, error);
    if (status == 0 && renameat(scratch->fd, temporary.name, scratch->fd, final.name) != 0)
        status = error_io(error, errno, "rename", file->path, NO_OFFSET);
    file_close(file);
    if (status == 0)
        status = file_open(file, &final, files->open_flags, error);
    if (status == 0)
        status = file_sync(file, false, error);
    return status < 0 ? status : sync_folder(scratch, error);
}

int wal_files_locate(struct wal_files *files, int64_t position, struct file **file,
                     int64_t *offset_bytes, struct error *error)
{
    int64_t segment = position / WAL_SEGMENT_BYTES;

    *file = &files->files[files->init == WAL_RECYCLED ? segment % files->recycled_count : 0];
    *offset_bytes = files->init == WAL_APPEND ? position : position % WAL_SEGMENT_BYTES;
    if (files->init == WAL_ZERO_FILL && segment >= files->segments_made)
        return make_segment(files, error);
    return 0;
}

int wal_files_close(struct wal_files *files, struct error *error)
{
    int status = 0;

    for (int index = 0; index < MOST_RECYCLED_SEGMENTS; index++)
        file_close(&files->files[index]);
    while (files->segments_made > 0 && status == 0) {
        struct place grown = growing_place(&files->place, --files->segments_made);
        status = place_remove(&grown, error);
    }
    return status;
}
