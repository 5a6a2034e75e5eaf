/* Sorts whose order a window below has made already. */
#pragma once

#include "pg/region/step.h"

/*
 * What takes the place of a sort whose input is arranged: itself, if it is needed. As in
 * PostgreSQL, a limit then spares the window's later rows, and their errors.
 */
HoloStep *holo_skip_needless_sort(HoloStep *sort);
