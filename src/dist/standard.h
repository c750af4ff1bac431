/* The continuous rows of the table on arrays. Each row is a standard form of z = (x - location) * rate / scale, and
 * each form has vector code for the body of its law. The far tails are left to the row's own functions. */
#ifndef WK_DIST_STANDARD_H
#define WK_DIST_STANDARD_H

#include "base/context.h"

typedef enum wk_standard_kind {
    WK_STANDARD_NORMAL,
    WK_STANDARD_LOGNORMAL, /* a: meanlog, b: sdlog */
    WK_STANDARD_UNIFORM,   /* a: min, b: max */
    WK_STANDARD_CAUCHY,
    WK_STANDARD_LAPLACE,
    WK_STANDARD_LOGISTIC,
    WK_STANDARD_WEIBULL, /* a: the shape, here and below */
    WK_STANDARD_GEV,
    WK_STANDARD_GPD,
    WK_STANDARD_ITERATIVE, /* the tails of the rest take a series or a fraction, and their quantiles a search */
    WK_STANDARD_GAMMA = WK_STANDARD_ITERATIVE,
    WK_STANDARD_MAXWELL,
    WK_STANDARD_BETA,
    WK_STANDARD_ODDS, /* of a beta variable */
    WK_STANDARD_T,    /* of 2 b degrees of freedom */
    WK_STANDARD_WALD, /* of mean 1 */
    WK_STANDARD_KINDS,
} wk_standard_kind;

typedef struct wk_standard {
    wk_standard_kind kind;
    double location, scale, rate;
    double a, b; /* b is infinite for the gamma and Maxwell's */
    double ncp;  /* of the gamma, the odds or t */
} wk_standard;

typedef enum wk_standard_function { WK_STANDARD_DENSITY, WK_STANDARD_CDF, WK_STANDARD_QUANTILE } wk_standard_function;

/* False where a series would be too long, or the shapes are extreme. */
bool wk_standard_has_vectors(const wk_standard *form, wk_standard_function function);

/* The mean of the Poisson count that a non-central form mixes over. */
static inline double wk_standard_mixing(const wk_standard *form) {
    return form->kind == WK_STANDARD_T ? form->ncp * form->ncp / 2 : form->ncp / 2;
}

typedef struct wk_standard_call {
    wk_standard form;
    double lower, upper; /* the support */
    wk_standard_function function;
    unsigned tail; /* as in numeric/special.h; WK_LOG serves the density too, but not the quantile */
} wk_standard_call;

struct wk_standard_kernels {
    /* Writes NaN for each point that it leaves to the caller, and returns true if there was none. */
    bool (*evaluate)(const wk_standard_call *call, size_t count, const double *x, double *out);
};
WK_DECLARE_KERNELS(wk_standard_kernels);

#endif
