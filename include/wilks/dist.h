/* Distributions: built in, written out, or those of functions of random variables. */
#ifndef WILKS_DIST_H
#define WILKS_DIST_H

#include <wilks/report.h>

/* One thread at a time may use it; a call may itself use several. */
typedef struct wilks_dist wilks_dist;

typedef struct wilks_dist_options {
    const char *at;  /* values for the names in the text: "a = 1, b = 2" */
    wilks_texts let; /* "X ~ uniform(0, 1)": the text is then a function of these variables, such as "X + Y" */

    /* In place of the variable itself, a statistic of independent copies. */
    size_t sum, average; /* of this many */
    size_t order, of;    /* the order-th smallest of this many */

    size_t draws; /* simulate with this many. 0: only where there is no better way, and then a million */
    uint64_t seed;

    /* For mvnormal and multinomial, applied in this order. Coordinates count from 1. */
    const char *given;  /* "2 = 0.5, 3 = 1": condition on these, which leaves the rest */
    const char *margin; /* "1, 3": keep these */
    const char *map;    /* mvnormal only: the matrix A of A X + b, as "1, 1; 1, -1" */
    const char *shift;  /* and b */
} wilks_dist_options;

/* `text` is "gamma(2.5, rate = 2)", any model string, a function of the `let` variables,
 * "mvnormal(mean = c(1, -1), cov = rbind(c(4, 1), c(1, 2)))" or "multinomial(10, c(0.2, 0.3, 0.5))".
 * An argument that is left out takes R's default. */
WILKS_API wilks_status wilks_dist_new(const wilks_context *ctx, const char *text, const wilks_dist_options *options,
                                      wilks_dist **out, wilks_error *error);
WILKS_API void wilks_dist_free(wilks_dist *dist);

WILKS_API size_t wilks_dist_dimension(const wilks_dist *dist); /* the numbers in one point: 1 unless multivariate */

/* Applies a function to `count` points, stored one after another, and writes `count` values. NaN gives NaN.
 *
 *   pdf logpdf (or pmf logpmf)   cdf sf logcdf logsf   hazard
 *   quantile isf                 of a probability; invlogcdf and invlogsf take its logarithm
 *   mgf logmgf cf_real cf_imag   moment central_moment, of an order
 *
 * Fails with WILKS_ERR_DOMAIN rather than give a value that it could not compute accurately. */
WILKS_API wilks_status wilks_dist_evaluate(const wilks_context *ctx, wilks_dist *dist, const char *function,
                                           size_t count, const double *x, double *out, wilks_error *error);

/* "exact", "numeric" or "simulated": how that function is computed. */
WILKS_API const char *wilks_dist_method(const wilks_dist *dist, const char *function);

/* Writes `count` points. A seed gives the same ones on any number of threads. */
WILKS_API wilks_status wilks_dist_sample(const wilks_context *ctx, wilks_dist *dist, uint64_t seed, size_t count,
                                         double *out, wilks_error *error);

/* What `wilks dist` prints. `points` are expressions, such as "1/3", or "2, 0" in two dimensions. Besides the functions
 * above there are cf, moments and sample, whose one point is the count; and for mvnormal, whiten, and quadratic, whose
 * points are matrices. The caller frees `*out`. */
WILKS_API wilks_status wilks_dist_report(const wilks_context *ctx, wilks_dist *dist, const char *function,
                                         wilks_texts points, bool plots, wilks_report **out, wilks_error *error);

/* The built-in distributions, with their arguments and defaults. */
WILKS_API wilks_status wilks_dist_catalog(wilks_report **out, wilks_error *error);

#endif
