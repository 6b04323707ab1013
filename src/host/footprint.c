#include "src/host/footprint.h"

#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <linux/loop.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/base/text.h"
#include "src/base/units.h"
#include "src/host/identity/block.h"
#include "src/host/identity/disk.h"

/* Room for a volume of several thousand segments. */
#define MAPPER_TABLE_BYTES (256 * KIB)

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/*
 * A SAN volume's name is enough, as each controller may give a serial of its own. Cheap drives
 * share made-up names, so there the serial must agree too; USB bridges make up both, and have one
 * port.
 */
static void name_drive(struct piece *piece, const char *folder)
{
    char name[HARDWARE_TEXT_BYTES];
    struct disk disk;

    if (!sysfs_text(folder, "wwid", name, sizeof name))
        sysfs_text(folder, "device/wwid", name, sizeof name);
    disk_describe(&disk, folder);
    if (strcmp(disk.attachment.transport, "usb") == 0)
        return;
    if (starts_with(name, "naa.6"))
        text_copy(piece->drive, sizeof piece->drive, name);
    else if (disk.serial[0] || (name[0] && !starts_with(name, "t10.")))
        text_format(piece->drive, sizeof piece->drive, "%s\n%s\n%lld", name, disk.serial,
                    (long long)device_size_bytes(folder));
}

static void add_piece(struct footprint *footprint, const struct piece *piece)
{
    if (footprint->count == footprint->capacity) {
        int capacity = 2 * footprint->capacity + 8;
        struct piece *pieces = realloc(footprint->pieces, (size_t)capacity * sizeof *pieces);
        if (!pieces) {
            footprint->failed = true;
            return;
        }
        footprint->pieces = pieces;
        footprint->capacity = capacity;
    }
    footprint->pieces[footprint->count++] = *piece;
}

static struct piece moved_to(struct piece piece, dev_t device, int64_t shift_bytes)
{
    piece.device = device;
    piece.start_bytes += shift_bytes;
    piece.end_bytes += shift_bytes;
    return piece;
}

static void descend(struct footprint *footprint, struct piece piece);

/* The device knows its file even if that has no name here. Whoever may not open it has the name. */
static bool identify_backing(dev_t loop, const char *folder, struct stat *backing)
{
    struct loop_info64 details;
    struct path name;
    int fd = device_open(loop, 0);
    bool answered = fd >= 0 && ioctl(fd, LOOP_GET_STATUS64, &details) == 0;

    if (fd >= 0)
        close(fd);
    if (answered)
        *backing = (struct stat){
            .st_dev = details.lo_device, .st_ino = details.lo_inode, .st_rdev = details.lo_rdevice};
    return answered || (sysfs_text(folder, "loop/backing_file", name.text, sizeof name.text) &&
                        stat(name.text, backing) == 0);
}

static void descend_loop(struct footprint *footprint, struct piece piece, const char *folder)
{
    int64_t offset_bytes = larger(0, sysfs_number(folder, "loop/offset"));
    dev_t loop = piece.device;
    struct stat backing;

    if (!identify_backing(loop, folder, &backing))
        backing = (struct stat){.st_dev = loop, .st_ino = (ino_t)-1};
    piece.through_window |= offset_bytes > 0 || sysfs_number(folder, "loop/sizelimit") > 0;
    if (backing.st_rdev) {
        descend(footprint, moved_to(piece, backing.st_rdev, offset_bytes));
        return;
    }
    piece = moved_to(piece, backing.st_dev, offset_bytes);
    piece.inode = backing.st_ino;
    piece.loop = loop;
    add_piece(footprint, &piece);
}

/* `parameters` are those of a linear row: a device, and the sector on it where the row starts. */
static void descend_linear(struct footprint *footprint, struct piece piece,
                           const struct dm_target_spec *row, const char *parameters)
{
    int64_t row_start_bytes = (int64_t)row->sector_start * KERNEL_SECTOR_BYTES;
    int64_t start_bytes = larger(piece.start_bytes, row_start_bytes);
    char *rest;
    dev_t lower = device_number_parse(parameters, &rest);

    piece.top_start_bytes += start_bytes - piece.start_bytes;
    piece.start_bytes = start_bytes;
    piece.end_bytes =
        smaller(piece.end_bytes, row_start_bytes + (int64_t)row->length * KERNEL_SECTOR_BYTES);
    if (piece.start_bytes < piece.end_bytes)
        descend(footprint,
                moved_to(piece, lower,
                         strtoll(rest, NULL, 10) * KERNEL_SECTOR_BYTES - row_start_bytes));
}

