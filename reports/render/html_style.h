/* The page's style sheet, for a screen, a phone and paper. */
#pragma once

extern const char html_style[];
