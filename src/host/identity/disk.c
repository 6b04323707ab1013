#include "src/host/identity/disk.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/text.h"
#include "src/host/identity/block.h"

/* SCSI "vital product data" pages, which the kernel keeps as binary files. */
#define VPD_HEADER_BYTES 4
#define VPD_ATA_IDENTIFY_OFFSET 60 /* in page 0x89 */
#define ATA_FIRMWARE_WORD 23
#define ATA_FIRMWARE_WORDS 4
#define ATA_MODEL_WORD 27
#define ATA_MODEL_WORDS 20
#define LOWEST_RPM 0x401 /* smaller values in page 0xb1 mean "unknown" or "does not rotate" */

/* SATA and SAS send ten bits for each byte. */
#define BYTES_PER_GIGABIT_ON_WIRE 1e8

/* The nearest folder above `start` that holds `name`, or an empty path. */
static struct path ancestor_with(const char *start, const char *name)
{
    struct path folder = path_format("%s", start);

    while (path_go_up(&folder) && strcmp(path_last_name(folder.text), "devices") != 0) {
        if (sysfs_has(folder.text, name))
            return folder;
    }
    return (struct path){""};
}

static bool is_on_bus(const char *start, const char *bus)
{
    for (struct path folder = ancestor_with(start, "subsystem"); folder.text[0];
         folder = ancestor_with(folder.text, "subsystem")) {
        if (strcmp(path_last_name(path_resolve("%s/subsystem", folder.text).text), bus) == 0)
            return true;
    }
    return false;
}

static double decimal_in(const char *folder, const char *name)
{
    char text[32];

    return sysfs_text(folder, name, text, sizeof text) ? strtod(text, NULL) : 0;
}

static bool is_ata(const char *folder)
{
    char vendor[32];

    return sysfs_text(folder, "device/vendor", vendor, sizeof vendor) && strcmp(vendor, "ATA") == 0;
}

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

    if (sysfs_bytes(folder, "device/vpd_pg80", page, sizeof page - 1) > VPD_HEADER_BYTES)
        text_copy(disk->serial, sizeof disk->serial, text_trim(page + VPD_HEADER_BYTES));

    /* SCSI cuts an ATA drive's model to 16 letters and its firmware to 4. */
    if (sysfs_bytes(folder, "device/vpd_pg89", page, sizeof page) == sizeof page) {
        const char *identify = page + VPD_ATA_IDENTIFY_OFFSET;
        copy_ata_string(disk->model, identify, ATA_MODEL_WORD, ATA_MODEL_WORDS);
        copy_ata_string(disk->firmware, identify, ATA_FIRMWARE_WORD, ATA_FIRMWARE_WORDS);
    } else if (!is_ata(folder) && sysfs_text(folder, "device/vendor", page, sizeof page)) {
        text_append(page, sizeof page, " %s", disk->model);
        text_copy(disk->model, sizeof disk->model, text_trim(page));
    }

    unsigned char traits[VPD_HEADER_BYTES + 2];
    if (sysfs_bytes(folder, "device/vpd_pgb1", traits, sizeof traits) == sizeof traits) {
        int rpm = traits[VPD_HEADER_BYTES] << 8 | traits[VPD_HEADER_BYTES + 1];
        if (rpm >= LOWEST_RPM && rpm != UINT16_MAX)
            disk->rotation_rpm = rpm;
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
    if (is_on_bus(folder, "scsi"))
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

static const char *find_transport(const char *folder)
{
    /* SCSI comes last, because most of the others carry it. */
    static const struct {
        const char *bus, *class, *transport;
    } kinds[] = {
        {.bus = "usb", .transport = "usb"},
        {.bus = "nvme", .transport = "nvme"},
        {.bus = "nvme-subsystem", .transport = "nvme"},
        {.bus = "virtio", .transport = "virtio"},
        {.bus = "xen", .transport = "xen"},
        {.bus = "vmbus", .transport = "hyperv"},
        {.bus = "mmc", .transport = "mmc"},
        {.bus = "nd", .transport = "pmem"},
        {.bus = "rbd", .transport = "rbd"},
        {.class = "ata_port", .transport = "sata"},
        {.class = "sas_device", .transport = "sas"},
        {.class = "fc_host", .transport = "fc"},
        {.class = "iscsi_session", .transport = "iscsi"},
        {.bus = "scsi", .transport = "scsi"},
    };
    /* Devices without hardware are on no bus, and only their driver's prefix tells them apart. */
    static const char *const prefixes[][2] = {
        {"loop", "loop"}, {"nbd", "nbd"}, {"ram", "ram"}, {"zram", "ram"}, {"nullb", "ram"}};

    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        if (kinds[index].bus ? is_on_bus(folder, kinds[index].bus)
                             : ancestor_with(folder, kinds[index].class).text[0] != '\0')
            return kinds[index].transport;
    }
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        if (strncmp(path_last_name(folder), prefixes[index][0], strlen(prefixes[index][0])) == 0)
            return prefixes[index][1];
    }
    return "";
}

