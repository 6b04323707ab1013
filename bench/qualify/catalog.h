/* Finds a profile: one of those in profiles/, which are compiled in, or a user's file. */
#pragma once

#include "bench/qualify/profile.h"

struct builtin_profile {
    const char *name;
    const char *text;
};

/* Ends with a NULL name. The build writes it from profiles/. */
extern const struct builtin_profile builtin_profiles[];

/* In any letter case. NULL if there is none. */
const struct builtin_profile *catalog_find(const char *name);

/* The built-in name nearest to a mistyped one. */
const char *catalog_nearest(const char *name);

/* Reads the built-in profile of that name, or else the file. A failure leaves nothing to free. */
MUST_CHECK int catalog_load(struct profile *profile, const char *name_or_path, struct error *error);
