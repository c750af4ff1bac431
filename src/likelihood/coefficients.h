/* The coefficients that users see, as origin + M theta for a sparse M. */
#ifndef WK_LIKELIHOOD_COEFFICIENTS_H
#define WK_LIKELIHOOD_COEFFICIENTS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct wk_coefficients {
    size_t count;
    const char *const *names;
    /* NaN marks an aliased coefficient. NULL: zeros. */
    const double *origin;
    /* Coefficient j has entries starts[j] to starts[j + 1] of the other two. NULL: coefficient j is theta[j]. */
    const size_t *starts, *parameters;
    const double *multipliers;
} wk_coefficients;

double wk_coefficient_value(const wk_coefficients *map, size_t j, const double *theta);

/* Adds `factor` times coefficient j's gradient in theta. */
void wk_coefficient_gradient(const wk_coefficients *map, size_t j, double factor, double *gradient);

#endif
