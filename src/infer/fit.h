/* A fitted model: what a model hands to inference.
 *
 * A model makes a fit with wk_fit_new(), maximises into `optimum`, fills the fields marked "model", and calls
 * wk_fit_conclude(). It may then overwrite estimates and errors for which it knows better. */
#ifndef WK_INFER_FIT_H
#define WK_INFER_FIT_H

#include "base/report.h"
#include "frame/frame.h"
#include "likelihood/coefficients.h"
#include "solve/newton.h"

/* What inference asks of a kind of model, beyond its likelihood. */
typedef struct wk_model_methods {
    const char *name; /* its command */
    /* The title and what was fitted, before the coefficients; and its own figures and notes, after them. */
    void (*introduce)(const wilks_fit *fit, wilks_report *report);
    wilks_status (*summarize)(const wilks_context *ctx, const wilks_fit *fit, wilks_report *report, wilks_error *error);
    void (*free)(void *model); /* what the fit's arena does not hold; may be NULL */
} wk_model_methods;

struct wilks_fit {
    wk_arena arena;
    const wk_model_methods *methods;
    void *model;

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

    /* wk_fit_conclude() */
    wk_cholesky information;
    double *estimates, *std_errors;
};

/* NULL when out of memory. Once `model` is set, wilks_fit_free() releases it. */
wilks_fit *wk_fit_new(const wk_model_methods *methods);

/* Factors the information and computes estimates and errors. There are no errors when the fit did not converge or
 * lies on a wall, nor for a coefficient that is aliased, diverging, irregular, on a bound or not identified. */
wilks_status wk_fit_conclude(const wilks_context *ctx, wilks_fit *fit, wilks_error *error);

const char *wk_outcome_name(wilks_outcome outcome);

#endif
