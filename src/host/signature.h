/* Whether a block device or an image holds anything that libblkid recognises. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIGNATURE_TEXT_BYTES 160

enum signature {
    SIGNATURE_NONE,
    SIGNATURE_CONTENT,    /* a filesystem or swap */
    SIGNATURE_MEMBER,     /* the label of what other devices are made from: RAID, LVM, LUKS */
    SIGNATURE_TABLE,      /* of partitions */
    SIGNATURE_UNREADABLE, /* never to be taken for none */
};

/*
 * Finds what lays claim to a range, and words it, such as "an ext4 filesystem". A range that lies
 * within one partition belongs to what that partition holds. 0 to INT64_MAX asks about the whole.
 * With `fresh` it first evicts a device's cache where signatures lie.
 * Give it a buffered descriptor of its own: probing turns read-ahead off and moves the offset.
 */
enum signature signature_covering(int fd, bool fresh, int64_t start_bytes, int64_t end_bytes,
                                  char found[SIGNATURE_TEXT_BYTES]);
