/* The patterns by number, for tables and charts. */
#pragma once

enum pattern_id {
    PATTERN_FORWARD,
    PATTERN_BACKWARD,
    PATTERN_RANDOM,
    PATTERN_RING,
    PATTERN_WAL,
    PATTERN_COMMIT,
    PATTERN_LOAD,
    PATTERN_VACUUM,
    PATTERN_COUNT,
};

/* Sets of patterns. */
#define PATTERN_BIT(pattern) (1U << (pattern))
#define SCAN_PATTERNS                                                                              \
    (PATTERN_BIT(PATTERN_FORWARD) | PATTERN_BIT(PATTERN_BACKWARD) | PATTERN_BIT(PATTERN_RANDOM))
#define POOL_PATTERNS                                                                              \
    (PATTERN_BIT(PATTERN_RING) | PATTERN_BIT(PATTERN_LOAD) | PATTERN_BIT(PATTERN_VACUUM))
#define HEAP_PATTERNS (SCAN_PATTERNS | POOL_PATTERNS)
#define WRITING_PATTERNS (POOL_PATTERNS | PATTERN_BIT(PATTERN_WAL) | PATTERN_BIT(PATTERN_COMMIT))
#define ALL_PATTERNS (SCAN_PATTERNS | WRITING_PATTERNS)
