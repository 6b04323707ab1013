#include "src/io/residency.h"

#include <fcntl.h>
#include <math.h>

#include "src/host/page_cache.h"
#include "src/io/file_internal.h"

/* Of a larger relation, this many segments stand for the rest. */
#define MOST_SAMPLED_SEGMENTS 16

double file_cached_percent(struct file *file, int64_t bytes, int64_t offset_bytes)
{
    int first = (int)((file->place.base_bytes + offset_bytes) / file->segment_bytes);
    int64_t step = bytes / file->segment_bytes / MOST_SAMPLED_SEGMENTS + 1;
    double sum = 0;
    double seen_bytes = 0;

    for (int segment = first; segment < file->segment_count; segment += (int)step) {
        struct file_piece piece = file_piece_in(file, segment, offset_bytes, bytes);
        if (piece.bytes == 0)
            break;
        sum += page_cache_percent(piece.fd, piece.offset_bytes, piece.bytes) * (double)piece.bytes;
        seen_bytes += (double)piece.bytes;
    }
    return seen_bytes > 0 ? sum / seen_bytes : NAN;
}

int file_evict(struct file *file, int64_t bytes, int64_t offset_bytes, struct error *error)
{
    int status = 0;

    for (int segment = 0; segment < file->segment_count && status == 0; segment++) {
        struct file_piece piece = file_piece_in(file, segment, offset_bytes, bytes);
        if (piece.bytes > 0)
            status = page_cache_evict(piece.fd, file_segment_path(file, segment).text,
                                      piece.offset_bytes, piece.bytes, error);
    }
    return status;
}

void file_forget(struct file *file, int64_t bytes, int64_t offset_bytes)
{
    int first = (int)((file->place.base_bytes + offset_bytes) / file->segment_bytes);

    for (int segment = first; segment < file->segment_count; segment++) {
        struct file_piece piece = file_piece_in(file, segment, offset_bytes, bytes);
        if (piece.bytes == 0)
            break;
        posix_fadvise(piece.fd, piece.offset_bytes, piece.bytes, POSIX_FADV_DONTNEED);
    }
}
