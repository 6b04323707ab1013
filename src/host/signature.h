/* Whether a block device holds anything that libblkid recognises. */
#pragma once

#include <stddef.h>

enum signature {
    SIGNATURE_NONE,
    SIGNATURE_FOUND,
    SIGNATURE_UNREADABLE, /* never to be taken for none */
};

/*
 * Words what it finds, such as "an ext4 filesystem". Give it a buffered descriptor of its own:
 * probing turns read-ahead off and moves the offset.
 */
enum signature signature_probe(int fd, char *buffer, size_t size);
