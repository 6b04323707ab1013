#include "bench/power_cut/cut_target.h"

#include <fcntl.h>
#include <string.h>
#include <xxhash.h>

#include "src/host/identity/hardware.h"

struct path cut_file_in(const char *folder)
{
    return path_format("%s%siobench-power-cut.data", folder, path_last_name(folder)[0] ? "/" : "");
}

struct witness_subject cut_subject_of(const struct target *target)
{
    struct hardware hardware;
    const char *serial = hardware.device.serial;

    hardware_identify(&hardware, target->fd);
    return (struct witness_subject){
        .device_bytes = target->kind == TARGET_DEVICE ? target->size_bytes : 0,
        .serial_sum = serial[0] ? (uint32_t)XXH3_64bits(serial, strlen(serial)) | 1 : 0,
    };
}

int cut_direct_flag(const struct target *target, int64_t page_bytes)
{
    int64_t alignment_bytes = direct_io_alignment_bytes(target->fd);

    return alignment_bytes > 0 && page_bytes % alignment_bytes == 0 ? O_DIRECT : 0;
}
