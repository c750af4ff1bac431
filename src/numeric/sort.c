/* Quicksort, with partitions that do not branch on the values, and heapsort for a range that will not split. */
#include "numeric/sort.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

enum { SHORT = 12 };

/* Moves to the front the values below `limit`, and returns their number. */
static size_t partition(double *values, size_t count, double limit) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[below], values[below] = value;
        below += value < limit;
    }
    return below;
}

static void insertion_sort(double *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const double value = values[i];
        size_t at = i;
        for (; at && values[at - 1] > value; at--) values[at] = values[at - 1];
        values[at] = value;
    }
}

static void quicksort(double *values, size_t count, int depth) {
    for (; count > SHORT && depth; depth--) {
        double three[] = {values[count / 4], values[count / 2], values[count - count / 4]};
        insertion_sort(three, 3);
        size_t done = partition(values, count, three[1]);
        if (done)
            quicksort(values, done, depth - 1);
        else /* the pivot is the least, so its copies are in place once they are at the front */
            done = three[1] == INFINITY ? count : partition(values, count, nextafter(three[1], INFINITY));
        values += done, count -= done;
    }
    if (count > SHORT)
        gsl_sort(values, 1, count);
    else
        insertion_sort(values, count);
}

void wk_sort(double *values, size_t count) {
    size_t ordered = 1;
    while (ordered < count && values[ordered - 1] <= values[ordered]) ordered++;
    if (ordered < count) quicksort(values, count, 64);
}

size_t wk_sort_distinct(double *values, size_t count) {
    wk_sort(values, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || values[i] != values[kept - 1]) values[kept++] = values[i];
    return kept;
}
