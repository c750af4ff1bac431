/* What the files that define the table's rows share. */
#ifndef WK_DIST_ROWS_H
#define WK_DIST_ROWS_H

#include "dist/dist.h"

#include <complex.h>

#define REAL(name, standard)                                                                                           \
    { name, -INFINITY, INFINITY, false, false, false, standard }
#define POSITIVE(name, standard)                                                                                       \
    { name, 0, INFINITY, false, false, false, standard }
#define NON_NEGATIVE(name, standard)                                                                                   \
    { name, 0, INFINITY, true, false, false, standard }
#define WHOLE(name)                                                                                                    \
    { name, 0, INFINITY, true, false, true, NAN }
#define PROBABILITY(name, may_be_zero)                                                                                 \
    { name, 0, 1, may_be_zero, true, false, NAN }

/* The members that every row has, and those of a row with closed forms, from the prefix of their functions' names. */
#define BASICS(law)                                                                                                    \
    .log_density = law##_log_density, .cdf = law##_cdf, .draw = law##_draw, .draws = law##_draws,                      \
    .moments = law##_moments, .start = law##_start
#define CONTINUOUS(law) BASICS(law), .quantile = law##_quantile, .form = law##_form
#define TRANSFORMS(law) .log_mgf = law##_log_mgf, .characteristic = law##_characteristic

/* A row writes one of its two samplers, and gets the other from it. */
#define DRAWS_ONE_BY_ONE(law)                                                                                          \
    __attribute__((flatten)) static void law##_draws(wk_random *random, const double *restrict a, size_t count,        \
                                                     double *restrict out) {                                           \
        for (size_t i = 0; i < count; i++) out[i] = law##_draw(random, a);                                             \
    }
#define DRAW_AS_ONE_OF_MANY(law)                                                                                       \
    static double law##_draw(wk_random *random, const double *a) {                                                     \
        double draw = NAN;                                                                                             \
        law##_draws(random, a, 1, &draw);                                                                              \
        return draw;                                                                                                   \
    }

#define EULER 0.57721566490153286061

#define ROW(id) extern const wk_dist wk_##id##_row;
#include "dist/rows.def"
#undef ROW

static inline wk_standard form_of(wk_standard_kind kind, double location, double scale, double a, double b) {
    return (wk_standard){kind, location, scale, 1, a, b, 0};
}

static inline wk_interval positive_support(const double *a) {
    (void)a;
    return (wk_interval){0, INFINITY};
}

static inline wk_interval unit_support(const double *a) {
    (void)a;
    return (wk_interval){0, 1};
}

/* Fills in a starting value unless the argument is known, and returns the one that holds. */
static inline double propose(double *argument, double value) {
    if (isnan(*argument)) *argument = value;
    return *argument;
}

/* A measure of spread that heavy tails do not upset. */
static inline double quartile_range(const wk_dist_summary *s) {
    return s->quartiles[2] > s->quartiles[0] ? s->quartiles[2] - s->quartiles[0] : sqrt(s->variance);
}

static inline double square(double x) { return x * x; }
static inline double xlogy(double x, double y) { return x == 0 ? 0 : x * log(y); }

/* log(1 + z), accurate for small z. */
static inline double complex complex_log1p(double complex z) {
    const double x = creal(z), y = cimag(z);
    if (cabs(z) > 0.5) return clog(1 + z);
    return CMPLX(0.5 * log1p(x * (2 + x) + y * y), atan2(y, 1 + x));
}

static inline double complex turn(double angle) { return CMPLX(cos(angle), sin(angle)); }
static inline double complex turn_less_one(double angle) { return CMPLX(-2 * square(sin(angle / 2)), sin(angle)); }

/* For a law whose tail on one `side` is exp(-hazard). `log_hazard` serves when the hazard itself underflows. */
static inline double tail_from_hazard(double hazard, double log_hazard, unsigned side, unsigned tail) {
    if (hazard < 1e-300 && tail == ((side ^ WK_UPPER) | WK_LOG)) return log_hazard;
    return wk_tail_convert(-hazard, side | WK_LOG, tail);
}

static inline double hazard_from_tail(double p, unsigned tail, unsigned side) {
    return 0 - wk_tail_convert(p, tail, side | WK_LOG);
}

/* Moments of order `limit` and above diverge. `raw` has the first four about 0. */
wk_moments wk_moments_limited(wk_moments m, double limit);
wk_moments wk_moments_from_raw(const double *raw, double limit);

/* Of (W^c - 1) / c, for a unit exponential W. */
wk_moments wk_exponential_power_moments(double c);

#endif
