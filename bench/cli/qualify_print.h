/* What `qualify` says to people. Every text is made safe for a terminal on the way. */
#pragma once

#include "bench/qualify/drive.h"
#include "src/base/text_buffer.h"

#define ADVICE_SIGNATURE "# iobench advice"

/* For --dry-run: the experiments that would run. */
void qualify_print_agenda(struct text_buffer *out, const struct drive *drive);

/* The checks of a drive that has run, its two verdicts, and its advice. */
void qualify_print_drive(struct text_buffer *out, const struct drive *drive);

/* The advice alone, in the syntax of postgresql.conf. It starts with ADVICE_SIGNATURE. */
void qualify_print_advice(struct text_buffer *out, const struct drive *drive);

/* The closing line for each drive, after what they reached together under --parallel. */
void qualify_print_summary(struct text_buffer *out, const struct drive *drives, int count);