/* Follows the linear rows of a dm device. Returns how the vaguest row places its bytes. */
static enum placement descend_mapper(struct footprint *footprint, struct piece piece)
{
    struct dm_ioctl *table = malloc(MAPPER_TABLE_BYTES);
    bool known = table && block_ask_mapper(table, MAPPER_TABLE_BYTES, piece.device,
                                           DM_STATUS_TABLE_FLAG | DM_SECURE_DATA_FLAG);
    enum placement vaguest = known ? PLACED_IN_ORDER : PLACED_SOMEWHERE;

    footprint->failed |= !table;
    for (uint32_t index = 0, offset = 0; known && index < table->target_count; index++) {
        const struct dm_target_spec *row = (void *)((char *)table + table->data_start + offset);
        const char *type = row->target_type;
        if (strcmp(type, "linear") == 0)
            descend_linear(footprint, piece, row, (const char *)(row + 1));
        else if (strcmp(type, "thin") == 0 || strcmp(type, "snapshot") == 0 ||
                 strcmp(type, "vdo") == 0)
            vaguest = PLACED_ON_DEMAND;
        else
            vaguest = larger(vaguest, PLACED_SOMEWHERE);
        offset = row->next;
    }
    /* A row of dm-crypt holds its key. */
    if (table)
        explicit_bzero(table, MAPPER_TABLE_BYTES);
    free(table);
    return vaguest;
}

struct descent {
    struct footprint *footprint;
    struct piece piece;
};

static void descend_member(void *context, const char *member)
{
    const struct descent *descent = context;
    struct piece piece = descent->piece;

    piece.device = device_number_of(member);
    piece.start_bytes = 0;
    piece.end_bytes = device_size_bytes(member);
    descend(descent->footprint, piece);
}

static void descend_members(struct footprint *footprint, struct piece piece, const char *folder)
{
    char uuid[160];

    piece.managed = true;
    piece.labelled |= sysfs_text(folder, "dm/uuid", uuid, sizeof uuid);
    enum placement placement =
        sysfs_has(folder, "dm") ? descend_mapper(footprint, piece) : PLACED_SOMEWHERE;
    piece.placement = larger(piece.placement, placement);
    if (placement != PLACED_IN_ORDER)
        sysfs_each(folder, "slaves/*", descend_member, &(struct descent){footprint, piece});
}

/* Adds a piece of a block device, and all that lies under it. */
static void descend(struct footprint *footprint, struct piece piece)
{
    struct path folder = block_by_number(THIS_MACHINE, piece.device);
    bool partition = sysfs_has(folder.text, "partition");
    bool loop = sysfs_has(folder.text, "loop");
    bool stacked = sysfs_first(folder.text, "slaves/*").text[0];

    if (folder.text[0] && !partition && !loop && !stacked)
        name_drive(&piece, folder.text);
    add_piece(footprint, &piece);
    if (partition)
        descend(footprint,
                moved_to(piece, device_number_of(block_whole_disk(folder.text).text),
                         larger(0, sysfs_number(folder.text, "start")) * KERNEL_SECTOR_BYTES));
    else if (loop)
        descend_loop(footprint, piece, folder.text);
    else if (stacked)
        descend_members(footprint, piece, folder.text);
}

void footprint_add_device(struct footprint *footprint, dev_t device, int64_t size_bytes)
{
    descend(footprint, (struct piece){.device = device, .end_bytes = larger(1, size_bytes)});
}

void footprint_add_open(struct footprint *footprint, int fd, int64_t size_bytes)
{
    struct stat status = {0};

    fstat(fd, &status);
    if (S_ISBLK(status.st_mode))
        footprint_add_device(footprint, status.st_rdev, size_bytes);
    else
        add_piece(footprint, &(struct piece){.device = status.st_dev,
                                             .inode = status.st_ino,
                                             .end_bytes = larger(1, size_bytes)});
}

void footprint_free(struct footprint *footprint)
{
    free(footprint->pieces);
    *footprint = (struct footprint){0};
}

bool pieces_share_store(const struct piece *first, const struct piece *second)
{
    return (first->device == second->device && first->inode == second->inode) ||
           (first->drive[0] && strcmp(first->drive, second->drive) == 0);
}

bool pieces_meet(const struct piece *first, const struct piece *second)
{
    /* Where we cannot follow a manager, we trust it to keep its own volumes apart. */
    bool kept_apart = first->managed && second->managed &&
                      (first->placement != PLACED_IN_ORDER || second->placement != PLACED_IN_ORDER);

    return !kept_apart && first->start_bytes < second->end_bytes &&
           second->start_bytes < first->end_bytes && pieces_share_store(first, second);
}

bool footprints_have_pair(const struct footprint *first, const struct footprint *second,
                          bool (*test)(const struct piece *, const struct piece *))
{
    for (int one = 0; one < first->count; one++)
        for (int other = 0; other < second->count; other++)
            if (test(&first->pieces[one], &second->pieces[other]))
                return true;
    return false;
}
