/* One limit of a check, written RULE.COLUMN = BOUND in a profile. */
#pragma once

#include <stdbool.h>

#include "reports/table/columns.h"
#include "src/base/error.h"

/* The longest line that inih reads whole, and its terminator. Any name or value fits in it. */
#define PROFILE_TEXT_BYTES 198

enum rule {
    RULE_MIN,
    RULE_MAX,
    RULE_SUSPECT_ABOVE,
    RULE_SUSPECT_BELOW,
    RULE_COUNT,
};
extern const char *const rule_names[RULE_COUNT];

struct limit {
    enum rule rule;
    const struct column *column;
    double bound;                      /* in the column's unit */
    char why[PROFILE_TEXT_BYTES + 64]; /* where it comes from */
};

/* Reads RULE.COLUMN. The error offers the nearest valid name. */
MUST_CHECK int limit_parse_key(struct limit *limit, const char *key, struct error *error);

/* Reads a bare number in the column's unit, or one with a unit of the same kind ("10ms"). */
MUST_CHECK int limit_parse_bound(struct limit *limit, const char *text, struct error *error);

/* Moves a minimum down or a maximum up by that share, and adds that to where it comes from. */
void limit_widen(struct limit *limit, int64_t tolerance_ppm);

static inline bool limit_is_lower(const struct limit *limit)
{
    return limit->rule == RULE_MIN || limit->rule == RULE_SUSPECT_BELOW;
}

/* Whether it marks what cannot be true, and not what is too slow. */
static inline bool limit_is_suspicion(const struct limit *limit)
{
    return limit->rule == RULE_SUSPECT_ABOVE || limit->rule == RULE_SUSPECT_BELOW;
}

static inline bool limit_is_broken(const struct limit *limit, double value)
{
    return limit_is_lower(limit) ? value < limit->bound : value > limit->bound;
}

/* Whether its column is an extreme, which a median of runs would hide. */
bool limit_takes_worst_run(const struct limit *limit);

/* A value for people, with more digits if rounding would put it on the wrong side of the bound. */
struct short_text limit_value_text(const struct limit *limit, double value);
