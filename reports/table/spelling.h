/* Values as spreadsheets and people spell them, turned back into cells. */
#pragma once

#include <stdbool.h>

#include "src/base/units.h"

/* What the values of one file show about how it is spelled. Start with {0}. */
struct conventions {
    bool decimal_point, decimal_comma; /* some number can only be read that way */
    bool day_first, month_first;       /* some date with slashes can only be read that way */
};

enum number_reading {
    READING_GOOD,
    READING_INVALID,
    READING_AMBIGUOUS,
};

void conventions_learn_number(struct conventions *conventions, const char *text, bool whole);
void conventions_learn_time(struct conventions *conventions, const char *text);

/* Whether a number's one mark could separate thousands as well as decimals, as in 1.234. */
bool number_reads_two_ways(const char *text);

/*
 * Reads a number of 0 or more, with either decimal mark, thousands separators and an exponent.
 * `usual_mark` is the decimal mark to expect where the file shows none, or 0.
 */
enum number_reading spelling_read_number(const char *text, const struct conventions *conventions,
                                         char usual_mark, struct short_text *cell);

/* Reads a date and time as ISO 8601 in UTC. One without a zone is in UTC already. */
enum number_reading spelling_read_time(const char *text, const struct conventions *conventions,
                                       struct short_text *cell);

/* 1 for on, yes or TRUE in the usual languages, 0 for their opposites, and otherwise -1. */
int spelling_read_truth(const char *text);

/*
 * Whether a spreadsheet would run the text as a formula, or take it for a number and lose digits.
 * Such text is written after an apostrophe. So is such text with apostrophes before it, so that the
 * reader can always take off exactly one.
 */
bool text_needs_apostrophe(const char *text);
