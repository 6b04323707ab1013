#include "src/host/signature.h"

#include <blkid/blkid.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/text.h"
#include "src/host/identity/block.h"

#define PROBE_FOUND 0
#define PROBE_NOTHING 1
#define PROBE_AMBIGUOUS (-2)

/* "LVM-" and two UUIDs. Anything longer has a suffix that marks one of LVM's inner layers. */
#define PLAIN_LVM_UUID_LENGTH 68

static const char *value_of(blkid_probe probe, const char *name)
{
    const char *value = NULL;

    return blkid_probe_lookup_value(probe, name, &value, NULL) == 0 && value ? value : "";
}

/* These are spelled out when read aloud: an xfs, an LVM2_member, but a swap. */
static const char *article_for(const char *word)
{
    bool vowel_sound =
        strchr("aeiox", word[0]) || strncmp(word, "LVM", 3) == 0 || strncmp(word, "ntfs", 4) == 0;

    return vowel_sound ? "an" : "a";
}

static void describe(blkid_probe probe, char *buffer, size_t size)
{
    const char *type = value_of(probe, "TYPE");
    const char *label = value_of(probe, "LABEL");
    const char *table = value_of(probe, "PTTYPE");
    bool filesystem = strcmp(value_of(probe, "USAGE"), "filesystem") == 0;

    if (type[0])
        text_append(buffer, size, "%s %s %s", article_for(type), type,
                    filesystem ? "filesystem" : "signature");
    if (label[0])
        text_append(buffer, size, " labelled \"%s\"", label);
    if (table[0])
        text_append(buffer, size, "%s%s %s partition table", type[0] ? " and " : "",
                    article_for(table), table);
    if (!buffer[0])
        text_copy(buffer, size, "a signature");
}

/* libblkid answers "nothing" for these without reading them. */
static bool is_private_to_volume_manager(int fd)
{
    struct stat status;
    char uuid[160];

    if (fstat(fd, &status) != 0 || !sysfs_text(block_by_number(THIS_MACHINE, status.st_rdev).text,
                                               "dm/uuid", uuid, sizeof uuid))
        return false;
    return (strncmp(uuid, "LVM-", 4) == 0 && strlen(uuid) > PLAIN_LVM_UUID_LENGTH) ||
           strstr(uuid, "stratis-1-private") == uuid;
}

/* A damaged superblock, or a GPT that lost its first sector, still stands for someone's data. */
static int run_probe(blkid_probe probe, int fd)
{
    int wanted = BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE | BLKID_SUBLKS_LABEL | BLKID_SUBLKS_BADCSUM;

    if (blkid_probe_set_device(probe, fd, 0, 0) != 0 ||
        blkid_probe_enable_superblocks(probe, 1) != 0 ||
        blkid_probe_set_superblocks_flags(probe, wanted) != 0 ||
        blkid_probe_enable_partitions(probe, 1) != 0 ||
        blkid_probe_set_partitions_flags(probe, BLKID_PARTS_FORCE_GPT) != 0)
        return -1;
    return blkid_do_safeprobe(probe);
}

enum signature signature_probe(int fd, char *buffer, size_t size)
{
    buffer[0] = '\0';
    if (is_private_to_volume_manager(fd)) {
        text_copy(buffer, size, "a volume manager's private data");
        return SIGNATURE_FOUND;
    }

    blkid_probe probe = blkid_new_probe();
    if (!probe)
        return SIGNATURE_UNREADABLE;
    int outcome = run_probe(probe, fd);
    if (outcome == PROBE_FOUND)
        describe(probe, buffer, size);
    else if (outcome == PROBE_AMBIGUOUS)
        text_copy(buffer, size, "the signatures of several filesystems");
    blkid_free_probe(probe);

    if (buffer[0])
        return SIGNATURE_FOUND;
    return outcome == PROBE_NOTHING ? SIGNATURE_NONE : SIGNATURE_UNREADABLE;
}