static void read_nvme_link(struct disk *disk, const char *folder)
{
    char fabric[32];

    if (sysfs_text(folder, "../transport", fabric, sizeof fabric) && strcmp(fabric, "pcie") != 0) {
        text_format(disk->transport, sizeof disk->transport, "nvme-%s", fabric);
        return;
    }
    struct path card = ancestor_with(folder, "class");
    double gigatransfers = decimal_in(card.text, "current_link_speed");
    int64_t lanes = sysfs_number(card.text, "current_link_width");
    if (gigatransfers <= 0 || lanes <= 0)
        return;

    double payload_share = gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130;
    text_format(disk->link, sizeof disk->link, "PCIe %.1f GT/s x%d", gigatransfers, (int)lanes);
    disk->link_bytes_per_s = (int64_t)(gigatransfers * 1e9 * payload_share / 8) * lanes;
}

static void read_serial_link(struct disk *disk, const char *folder)
{
    struct path ata = sysfs_first(ancestor_with(folder, "ata_port").text, "link*/ata_link/*");
    struct path phy = sysfs_first(ancestor_with(folder, "sas_port").text, "phy-*/sas_phy/*");
    double gigabits = ata.text[0] ? decimal_in(ata.text, "sata_spd")
                                  : decimal_in(phy.text, "negotiated_linkrate");
    bool sata = ata.text[0] || is_ata(folder);

    if (sata)
        text_copy(disk->transport, sizeof disk->transport, "sata");
    if (gigabits <= 0)
        return;
    text_format(disk->link, sizeof disk->link, "%s %.1f Gbps", sata ? "SATA" : "SAS", gigabits);
    /* 22.5 Gbps SAS has a leaner code, and carries twice as much as 12 Gbps. */
    disk->link_bytes_per_s = (int64_t)((gigabits > 12 ? 24 : gigabits) * BYTES_PER_GIGABIT_ON_WIRE);
}

static void read_usb_link(struct disk *disk, const char *folder)
{
    double megabits = decimal_in(ancestor_with(folder, "speed").text, "speed");

    if (megabits <= 0)
        return;
    text_format(disk->link, sizeof disk->link, "USB %g Mbps", megabits);
    disk->link_bytes_per_s = (int64_t)(megabits * 1e6 / 8);
}

/* Describes one way to the disk, as if it were the only one. */
static void read_attachment(struct disk *disk, const char *folder)
{
    const char *transport = find_transport(folder);

    text_copy(disk->transport, sizeof disk->transport, transport);
    disk->link_bytes_per_s = -1;
    if (strcmp(transport, "nvme") == 0)
        read_nvme_link(disk, folder);
    else if (strcmp(transport, "sata") == 0 || strcmp(transport, "sas") == 0)
        read_serial_link(disk, folder);
    else if (strcmp(transport, "usb") == 0)
        read_usb_link(disk, folder);
    disk->numa_node = sysfs_number(ancestor_with(folder, "numa_node").text, "numa_node");
    read_scheduler(disk, folder);
}

struct paths {
    struct disk *disk;
    int count;
};

static void add_path(void *context, const char *folder)
{
    struct paths *paths = context;
    struct disk *disk = paths->disk;

    if (paths->count++ == 0) {
        read_attachment(disk, folder);
        return;
    }
    struct disk other = {0};
    read_attachment(&other, folder);
    bool both_known = disk->link_bytes_per_s > 0 && other.link_bytes_per_s > 0;
    disk->link_bytes_per_s = both_known ? disk->link_bytes_per_s + other.link_bytes_per_s : -1;
    if (other.numa_node != disk->numa_node)
        disk->numa_node = -1;
}

void disk_describe(struct disk *disk, const char *folder)
{
    *disk =
        (struct disk){.rotational = sysfs_number(folder, "queue/rotational"), .rotation_rpm = -1};
    read_names(disk, folder);
    block_each_path(folder, add_path, &(struct paths){.disk = disk});
}
