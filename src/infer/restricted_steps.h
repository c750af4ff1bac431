/* The steps of a restricted fit, for restricted*.c. */
#ifndef WK_INFER_RESTRICTED_STEPS_H
#define WK_INFER_RESTRICTED_STEPS_H

#include "infer/restricted.h"

/* Ways to move a point onto the equations. */
typedef enum wk_route {
    WK_BY_COVARIANCE, /* to the maximum of the quadratic approximation */
    WK_BY_PIVOTS,     /* changing one parameter for each equation */
    WK_FROM_ORIGIN,   /* by pivots, from a theta of 0 */
    WK_BY_PENALTY,    /* by climbing a penalised likelihood, which keeps within the domain */
    WK_ROUTES,
} wk_route;

/* Sets self->system to the reduced equations at `theta`. `*reduced` is false where they are not finite. */
wilks_status wk_restricted_reduce(wk_restricted *self, const double *theta, bool *reduced, wilks_error *error);

/* Of that system: how many equations from `from` on are independent, and whether the others agree with them. */
size_t wk_restricted_pivots(const wk_restricted *self, size_t from);
bool wk_restricted_consistent(const wk_restricted *self);

/* Puts self->start on the equations by one route. Fails with WILKS_ERR_DOMAIN if it does not get there. */
wilks_status wk_restricted_start(wk_restricted *self, wk_route way, const double *near, wilks_error *error);

/* From self->start into self->trial. Fails with WILKS_ERR_DOMAIN when the likelihood is not finite there. */
wilks_status wk_restricted_climb(wk_restricted *self, wilks_error *error);

#endif
