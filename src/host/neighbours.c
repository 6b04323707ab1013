/*
 * The kernel's claim on a device covers only its own disk and partitions. A loop device claims
 * nothing, two dm devices may map one range, and each port of a drive is a disk of its own. So
 * every block device of the machine is traced down to its storage, and examined if it meets the
 * target.
 */
#include "src/host/neighbours.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "src/base/units.h"
#include "src/host/footprint.h"
#include "src/host/identity/block.h"
#include "src/host/identity/hardware.h"
#include "src/host/signature.h"

struct search {
    const struct target *target;
    struct footprint footprint;
    struct path own_disk; /* empty for a file */
    struct error *error;
    int status;
};

/* One place where a neighbour meets the target. */
struct meeting {
    const struct piece *ours, *theirs;
    struct path name;
    bool beneath; /* the target rests on it */
};

static int refuse_unseen(const struct search *search, const struct meeting *meeting)
{
    /* Without a window between them, the target itself has shown all that there is. */
    if (!meeting->ours->through_window && !meeting->theirs->through_window)
        return 0;
    return error_usage(search->error,
                       "\"%.300s\" shares its blocks with \"%.300s\", which could not be read to "
                       "check that it holds no data, so iobench will not write to it",
                       search->target->path, meeting->name.text);
}

/* Whether what was found is the very label or table that the target is made from. */
static bool is_scaffolding(enum signature signature, const struct piece *ours)
{
    bool spread = ours->placement != PLACED_IN_ORDER;

    return (signature == SIGNATURE_MEMBER && (spread || ours->labelled)) ||
           (signature == SIGNATURE_TABLE && spread);
}

/* Takes over the descriptor, which may be a failure to open. */
static int check_content(const struct search *search, const struct meeting *meeting, int fd)
{
    const struct piece *ours = meeting->ours;
    const struct piece *theirs = meeting->theirs;
    int64_t shift_bytes = theirs->top_start_bytes - theirs->start_bytes;
    bool fresh = !search->target->spares_cache;
    char found[SIGNATURE_TEXT_BYTES];

    if (fd < 0)
        return refuse_unseen(search, meeting);
    enum signature signature =
        theirs->placement == PLACED_IN_ORDER
            ? signature_covering(fd, fresh,
                                 larger(ours->start_bytes, theirs->start_bytes) + shift_bytes,
                                 smaller(ours->end_bytes, theirs->end_bytes) + shift_bytes, found)
            : signature_covering(fd, fresh, 0, INT64_MAX, found);
    close(fd);
    if (signature == SIGNATURE_UNREADABLE)
        return refuse_unseen(search, meeting);
    if (signature == SIGNATURE_NONE || is_scaffolding(signature, ours))
        return 0;
    return error_usage(search->error,
                       "\"%.300s\" shares its blocks with \"%.300s\", which holds %s, and iobench "
                       "will not write to it; if that data can go, erase its signature with wipefs",
                       search->target->path, meeting->name.text, found);
}

static int check_use(const struct search *search, const struct meeting *meeting, const char *folder)
{
    struct path disk = block_whole_disk(folder);
    bool has_holders =
        sysfs_first(folder, "holders/*").text[0] || sysfs_first(disk.text, "holders/*").text[0];

    /* A disk's partitions and a manager's volumes each answer for themselves. */
    if (strcmp(disk.text, search->own_disk.text) == 0 ||
        sysfs_first(folder, "*/partition").text[0] || (has_holders && meeting->ours->managed))
        return 0;
    int fd = device_open(device_number_of(folder), O_EXCL);
    if (fd >= 0)
        close(fd);
    if (fd != -EBUSY)
        return 0;
    return error_set(search->error, ERROR_USAGE, EBUSY,
                     "\"%.300s\" shares its blocks with \"%.300s\", which is in use: mounted, or "
                     "held by swap, RAID, LVM or another run; to measure a filesystem, name a "
                     "folder on it",
                     search->target->path, meeting->name.text);
}

static int check_meeting(const struct search *search, const struct meeting *meeting,
                         const char *folder)
{
    if (meeting->ours->placement == PLACED_ON_DEMAND)
        return 0;
    int status = check_use(search, meeting, folder);
    /* A member of an array may show partitions that are really the array's. */
    if (status < 0 || (meeting->ours->placement != PLACED_IN_ORDER && !meeting->beneath))
        return status;
    return check_content(search, meeting, device_open(device_number_of(folder), 0));
}

