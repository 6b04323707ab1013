/* Figures as people read them. */
#pragma once

#include "src/base/units.h"

/* Three significant digits, or all those before the point. Both are empty for NAN. */
struct short_text figure_text(double value);
struct short_text latency_text(double microseconds);
