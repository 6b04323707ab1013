#include "src/io/write_cost.h"

#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "src/base/memory.h"

/*
 * A journal's commit holds a descriptor, the inode, its folder's block, two bitmaps, their group's
 * descriptor, an extent block and the commit record.
 */
#define JOURNAL_COMMIT_BLOCKS 8
/* A tree that is copied on write rewrites a path of 16 kB nodes in each of its trees, twice over.
 */
#define TREE_COMMIT_BYTES (INT64_C(2) * 12 * 16 * KIB)
/* Its items for one extent, in both copies of leaves that are half full. */
#define TREE_RECORD_BYTES KIB
#define JOURNAL_TAG_BYTES 64
#define MAPPING_PPM (PPM_WHOLE / 256)

/*
 * From Linux 5.18 XFS reads ahead into large folios, and only from 6.6 does it know which blocks of
 * one are dirty. A folio is a power of two within the read-ahead, which advice can double.
 */
static int64_t whole_folio_bytes(const struct hardware *hardware)
{
    int64_t window_bytes = 2 * hardware->device.read_ahead_kib * KIB;
    int64_t folio_bytes = HUGE_PAGE_BYTES;

    if (strcmp(hardware->filesystem.type, "xfs") != 0 || strverscmp(hardware->kernel, "5.18") < 0 ||
        strverscmp(hardware->kernel, "6.6") >= 0 || window_bytes == 0)
        return 0;
    while (window_bytes > 0 && folio_bytes > window_bytes)
        folio_bytes /= 2;
    return folio_bytes;
}

struct write_cost write_cost_of(const struct hardware *hardware, int fd)
{
    const struct filesystem_identity *filesystem = &hardware->filesystem;
    struct write_cost cost = {.block_bytes =
                                  larger(sysconf(_SC_PAGESIZE), hardware->device.sector_bytes)};
    struct statfs status;

    if (filesystem->in_memory && hardware->device.disk_count == 0)
        return (struct write_cost){0};
    /* A server's "block" is only the size of request that it likes, and its journal is its own. */
    if (!filesystem->type[0] || (filesystem->hidden_cache && !filesystem->copy_on_write))
        return cost;
    if (fstatfs(fd, &status) == 0)
        cost.block_bytes = larger(cost.block_bytes, status.f_bsize);
    cost.folio_bytes = whole_folio_bytes(hardware);
    cost.mapping_ppm = MAPPING_PPM;
    cost.commit_bytes = JOURNAL_COMMIT_BLOCKS * cost.block_bytes;
    cost.journals_data = strstr(filesystem->mount_options, "data=journal") != NULL;
    cost.always_commits = cost.journals_data || filesystem->copy_on_write;
    if (cost.journals_data)
        cost.record_bytes = JOURNAL_TAG_BYTES;
    if (filesystem->copy_on_write || strcmp(filesystem->type, "btrfs") == 0) {
        cost.commit_bytes = larger(cost.commit_bytes, TREE_COMMIT_BYTES);
        cost.record_bytes = TREE_RECORD_BYTES;
    }
    return cost;
}

int64_t write_cost_of_pieces(const struct write_cost *cost, int64_t bytes, int64_t piece_bytes)
{
    int64_t pieces = divide_up(bytes, piece_bytes);
    int64_t block_bytes = larger(1, cost->block_bytes);
    int64_t last_bytes = round_up(bytes % piece_bytes, block_bytes);

    return write_cost_of_blocks(
        cost, bounded_product(bytes / piece_bytes, round_up(piece_bytes, block_bytes)) + last_bytes,
        pieces);
}
