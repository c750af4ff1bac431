/* The table of univariate distributions, which serves fitting, `dist`, simulation and help.
 *
 * Each parametrisation is a row of its own: gamma(shape, rate) and gamma(shape, scale), or chisq(df) and
 * chisq(df, ncp). Rows that share a name are adjacent, the usual one first. `a` holds the arguments in the row's order.
 */
#ifndef WK_DIST_DIST_H
#define WK_DIST_DIST_H

#include "base/error.h"
#include "dist/standard.h"
#include "numeric/random.h"
#include "numeric/special.h"

enum { WK_DIST_MAX_ARGUMENTS = 4 };

typedef struct wk_dist_argument {
    const char *name;
    double lower, upper;
    bool lower_closed, upper_closed, integer;
    double standard; /* R's default, which `dist` uses when it is left out; NaN: none */
} wk_dist_argument;

/* What starting values are made from. The log moments are NaN unless all values are positive. */
typedef struct wk_dist_summary {
    double n, mean, variance, min, max, quartiles[3], log_mean, log_variance;
} wk_dist_summary;

/* A moment that diverges is infinite, and one that is undefined NaN. */
typedef struct wk_moments {
    double mean, variance, skewness, excess_kurtosis;
} wk_moments;

/* Those of location + scale * X. */
static inline wk_moments wk_moments_moved(wk_moments m, double location, double scale) {
    return (wk_moments){location + scale * m.mean, scale * scale * m.variance, scale < 0 ? -m.skewness : m.skewness,
                        m.excess_kurtosis};
}

typedef struct wk_interval {
    double lower, upper;
} wk_interval;

typedef struct wk_dist {
    const char *name, *title;
    const char *aliases[5]; /* NULL ends the list */
    size_t arity;
    wk_dist_argument arguments[WK_DIST_MAX_ARGUMENTS];
    bool discrete;

    /* Expressions in `x` and the arguments; NULL where there is no closed form. They hold inside the support. */
    struct {
        const char *lower, *upper; /* the support's ends; NULL: infinite */
        bool lower_closed, upper_closed;
        const char *positive; /* a further condition: this must be above 0. With `x` in it, it narrows the support. */
        const char *log_density, *log_cdf, *log_sf, *mean, *variance;
    } text;

    /* Reach these five through the functions below, which deal with the edges. */
    wk_interval (*support)(const double *a);
    double (*log_density)(double x, const double *a);
    double (*cdf)(double x, const double *a, unsigned tail);
    double (*quantile)(double p, const double *a, unsigned tail); /* NULL: the cdf is inverted */
    const char *(*conflict)(const double *a);                     /* NULL, or what is wrong between the arguments */

    wk_standard (*form)(const double *a); /* NULL for counts */
    double (*draw)(wk_random *random, const double *a);
    void (*draws)(wk_random *random, const double *a, size_t count, double *out); /* as that many of `draw` */
    wk_moments (*moments)(const double *a);
    void (*start)(const wk_dist_summary *sample, double *a); /* reach it through wk_dist_start() */

    /* NULL where there is no closed form. The log of the mgf is infinite where that diverges. */
    double (*log_mgf)(double t, const double *a);
    double _Complex (*characteristic)(double t, const double *a);
} wk_dist;

const wk_dist *wk_dist_at(size_t index); /* NULL past the last row */

/* The usual row of this name or alias; NULL if there is none. */
const wk_dist *wk_dist_find(const char *name);

/* The first row of this name or alias that has all the `named` arguments. Fails with WILKS_ERR_MODEL and a hint. */
wilks_status wk_dist_choose(const char *name, wilks_texts named, const wk_dist **out, wilks_error *error);

int wk_dist_argument_index(const wk_dist *dist, const char *name); /* -1 when it has none of that name */

/* Fails with WILKS_ERR_ARGUMENT, naming the argument that is outside its domain. */
wilks_status wk_dist_check(const wk_dist *dist, const double *a, wilks_error *error);

/* These take checked arguments and any `x`; `tail` is as in numeric/special.h. NaN: it could not be done accurately.
 * A discrete quantile is the least k with P(X <= k) >= p, or with P(X > k) <= p. */
wk_interval wk_dist_support(const wk_dist *dist, const double *a);
double wk_dist_log_density(const wk_dist *dist, double x, const double *a);
double wk_dist_cdf(const wk_dist *dist, double x, const double *a, unsigned tail);
double wk_dist_quantile(const wk_dist *dist, double p, const double *a, unsigned tail);

/* Summarises `count` finite values, at least one, and sorts them. */
wk_dist_summary wk_dist_summarize(double *values, size_t count);

/* Rough estimates of all the arguments, each within its domain. On entry `a` has those that are known, and NaN. */
void wk_dist_start(const wk_dist *dist, const wk_dist_summary *sample, double *a);

#endif
