/* One request for inference on a fit, and the parts that answer it. */
#ifndef WK_INFER_INQUIRY_H
#define WK_INFER_INQUIRY_H

#include "infer/covariance.h"
#include "infer/quantity.h"

typedef enum wk_ci { WK_CI_WALD, WK_CI_PROFILE, WK_CI_BOOTSTRAP } wk_ci;

typedef struct wk_inquiry {
    const wilks_context *ctx;
    const wilks_fit *fit;
    wilks_inference_options options; /* with the level filled in */
    wk_ci ci;
    int side; /* of the alternative: +1 for greater, -1 for less, else 0 */
    bool parametric, percentile;
    wk_covariance covariance;
    wk_arena arena;
    wilks_report *report; /* may be NULL, when only numbers are wanted */
} wk_inquiry;

/* Checks the options. The caller frees the arena, even on failure. */
wilks_status wk_inquiry_start(const wilks_context *ctx, const wilks_fit *fit, const wilks_inference_options *options,
                              wilks_report *report, wk_inquiry *out, wilks_error *error);

/* A coefficient or a derived quantity. What does not apply is NaN. */
typedef struct wk_estimate {
    const char *name;
    const wk_quantity *quantity; /* NULL for a coefficient, until it is needed */
    size_t coefficient;          /* SIZE_MAX for a derived quantity */
    double value, std_error, low, high;
    wk_ci ci;
    double lr; /* of its being 0, where the Wald test is absent or misleading */
    double bootstrap_error;
} wk_estimate;

typedef struct wk_estimates {
    wk_estimate *items; /* the coefficients, if they were asked for, and then the derived quantities */
    size_t coefficients, count;
} wk_estimates;

/* estimates.c */
wilks_status wk_estimate_all(wk_inquiry *inquiry, bool coefficients, wk_estimates *out, wilks_error *error);

/* bootstrap.c: fills in those whose `ci` is WK_CI_BOOTSTRAP, each of which has its quantity. */
wilks_status wk_bootstrap(wk_inquiry *inquiry, const wk_estimates *estimates, wilks_error *error);

/* Each adds its tables and notes to the report. */
wilks_status wk_report_tests(wk_inquiry *inquiry, wilks_error *error);       /* hypothesis.c */
wilks_status wk_report_anova(wk_inquiry *inquiry, wilks_error *error);       /* anova.c */
wilks_status wk_report_diagnostics(wk_inquiry *inquiry, wilks_error *error); /* diagnose.c */

#endif
