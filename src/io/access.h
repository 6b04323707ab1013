/* How a case goes at its data files. */
#pragma once

#include <stdbool.h>

enum readahead {
    READAHEAD_NORMAL,
    READAHEAD_OFF,
    READAHEAD_SEQUENTIAL,
};

struct access {
    bool direct;
    enum readahead readahead; /* of buffered reads */
};
