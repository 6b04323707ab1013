/* What the `check` column holds in rows that belong to no check of the profile. */
#pragma once

#include <stdbool.h>
#include <strings.h>

#define TITLE_PROBE "class probe"
#define TITLE_CLASS "normal for its class"
#define TITLE_WAL "fit for WAL"
#define TITLE_STEADY "steady state"
#define TITLE_SUSTAINED "sustained write"
#define TITLE_SURFACE "surface"
#define TITLE_PRECONDITION "precondition"
#define TITLE_SCATTERED "scattered write"
#define TITLE_HEALTH_BEFORE "health before"
#define TITLE_HEALTH_AFTER "health after"
#define TITLE_PEERS "like its peers"
#define TITLE_OVERALL "overall"
#define TITLE_ADVICE "advice"
#define TITLE_ASSUMPTIONS "advice assumes"

static inline bool title_is_reserved(const char *name)
{
    static const char *const titles[] = {TITLE_PROBE,  TITLE_CLASS,       TITLE_WAL,
                                         TITLE_STEADY, TITLE_PEERS,       TITLE_OVERALL,
                                         TITLE_ADVICE, TITLE_ASSUMPTIONS, NULL};

    for (const char *const *title = titles; *title; title++)
        if (strcasecmp(name, *title) == 0)
            return true;
    return false;
}
