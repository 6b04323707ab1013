/* Page content for --fill rows: it compresses two to three times, as ordinary tables do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void rows_fill(char *body, size_t bytes, int64_t page_number, uint64_t *random_state);
