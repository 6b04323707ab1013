/* How a disk is attached: its transport, and the link that carries it. */
#pragma once

#include "src/host/identity/hardware.h"

/* Unknown text is empty and an unknown number is -1. */
struct attachment {
    char transport[HARDWARE_TEXT_BYTES];
    char link[HARDWARE_TEXT_BYTES];
    char link_possible[HARDWARE_TEXT_BYTES]; /* empty unless both ends can do more */
    int64_t link_bytes_per_s;
    int64_t numa_node;
    bool emulated; /* its controller is a hypervisor's */
};

/* Describes one way to a disk, as if it were the only one. `folder` is resolved, in sysfs. */
void attachment_describe(struct attachment *attachment, const char *folder);

bool attachment_is_on_bus(const char *folder, const char *bus);

/* Whether a SCSI disk is an ATA drive behind a translator. */
bool attachment_is_ata(const char *folder);

/* The kernel's copy of such a drive's IDENTIFY data, as far as we use it. */
#define ATA_IDENTIFY_BYTES 196
bool attachment_ata_identify(const char *folder, char identify[ATA_IDENTIFY_BYTES]);
