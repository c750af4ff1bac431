/* Wald's sequential probability ratio test: its design, and the test itself fed one observation at a time. */
#ifndef WILKS_SPRT_H
#define WILKS_SPRT_H

#include <wilks/report.h>

typedef struct wilks_sprt_options {
    const char *null, *alt;      /* the two hypotheses, as "prob=0.5"; both are needed */
    double alpha, beta;          /* the error rates asked for; 0: 0.05 and 0.1 */
    size_t max_n;                /* decide by the sign of the log ratio after this many observations; 0: never */
    bool calibrate;              /* move Wald's limits until the true error rates are those asked for */
    const double *lower, *upper; /* limits on the log ratio to use in place of Wald's */
    wilks_texts at;              /* parameter values for the operating characteristic; none: a range of them */
    uint64_t seed;               /* used only if the design has to be simulated */
    bool plots;
} wilks_sprt_options;

/* The limits, true error rates, mean sample numbers and the saving against a fixed sample. */
WILKS_API wilks_status wilks_sprt_design(const wilks_context *ctx, const char *model, const wilks_sprt_options *options,
                                         wilks_report **out, wilks_error *error);

typedef enum wilks_decision { WILKS_DECISION_CONTINUE, WILKS_DECISION_NULL, WILKS_DECISION_ALTERNATIVE } wilks_decision;

typedef struct wilks_sprt_state {
    wilks_decision decision;
    size_t n;            /* observations used */
    size_t dropped;      /* missing ones passed over */
    double log_ratio;    /* log(L1 / L0) so far */
    double lower, upper; /* the limits on it */
} wilks_sprt_state;

typedef struct wilks_sprt wilks_sprt; /* for one thread at a time */

/* The caller frees `*out` with wilks_sprt_free(). Nothing in `options` is kept. */
WILKS_API wilks_status wilks_sprt_new(const wilks_context *ctx, const char *model, const wilks_sprt_options *options,
                                      wilks_sprt **out, wilks_error *error);
WILKS_API void wilks_sprt_free(wilks_sprt *test);

/* Takes the next observation; NaN is missing. Once the test has decided, further ones change nothing. A value that
 * neither hypothesis allows fails with WILKS_ERR_DATA and leaves the test as it was. */
WILKS_API wilks_status wilks_sprt_add(wilks_sprt *test, double x, wilks_error *error);

WILKS_API wilks_sprt_state wilks_sprt_current(const wilks_sprt *test);

/* "continue", "null" or "alternative". */
WILKS_API const char *wilks_decision_name(wilks_decision decision);

/* What the command prints after a run. The caller frees `*out` with wilks_report_free(). */
WILKS_API wilks_status wilks_sprt_report(const wilks_sprt *test, wilks_report **out, wilks_error *error);

#endif
