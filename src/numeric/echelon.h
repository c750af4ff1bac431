/* Linear equations in reduced row echelon form: each independent one is solved for an unknown of its own. */
#ifndef WK_NUMERIC_ECHELON_H
#define WK_NUMERIC_ECHELON_H

#include "base/arena.h"

/* A row is `size` coefficients, the right-hand side, and the `count` multiples of the original rows that made it. */
typedef struct wk_echelon {
    size_t count, size;
    double *rows;
    size_t *pivots; /* SIZE_MAX for a row that depends on earlier ones */
} wk_echelon;

wk_echelon wk_echelon_new(wk_arena *arena, size_t count, size_t size);

static inline double *wk_echelon_row(const wk_echelon *system, size_t k) {
    return system->rows + k * (system->size + 1 + system->count);
}

/* Each row takes the pivot that is largest when multiplied by `preference`; when that is NULL, the one that it had.
 * An entry is taken as zero only when it cancels, so the units of the unknowns do not matter. Returns false when
 * something is not finite or a kept pivot has vanished. */
bool wk_echelon_reduce(wk_echelon *system, const double *preference);

/* The multiples of the original rows whose sum agrees with `x` at the pivots. */
void wk_echelon_express(const wk_echelon *system, const double *x, double *out);

#endif
