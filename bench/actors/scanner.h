/* A job of a scan: it reads its part of the region and looks at each page, or writes a share. */
#pragma once

#include "bench/actors/cast.h"

/* Adds the --jobs as the trial's leads. `order` must outlive the round. */
void scanners_cast(struct trial *trial, const enum scan_order *order);
