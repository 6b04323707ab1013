/* From the verdicts of single checks to the answers about a whole drive. */
#pragma once

#include "bench/qualify/drive.h"

extern const char *const question_titles[QUESTION_COUNT];
extern const char *const aspect_titles[ASPECT_COUNT];

/* Gives a reason to each check that has no verdict, then fills in answers and findings.
 */
void conclude_drive(struct drive *drive);

/* Fills in drive->overall, once the drive is closed and has been compared with its peers. */
void conclude_overall(struct drive *drive);
