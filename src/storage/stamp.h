/*
 * What `surface` writes. Every 512 bytes name their own offset and the run's key, and go on with
 * random bytes that follow from both, so they can be checked with no record of them.
 */
#pragma once

#include <stdint.h>

#define STAMP_BYTES 512
#define NOT_A_STAMP (-1)

/* Offset and length are multiples of STAMP_BYTES. */
void stamps_make(uint64_t key, char *data, int64_t bytes, int64_t offset_bytes);

/* The offset for which this stamp was made, if it is whole and has that key. Else NOT_A_STAMP. */
int64_t stamp_origin(uint64_t key, const char *data);
