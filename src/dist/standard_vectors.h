/* What the vector code of the standard forms shares. In every result, a NaN lane is one that is left to scalar code. */
#ifndef WK_DIST_STANDARD_VECTORS_H
#define WK_DIST_STANDARD_VECTORS_H

#include "dist/standard.h"
#include "numeric/elementary.h"

enum { WK_TEMME_TERMS = 28, WK_MIXTURE_TERMS = 240 /* enough for a mean of 100 */ };

/* A gamma law of shape `a` when `b` is infinite, and otherwise a beta law. */
typedef struct wk_shapes {
    double a, b;
    double log_peak;              /* the log density of log z, or of the log odds, at its mode */
    double temme[WK_TEMME_TERMS]; /* for a large gamma shape; highest power first */
} wk_shapes;

/* One of those with a Poisson count added to `a`. */
typedef struct wk_shape_mixture {
    wk_shapes first, beyond; /* of the first term, and of the one after the last */
    double mean, total;      /* the Poisson's mean, and the sum of the weights */
    int terms;               /* 0: there is no mixing */
    struct {
        double weight, growth; /* the next term's drop is this one's times growth * x */
    } term[WK_MIXTURE_TERMS];
} wk_shape_mixture;

/* A form, and what its points share. */
typedef struct wk_prepared {
    wk_standard form;
    double log_constant;           /* to be added to what `log_density` gives */
    double log_norm;               /* of the constant factor in the central density */
    wk_shape_mixture mixture, odd; /* the non-central t has a second one, of half counts */
    double below_zero, above_zero; /* its probabilities */
} wk_prepared;

/* A method replaces `count` vectors, at most WK_STAGE, by its values there. */
enum { WK_STAGE = 32 };
typedef void wk_standard_method(const wk_prepared *law, size_t count, vec *v, unsigned tail);

typedef struct wk_standard_methods {
    wk_standard_method *log_density, *cdf, *quantile;
    wk_standard_method *density; /* of x, constant included; NULL unless it is simpler than its logarithm */
} wk_standard_methods;

#define WK_METHOD(name)                                                                                                \
    static void name(__attribute__((unused)) const wk_prepared *law, size_t count, vec *v,                             \
                     __attribute__((unused)) unsigned tail)
#define WK_METHODS(name)                                                                                               \
    { name##_log_density, name##_cdf, name##_quantile, NULL }

/* For the kinds from WK_STANDARD_ITERATIVE on. */
const wk_standard_methods *WK_KERNELS_HERE(wk_iterative_form)(wk_prepared *law);

/* Below this, the exponential in a probability has magnified too much rounding. */
#define WK_FAR_TAIL 1e-100

WK_INLINE vec only_where(vmask when, vec v) { return (vec)((vmask)v | ~when); }

/* The probability that was asked for, from both tails. */
WK_INLINE vec from_tails(vec lower, vec upper, unsigned tail) {
    const vec own = tail & WK_UPPER ? upper : lower, other = tail & WK_UPPER ? lower : upper;
    if (!(tail & WK_LOG)) return only_where(own > WK_FAR_TAIL, vec_min(vec_of(1), own));
    const vmask small = own < 0.5;
    const vec smaller = vec_select(small, own, other), larger = 1 - smaller;
    const vec low = vec_select(small, vec_of(0), (1 - larger) - smaller);
    return only_where((own > 0) & (smaller > WK_FAR_TAIL), reduced_log(vec_select(small, smaller, larger), true, low));
}

/* The same from the smaller tail alone, which is the upper one where `above`. */
WK_INLINE vec from_outer_tail(vec outer, vmask above, unsigned tail) {
    return from_tails(vec_select(above, 1 - outer, outer), vec_select(above, outer, 1 - outer), tail);
}

/* The standard normal's quantile over 2p - 1, as a function of w = -log(4 p (1 - p)). The polynomials interpolate it at
 * Chebyshev points, and reach p = 6e-17. */
WK_INLINE vec normal_quantile_ratio(vec w) {
    /* in w - 3, for w up to 6 */
    static const double body[] = {
        6.132752489702978e-21,   -1.4437111134670953e-20, -5.538268791289832e-19,  2.88659229663533e-18,
        1.8207157364353655e-17,  -2.298766358977981e-16,  3.8757848610227776e-16,  8.964703158085323e-15,
        -7.485392850906112e-14,  8.755087129864631e-15,   3.816913233925058e-12,   -2.4506254490801235e-11,
        -4.4442440825155594e-11, 1.5709047809438021e-09,  -7.73175866740353e-09,   -3.350091795919779e-08,
        6.363754915517761e-07,   -2.472048272214037e-06,  -1.7983737360546913e-05, 0.0002758583704803522,
        -0.0011825396095143893,  -0.008114948652277377,   0.34171699465347344,     2.2960351246249897};
    /* in sqrt(w) - 4, for w from 6 to 36 */
    static const double tails[] = {
        2.2436757969827173e-16,  -2.426792048340447e-15,  7.818817578160728e-15,   7.910990832094405e-15,
        -1.0888441419277574e-13, 2.40548195388289e-13,    -1.3037161125402116e-13, -5.792015632476486e-14,
        1.2576726966325792e-12,  -1.6470301228808967e-11, 7.600450842941602e-11,   -1.4165908917812486e-10,
        -2.0686034626408915e-10, 2.162298698268286e-09,   -6.629198729540282e-09,  7.751931636244783e-09,
        2.117969066404304e-08,   -1.3237896659833902e-07, 3.381267379382826e-07,   -3.8866685536274506e-07,
        -5.880299785028207e-07,  4.263628869275723e-06,   -1.2557668382217997e-05, 2.640632552992786e-05,
        -4.603149987614188e-05,  7.873626814932645e-05,   -0.00016668598539295405, 0.00045389897644039777,
        -0.0012289399964476586,  0.0017816930916331657,   1.4276390498638158,      5.430274322879884};
    vec ratio = vec_polynomial(w - 3, body, WK_COUNT(body));
    if (vec_any(w > 6))
        ratio = vec_select(w > 6, only_where(w < 36, vec_polynomial(vec_sqrt(w) - 4, tails, WK_COUNT(tails))), ratio);
    return ratio;
}

#endif
