/*
 * Temporary folders, empty or holding one of the trees in tests/fixtures/sysfs. A tree's lines are:
 *
 *   [/path]            the folder that the next lines are in; links on the way are followed
 *   name = text        adds a line to that file; \xNN is any byte
 *   name @N = text     puts the text at byte N of the file
 *   name -> path       a link; an absolute path starts at the tree's top
 *   bus NAME           the folder is a device of that subsystem
 *   block MAJOR:MINOR  the folder is a block device; `block hidden` has no number
 */
#pragma once

#include "src/host/identity/sysfs.h"

struct path temporary_folder(void);
struct path saved_tree_expand(const char *name);
void temporary_folder_remove(const char *folder);
