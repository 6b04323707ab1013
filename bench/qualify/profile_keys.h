/* What each key of a profile means. profile.c finds the sections and the keys. */
#pragma once

#include "bench/qualify/profile.h"

#define MOST_KEYS (OPTION_COUNT + 2 * MOST_LIMITS + 8)

struct profile_key {
    char name[PROFILE_TEXT_BYTES]; /* in lower case, with - for _ */
    int line;
};

/* The one that is being read. */
struct section {
    int line;            /* 0 before the first one */
    struct check *check; /* NULL in [profile] */
    struct profile_key keys[MOST_KEYS];
    int key_count;
    char why[PROFILE_TEXT_BYTES];
};

/* `value` may be changed. */
MUST_CHECK int section_set_key(struct section *section, struct profile *profile, int line,
                               const char *spelling, char *value, struct error *error);

void make_lower_case(char *text);