/* For each piece of ours, only the highest of theirs that it meets: those below say no more. */
static int check_meetings(const struct search *search, const struct footprint *theirs,
                          const char *folder)
{
    const struct footprint *ours = &search->footprint;
    int status = 0;

    for (int other = 0, met = 0; other < theirs->count && status == 0; other++) {
        for (int one = 0; one < ours->count && status == 0; one++) {
            if (!pieces_meet(&ours->pieces[one], &theirs->pieces[other]))
                continue;
            struct meeting meeting = {&ours->pieces[one], &theirs->pieces[other],
                                      device_node_of(theirs->pieces[0].device), other == 0};
            status = check_meeting(search, &meeting, folder);
            met++;
        }
        if (met > 0)
            break;
    }
    return status;
}

static void check_device(void *context, const char *folder)
{
    struct search *search = context;
    const struct piece *top = search->footprint.pieces;
    dev_t device = device_number_of(folder);
    int64_t size_bytes = device_size_bytes(folder);
    struct footprint theirs = {0};

    if (search->status < 0 || !device || !size_bytes || (device == top->device && !top->inode))
        return;
    footprint_add_device(&theirs, device, size_bytes);
    search->status = theirs.failed ? error_no_memory(search->error, "the list of devices")
                                   : check_meetings(search, &theirs, folder);
    footprint_free(&theirs);
}

static int check_backing_file(const struct search *search, const struct piece *piece)
{
    const struct piece whole = {.end_bytes = INT64_MAX};
    struct meeting meeting = {.ours = piece, .theirs = &whole};
    struct stat status;

    sysfs_text(block_by_number(THIS_MACHINE, piece->loop).text, "loop/backing_file",
               meeting.name.text, sizeof meeting.name.text);
    bool named = stat(meeting.name.text, &status) == 0 && status.st_dev == piece->device &&
                 status.st_ino == piece->inode;
    return check_content(search, &meeting,
                         named ? open(meeting.name.text, O_RDONLY | O_CLOEXEC) : -1);
}

int neighbours_check(const struct target *target, struct error *error)
{
    struct search search = {.target = target, .error = error};
    struct footprint *footprint = &search.footprint;

    footprint_add_open(footprint, target->fd, target->size_bytes);
    if (footprint->failed) {
        footprint_free(footprint);
        return error_no_memory(error, "the list of devices");
    }
    if (target->kind == TARGET_DEVICE)
        search.own_disk =
            block_whole_disk(block_by_number(THIS_MACHINE, footprint->pieces->device).text);
    sysfs_each("/sys/class/block", "*", check_device, &search);
    for (int index = 0; index < footprint->count && search.status == 0; index++) {
        const struct piece *piece = &footprint->pieces[index];
        if (piece->loop && piece->through_window && piece->placement != PLACED_ON_DEMAND)
            search.status = check_backing_file(&search, piece);
    }
    footprint_free(footprint);
    return search.status;
}

int neighbours_check_apart(const struct target *first, const struct target *second,
                           struct error *error)
{
    struct footprint one = {0};
    struct footprint other = {0};
    int status = 0;

    footprint_add_open(&one, first->fd, first->size_bytes);
    footprint_add_open(&other, second->fd, second->size_bytes);
    if (one.failed || other.failed)
        status = error_no_memory(error, "the list of devices");
    else if (footprints_have_pair(&one, &other, pieces_meet))
        status = error_usage(error, "\"%.400s\" and \"%.400s\" are the same, or overlap%s",
                             first->path, second->path,
                             one.pieces->drive[0] && other.pieces->drive[0] &&
                                     one.pieces->device != other.pieces->device
                                 ? ": they are two ports of one drive; give each once"
                                 : "; give each once");
    footprint_free(&one);
    footprint_free(&other);
    return status;
}

static void add_drives(struct footprint *footprint, int fd)
{
    struct hardware hardware;
    struct stat status = {0};

    /* A filesystem without a device is still the same as itself. */
    fstat(fd, &status);
    footprint_add_device(footprint, S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev,
                         LARGEST_SIZE_BYTES);
    hardware_identify(&hardware, fd);
    for (int index = 0; index < hardware.device.disk_count; index++)
        footprint_add_device(
            footprint,
            device_number_of(block_by_name(THIS_MACHINE, hardware.device.disks[index]).text),
            LARGEST_SIZE_BYTES);
}

bool neighbours_share_drive(int first_fd, int second_fd)
{
    struct footprint first = {0};
    struct footprint second = {0};

    add_drives(&first, first_fd);
    add_drives(&second, second_fd);
    for (int index = 0; index < second.count; index++)
        if (second.pieces[index].loop && second.pieces[index].loop != second.pieces[index].device)
            footprint_add_device(&second, second.pieces[index].device, LARGEST_SIZE_BYTES);
    bool shared =
        first.failed || second.failed || footprints_have_pair(&first, &second, pieces_share_store);
    footprint_free(&first);
    footprint_free(&second);
    return shared;
}
