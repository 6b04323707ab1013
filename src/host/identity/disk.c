#include "src/host/identity/disk.h"

#include <string.h>

#include "src/base/text.h"
#include "src/host/identity/block.h"
#include "src/host/identity/models.h"

/* SCSI "vital product data" pages, which the kernel keeps as binary files. */
#define VPD_HEADER_BYTES 4
#define ATA_FIRMWARE_WORD 23
#define ATA_FIRMWARE_WORDS 4
#define ATA_MODEL_WORD 27
#define ATA_MODEL_WORDS 20
#define RPM_OF_SOLID_STATE 1 /* in page 0xb1 */
#define LOWEST_RPM 0x401

/* ATA strings have the two bytes of each word swapped. */
static void copy_ata_string(char *buffer, const char *identify, int first_word, int words)
{
    char text[HARDWARE_TEXT_BYTES] = "";

    for (int index = 0; index < 2 * words; index++)
        text[index] = identify[2 * first_word + (index ^ 1)];
    const char *trimmed = text_trim(text);
    if (trimmed[0])
        text_copy(buffer, HARDWARE_TEXT_BYTES, trimmed);
}

static void read_scsi_names(struct disk *disk, const char *folder)
{
    char page[256] = "";
    char identify[ATA_IDENTIFY_BYTES];

    if (sysfs_bytes(folder, "device/vpd_pg80", page, sizeof page - 1) > VPD_HEADER_BYTES)
        text_copy(disk->serial, sizeof disk->serial, text_trim(page + VPD_HEADER_BYTES));

    /* SCSI cuts an ATA drive's model to 16 letters and its firmware to 4. */
    if (attachment_ata_identify(folder, identify)) {
        copy_ata_string(disk->model, identify, ATA_MODEL_WORD, ATA_MODEL_WORDS);
        copy_ata_string(disk->firmware, identify, ATA_FIRMWARE_WORD, ATA_FIRMWARE_WORDS);
    } else if (!attachment_is_ata(folder) &&
               sysfs_text(folder, "device/vendor", page, sizeof page)) {
        text_append(page, sizeof page, " %s", disk->model);
        text_copy(disk->model, sizeof disk->model, text_trim(page));
    }

    unsigned char traits[VPD_HEADER_BYTES + 2];
    if (sysfs_bytes(folder, "device/vpd_pgb1", traits, sizeof traits) == sizeof traits) {
        int rpm = traits[VPD_HEADER_BYTES] << 8 | traits[VPD_HEADER_BYTES + 1];
        if (rpm >= LOWEST_RPM && rpm != UINT16_MAX)
            disk->rotation_rpm = rpm;
        disk->solid_state = rpm == RPM_OF_SOLID_STATE;
    }
}

static void read_either(const char *folder, const char *first, const char *second, char *buffer)
{
    if (!sysfs_text(folder, first, buffer, HARDWARE_TEXT_BYTES))
        sysfs_text(folder, second, buffer, HARDWARE_TEXT_BYTES);
}

static void read_names(struct disk *disk, const char *folder)
{
    read_either(folder, "device/model", "device/name", disk->model);
    read_either(folder, "device/serial", "serial", disk->serial);
    read_either(folder, "device/firmware_rev", "device/rev", disk->firmware);
    if (attachment_is_on_bus(folder, "scsi"))
        read_scsi_names(disk, folder);
}

/* The file lists every scheduler, with the chosen one in brackets. */
static void read_scheduler(struct disk *disk, const char *folder)
{
    char all[HARDWARE_TEXT_BYTES];

    sysfs_text(folder, "queue/scheduler", all, sizeof all);
    char *chosen = strchr(all, '[');
    chosen = chosen ? chosen + 1 : all;
    chosen[strcspn(chosen, "]")] = '\0';
    text_copy(disk->scheduler, sizeof disk->scheduler, chosen);
}

struct paths {
    struct disk *disk;
    int count;
};

static void add_path(void *context, const char *folder)
{
    struct paths *paths = context;
    struct attachment *all = &paths->disk->attachment;
    struct attachment other;

    if (paths->count++ == 0) {
        attachment_describe(all, folder);
        read_scheduler(paths->disk, folder);
        return;
    }
    attachment_describe(&other, folder);
    bool both_known = all->link_bytes_per_s > 0 && other.link_bytes_per_s > 0;
    all->link_bytes_per_s = both_known ? all->link_bytes_per_s + other.link_bytes_per_s : -1;
    if (other.numa_node != all->numa_node)
        all->numa_node = -1;
    if (other.link_possible[0]) {
        text_copy(all->link, sizeof all->link, other.link);
        text_copy(all->link_possible, sizeof all->link_possible, other.link_possible);
    }
}

void disk_describe(struct disk *disk, const char *folder)
{
    *disk =
        (struct disk){.rotational = sysfs_number(folder, "queue/rotational"), .rotation_rpm = -1};
    read_names(disk, folder);
    block_each_path(folder, add_path, &(struct paths){.disk = disk});

    disk->is_virtual = disk->attachment.emulated || model_kind_of(disk->model) != MODEL_PLAIN;
    /* No wire carries its data, so the link that it pretends to have limits nothing. */
    if (disk->is_virtual) {
        disk->attachment.link_bytes_per_s = -1;
        disk->attachment.link_possible[0] = '\0';
    }
}
