/* The commands that would measure the same cases again, made from their cells. */
#pragma once

#include "reports/analysis/summary.h"
#include "src/base/text_buffer.h"

/*
 * Adds shell commands, each once. None ever holds --destroy-data: where a run needed it, a comment
 * says so.
 */
void repeat_commands_write(struct text_buffer *out, struct summary *summary);
