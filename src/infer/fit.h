/* A fitted model: what a model hands to inference.
 *
 * A model makes a fit with wk_fit_new(), calls wk_fit_remember(), maximises into `optimum`, fills the fields marked
 * "model", and calls wk_fit_conclude(). It may then overwrite estimates and errors for which it knows better. */
#ifndef WK_INFER_FIT_H
#define WK_INFER_FIT_H

#include "infer/model.h"
#include "likelihood/coefficients.h"
#include "solve/newton.h"

#include <wilks/infer.h>

struct wilks_fit {
    wk_arena arena;
    const wk_model_methods *methods;
    void *model;
    atomic_size_t sharers; /* beyond its first owner */

    /* wk_fit_remember() */
    const char *text;
    wilks_fit_options options;

    /* model */
    const wk_frame *frame;
    const wk_likelihood *likelihood;
    wk_coefficients coefficients;
    wk_optimum optimum;     /* its outcome is the verdict, and its information gives the standard errors */
    double loglik;          /* with every constant; NaN for a quasi-likelihood */
    double parameter_count; /* for AIC and BIC */
    double dispersion;      /* multiplies the covariance; starts as 1 */
    double df_residual;     /* for t and F references, when the likelihood has WK_DISPERSION */
    /* Per coefficient, or NULL. A diverging one has its limit here: an infinity, a value at which the density
     * degenerates, or NaN when the data do not even settle its sign. */
    const bool *diverging;
    const double *limits;
    const bool *irregular; /* per coefficient, or NULL: theory gives it no standard error */

    const wk_model_term *terms; /* a formula's, in order; else NULL */
    size_t term_count;
    /* Whatever gives theta its meaning and came from the data, beyond the frame's levels and constants: centres,
     * scales, aliases. It is saved with the fit; see wk_rebuild.predicting. */
    const double *state;
    size_t state_count;
    /* Names the family and link, as "binomial, logit". Two regressions can be nested only if theirs are the same. */
    const char *family;
    bool not_maximum; /* the estimate is not the likelihood's maximum, so no likelihood ratio applies */

    /* wk_fit_conclude() */
    wk_cholesky information;
    double *estimates, *std_errors;
    const double *flats; /* directions in which the information is zero, each of the size of theta */
    size_t flat_count;
    const bool *held; /* parameters that the covariance takes as known; NULL: none */
    bool has_errors;

    /* Of a constrained fit: the free one, whose model it shares, and the whitened, orthonormal normals. */
    wilks_fit *parent;
    const struct wk_constraint *constraint;
    const double *normals;
    size_t normal_count;

    const struct wk_stored *stored; /* of a loaded fit, which has no model or frame, and cannot be evaluated */
};

/* NULL when out of memory. Once `model` is set, wilks_fit_free() releases it. */
wilks_fit *wk_fit_new(const wk_model_methods *methods);
wilks_fit *wk_fit_retain(const wilks_fit *fit);

/* Copies the formula or model, and the options, which may be NULL. Check the fit's arena for failure. */
void wk_fit_remember(wilks_fit *fit, const char *text, const wilks_fit_options *options);

/* Factors the information and computes estimates and errors. There are no errors when the fit did not converge or
 * lies on a wall, nor for a coefficient that is aliased, diverging, irregular, on a bound or not identified. */
wilks_status wk_fit_conclude(const wilks_context *ctx, wilks_fit *fit, wilks_error *error);

/* Whether a function with this gradient in theta is the same all along the flats. */
bool wk_fit_estimable(const wilks_fit *fit, const double *gradient);

/* In place, with V the covariance of theta at dispersion 1. Whitening leaves x with x'y equal to the x'Vy of before. */
void wk_fit_whiten(const wilks_fit *fit, double *gradient);
void wk_fit_solve(const wilks_fit *fit, double *gradient); /* to Vx */

static inline bool wk_fit_has(const wilks_fit *fit, unsigned flags) { return fit->likelihood->flags & flags; }
static inline bool wk_fit_diverges(const wilks_fit *fit, size_t j) { return fit->diverging && fit->diverging[j]; }

const char *wk_outcome_name(wilks_outcome outcome);

#endif
