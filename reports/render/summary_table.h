/* The table of cases: the settings that vary, and the figures that matter for each pattern. */
#pragma once

#include "reports/analysis/summary.h"
#include "reports/render/grid.h"

/* Patterns with the same figures share a section. */
struct table_section {
    const char *title;
    struct case_selection selection;
    struct grid grid;
    const char *footnote; /* the settings that there was no room for, or empty */
};

/*
 * Builds the next section, in the order of the cases. Start `next` at 0. Returns
 * false when none is left.
 */
bool summary_next_section(struct summary *summary, int *next, struct table_section *section);

/* Every section, for a terminal. Memory that runs out shows in summary_check and buffer_check. */
void summary_write_table(struct text_buffer *out, struct summary *summary, int width);

/* Adds the codes of those WARNING_BITs to a note, with a comma before each if need be. */
void note_add_warnings(char *note, size_t size, unsigned warnings);
