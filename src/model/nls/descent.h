/* Levenberg-Marquardt steps with variable projection. */
#ifndef WK_MODEL_NLS_DESCENT_H
#define WK_MODEL_NLS_DESCENT_H

#include "likelihood/likelihood.h"

#include <math.h>

typedef struct wk_curve_point {
    double *theta;
    wk_evaluation at; /* the value is -INFINITY where the curve or its slope is not finite */
    size_t iterations, rank;
    bool stationary; /* no Gauss-Newton step has anything left to gain */
    bool blurred;    /* but the parameters are too nearly dependent for doubles to be sure of it */
} wk_curve_point;

static inline bool wk_curve_is_minimum(const wk_curve_point *point, size_t rank) {
    return point->stationary && !point->blurred && point->rank >= rank;
}

/* Check the arena for failure. */
wk_curve_point wk_curve_point_new(wk_arena *arena, const wk_likelihood *lik);
void wk_curve_point_copy(wk_curve_point *to, const wk_curve_point *from);

/* Values closer than this to the point's are the same minimum. */
static inline double wk_curve_tie(const wk_curve_point *point) {
    return 1e-7 * fabs(point->at.value) + 100 * point->at.noise;
}

#define WK_DESCENT_BUDGET 4e9 /* no step is begun after this has been spent, unless the cost is 0 */

typedef struct wk_descent {
    const wilks_context *ctx;
    const wk_likelihood *lik;        /* may be swapped for another of the same size */
    const wk_likelihood *linear_lik; /* NULL, or the same with slopes in only the linear parameters */
    const bool *linear;              /* solved exactly at each value of the others; may be NULL */
    size_t held;                     /* a parameter that stays as it is; SIZE_MAX: none */
    size_t max_iterations;
    double to_beat;   /* a descent ends when it gains too slowly to reach this value */
    double tolerance; /* of the gain still expected, as a share of the sum of squares */

    /* Rough nanoseconds, of one evaluation and of all so far. They are counted, not timed, so results repeat. */
    double cost, spent;

    wk_curve_point trial;
    wk_matrix system;
    wk_cholesky factor;
    double *step, *damping;
} wk_descent;

wk_descent wk_descent_new(const wilks_context *ctx, wk_arena *arena, const wk_likelihood *lik, const bool *linear);

/* Evaluates the point, and finds its rank and whether it is stationary. */
wilks_status wk_descent_assess(wk_descent *self, wk_curve_point *point, wilks_error *error);

/* Solves for the linear parameters, in one evaluation. Only the value is then right for the new theta, and roughly. */
wilks_status wk_descent_glimpse(wk_descent *self, wk_curve_point *point, wilks_error *error);

/* Moves the point downhill from its theta, as far as it will go. */
wilks_status wk_descent_run(wk_descent *self, wk_curve_point *point, wilks_error *error);

#endif
