/* What `power-cut check` found, and what that does and does not prove. */
#pragma once

#include "bench/power_cut/cut_check.h"
#include "src/base/text_buffer.h"

void power_cut_print(struct text_buffer *out, const char *path, const struct witness *witness,
                     const struct cut_findings *findings);
