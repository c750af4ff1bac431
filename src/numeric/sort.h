/* Sorting numbers, several times as fast as qsort(). None may be NaN. */
#ifndef WK_NUMERIC_SORT_H
#define WK_NUMERIC_SORT_H

#include <stddef.h>

/* Into increasing order. Values that are in it already cost one look. */
void wk_sort(double *values, size_t count);

/* The value that sorting would put at `rank`, which it puts there, with none larger before it and none smaller after.
 */
double wk_select(double *values, size_t count, size_t rank);

/* Also drops repeats, and returns how many values are left. */
size_t wk_sort_distinct(double *values, size_t count);

#endif
