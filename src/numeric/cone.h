/* Whether a vector is a combination of some rays with no negative weight. */
#ifndef WK_NUMERIC_CONE_H
#define WK_NUMERIC_CONE_H

#include "base/error.h"

enum { WK_CONE_MAX_SIZE = 64 };

typedef struct wk_cone {
    size_t size, count;
    const double *rays; /* `count` unit vectors of `size` */
} wk_cone;

/* For a unit vector, to about 1e-7. */
bool wk_cone_holds(const wk_cone *cone, const double *x);

#endif
