/* Quicksort, with partitions that do not branch on the values, and heapsort for a range that will not split. */
#include "numeric/sort.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdbool.h>

enum { SHORT = 12, DEEPEST = 64 };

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

/* Partitions about a middling value, and returns the length of the front. `*equal` says that all there are the same. */
static size_t split(double *values, size_t count, bool *equal) {
    const double a = values[count / 4], b = values[count / 2], c = values[count - 1 - count / 4];
    const double low = a < b ? a : b, high = a > b ? a : b, capped = high < c ? high : c;
    const double pivot = low > capped ? low : capped;
    const size_t below = partition(values, count, pivot);
    if (!(*equal = !below)) return below;
    return pivot == INFINITY ? count : partition(values, count, nextafter(pivot, INFINITY));
}

static void quicksort(double *values, size_t count, int depth) {
    for (; count > SHORT && depth; depth--) {
        bool equal;
        const size_t done = split(values, count, &equal);
        if (!equal) quicksort(values, done, depth - 1);
        values += done, count -= done;
    }
    if (count > SHORT)
        gsl_sort(values, 1, count);
    else
        insertion_sort(values, count);
}

double wk_select(double *values, size_t count, size_t rank) {
    for (int depth = DEEPEST; count > 4 && depth; depth--) {
        bool equal;
        const size_t front = split(values, count, &equal);
        if (rank < front && equal) return values[rank];
        if (rank < front)
            count = front;
        else
            values += front, count -= front, rank -= front;
    }
    quicksort(values, count, 0);
    return values[rank];
}

void wk_sort(double *values, size_t count) {
    size_t ordered = 1;
    while (ordered < count && values[ordered - 1] <= values[ordered]) ordered++;
    if (ordered < count) quicksort(values, count, DEEPEST);
}

size_t wk_sort_distinct(double *values, size_t count) {
    wk_sort(values, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || values[i] != values[kept - 1]) values[kept++] = values[i];
    return kept;
}
