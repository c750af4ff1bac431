/* The standard forms whose functions are elementary, and the loop over an array.
 *
 * Each step is a short loop of its own over a stage of vectors. One long formula would wait on its own results, where a
 * short one overlaps with the next vector's. */
#include "base/fold.h"
#include "dist/standard_vectors.h"

#define EACH for (size_t i = 0; i < count; i++)

static void take_log(size_t count, vec *v) { EACH v[i] = quick_log(v[i]); }
static void take_log1p(size_t count, vec *v) { EACH v[i] = quick_log1p(v[i]); }
static void take_expm1(size_t count, vec *v) { EACH v[i] = quick_expm1(v[i]); }

/* For a law that is symmetric about 0: replaces z by the tail asked for, given the smaller one. */
static void from_outer_tails(size_t count, vec *z, const vec *outer, unsigned tail) {
    if (tail & WK_LOG)
        EACH z[i] = from_outer_tail(outer[i], z[i] > 0, tail);
    else
        EACH z[i] = from_outer_tail(outer[i], (tail ? -z[i] : z[i]) > 0, WK_LOWER);
}

WK_INLINE vec smaller_tail(vec p) { return vec_min(p, 1 - p); }

/* A distance from the median, on the side where the quantile of p lies. */
WK_INLINE vec on_side_of(vec p, unsigned tail, vec distance) {
    return vec_select(tail & WK_UPPER ? p > 0.5 : p < 0.5, -distance, distance);
}

WK_METHOD(normal_log_density) { EACH v[i] = -0.5 * v[i] * v[i] - WK_LOG_SQRT_2PI; }
/* Within 4 of the mean a shorter polynomial will do, and the rounding of the square is harmless. */
WK_METHOD(normal_cdf) {
    /* P(Z > a) exp(a^2 / 2) (a + 5) in 3/2 - 10 / (a + 5) */
    static const double scaled[] = {2.415667122106842e-06,   1.1141228989314844e-06, -2.4604703596015424e-05,
                                    -1.4086557624831686e-05, 0.00024478875062390577, -6.141400999018857e-06,
                                    -0.002631096176062154,   0.004718113777865094,   0.020065654215053366,
                                    -0.1373087038723841,     0.42321611843120843,    -0.8727767493985404,
                                    1.320487434187441,       -1.5041046519625603,    1.277720177606225};
    vec outer[WK_STAGE];
    vmask unusual = {0};
    EACH outer[i] = 1 / (vec_abs(v[i]) + 5);
    EACH outer[i] *= vec_polynomial(vec_fma(outer[i], vec_of(-10), vec_of(1.5)), scaled, WK_COUNT(scaled));
    EACH {
        vec scale;
        const vec rest = reduced_expm1(-0.5 * v[i] * v[i], &scale);
        outer[i] *= vec_fma(scale, rest, scale);
        unusual |= (vec_abs(v[i]) > 4) | (v[i] == 0);
    }
    if (vec_any(unusual)) EACH {
            const vec far = normal_density(v[i]) * normal_tail_ratio(vec_abs(v[i]));
            outer[i] = vec_select(vec_abs(v[i]) > 4, far, vec_select(v[i] == 0, vec_of(0.5), outer[i]));
        }
    from_outer_tails(count, v, outer, tail);
}
WK_METHOD(normal_quantile) {
    vec w[WK_STAGE];
    EACH w[i] = -quick_log(4 * v[i] * (1 - v[i]));
    EACH v[i] = normal_quantile_ratio(w[i]) * (tail & WK_UPPER ? 1 - 2 * v[i] : 2 * v[i] - 1);
}

WK_METHOD(lognormal_log_density) {
    take_log(count, v);
    EACH {
        const vec z = (v[i] - law->form.a) / law->form.b;
        v[i] = -0.5 * z * z - WK_LOG_SQRT_2PI - v[i];
    }
}
WK_METHOD(lognormal_cdf) {
    take_log(count, v);
    EACH v[i] = (v[i] - law->form.a) / law->form.b;
    normal_cdf(law, count, v, tail);
}
WK_METHOD(lognormal_quantile) {
    normal_quantile(law, count, v, tail);
    EACH v[i] = quick_exp(law->form.a + law->form.b * v[i]);
}

WK_METHOD(uniform_log_density) { EACH v[i] = vec_of(0); }
WK_METHOD(uniform_density) { EACH v[i] = vec_of(1 / (law->form.b - law->form.a)); }
WK_METHOD(uniform_cdf) {
    EACH {
        const vec below = v[i] - law->form.a, above = law->form.b - v[i];
        v[i] = from_outer_tail(vec_min(below, above) / (law->form.b - law->form.a), below > above, tail);
    }
}
WK_METHOD(uniform_quantile) {
    EACH {
        const vec inset = (law->form.b - law->form.a) * smaller_tail(v[i]);
        v[i] = vec_select(tail & WK_UPPER ? v[i] <= 0.5 : v[i] > 0.5, law->form.b - inset, law->form.a + inset);
    }
}

WK_METHOD(cauchy_log_density) { EACH v[i] = only_where(vec_abs(v[i]) < 1e100, -quick_log1p(v[i] * v[i]) - log(M_PI)); }
WK_METHOD(cauchy_density) {
    EACH v[i] = only_where(vec_abs(v[i]) < 1e100, 1 / (M_PI * law->form.scale) / (1 + v[i] * v[i]));
}
WK_METHOD(cauchy_cdf) {
    /* atan(u) / (pi u) in u^2, for u up to 1 */
    static const double ratio[] = {
        -6.156860460820865e-06, 6.819410757828095e-05, -0.00035817960961223724, 0.0011940244638905812,
        -0.0028619498242028456, 0.005322012720013991,  -0.008138745682116148,   0.0107815591522673,
        -0.012990623547755372,  0.014861077866074423,  -0.016671236692427923,   0.01870652488244145,
        -0.02121778870049551,   0.024485029873840183,  -0.02893723278487258,    0.03536776343459355,
        -0.04547284082359603,   0.06366197723563756,   -0.10610329539458851,    0.31830988618379064};
    vec outer[WK_STAGE];
    EACH outer[i] = vec_min(vec_abs(v[i]), 1 / vec_abs(v[i]));
    EACH outer[i] *= vec_polynomial(outer[i] * outer[i], ratio, WK_COUNT(ratio));
    EACH outer[i] = vec_select(vec_abs(v[i]) > 1, outer[i], 0.5 - outer[i]);
    from_outer_tails(count, v, outer, tail);
}
WK_METHOD(cauchy_quantile) {
    /* tan(pi u) / u in u^2, for u up to 1/4 */
    static const double ratio[] = {5472090945.912659,  -1197019894.418386, 241808706.350161,   -7389527.1104551945,
                                   3778913.3608801123, 619809.796146557,   168349.69842268308, 41689.564617793556,
                                   10430.870243319305, 2607.5943830515653, 651.9097909784646,  162.9999518330599,
                                   40.80262463834068,  10.335425560099685, 3.141592653589793};
    EACH {
        const vec outer = smaller_tail(v[i]), u = vec_min(outer, 0.5 - outer);
        const vec tangent = u * vec_polynomial(u * u, ratio, WK_COUNT(ratio));
        v[i] = on_side_of(v[i], tail, vec_select(outer > 0.25, tangent, 1 / tangent));
    }
}

WK_METHOD(laplace_log_density) { EACH v[i] = -vec_abs(v[i]) - M_LN2; }
WK_METHOD(laplace_cdf) {
    vec outer[WK_STAGE];
    EACH outer[i] = 0.5 * quick_exp(-vec_abs(v[i]));
    from_outer_tails(count, v, outer, tail);
}
WK_METHOD(laplace_quantile) { EACH v[i] = on_side_of(v[i], tail, 0 - quick_log(2 * smaller_tail(v[i]))); }

WK_METHOD(logistic_log_density) {
    vec odds[WK_STAGE];
    EACH odds[i] = quick_exp(-vec_abs(v[i]));
    EACH v[i] = -vec_abs(v[i]) - 2 * quick_log1p(odds[i]);
}
WK_METHOD(logistic_cdf) {
    vec outer[WK_STAGE];
    EACH outer[i] = 1 / (1 + quick_exp(vec_abs(v[i])));
    from_outer_tails(count, v, outer, tail);
}
WK_METHOD(logistic_quantile) {
    vec excess[WK_STAGE]; /* of the larger odds over 1 */
    EACH excess[i] = (1 - 2 * smaller_tail(v[i])) / smaller_tail(v[i]);
    EACH v[i] = on_side_of(v[i], tail, quick_log1p(excess[i]));
}

/* For a law whose tail on one `side` is exp(-hazard): from hazards to tails, and back. */
static void from_hazards(size_t count, vec *v, unsigned side, unsigned tail) {
    if ((tail & WK_UPPER) == side)
        EACH v[i] = tail & WK_LOG ? -v[i] : quick_exp(-v[i]);
    else if (tail & WK_LOG)
        EACH v[i] = from_tails(-quick_expm1(-v[i]), quick_exp(-v[i]), WK_LOG);
    else
        EACH v[i] = -quick_expm1(-v[i]);
}

static void to_hazards(size_t count, vec *v, unsigned side, unsigned tail) {
    EACH v[i] = tail == side ? -quick_log(v[i]) : -quick_log1p(-v[i]);
}

/* The rounding of a power's logarithm is magnified in the power, and again in exp(-power), so both are kept small. */
WK_INLINE vec moderate_power(vec log_power) {
    return only_where((log_power > -30) & (log_power < 3), quick_exp(log_power));
}

WK_METHOD(weibull_log_density) {
    take_log(count, v);
    EACH v[i] = (law->form.a - 1) * v[i] - moderate_power(law->form.a * v[i]);
}
WK_METHOD(weibull_cdf) {
    take_log(count, v);
    EACH v[i] = moderate_power(law->form.a * v[i]);
    from_hazards(count, v, WK_UPPER, tail);
}
WK_METHOD(weibull_quantile) {
    to_hazards(count, v, WK_UPPER, tail);
    take_log(count, v);
    EACH v[i] /= law->form.a;
    EACH v[i] = only_where(vec_abs(v[i]) < 30, quick_exp(v[i]));
}

/* log(1 + shape z) / shape and its inverse, through a shape of 0. */
static void reduce(size_t count, vec *v, double shape) {
    if (shape == 0) return;
    EACH v[i] = only_where(shape * v[i] > -1, shape * v[i]);
    take_log1p(count, v);
    EACH v[i] /= shape;
}

static void expand(size_t count, vec *v, double shape) {
    if (shape == 0) return;
    EACH v[i] *= shape;
    take_expm1(count, v);
    EACH v[i] /= shape;
}

WK_METHOD(gev_log_density) {
    reduce(count, v, law->form.a);
    EACH v[i] = -(1 + law->form.a) * v[i] - quick_exp(-v[i]);
}
WK_METHOD(gev_cdf) {
    reduce(count, v, law->form.a);
    EACH v[i] = quick_exp(-v[i]);
    from_hazards(count, v, WK_LOWER, tail);
}
WK_METHOD(gev_quantile) {
    to_hazards(count, v, WK_LOWER, tail);
    EACH v[i] = -quick_log(v[i]);
    expand(count, v, law->form.a);
}

WK_METHOD(gpd_log_density) {
    reduce(count, v, law->form.a);
    EACH v[i] *= -(1 + law->form.a);
}
WK_METHOD(gpd_cdf) {
    reduce(count, v, law->form.a);
    from_hazards(count, v, WK_UPPER, tail);
}
WK_METHOD(gpd_quantile) {
    to_hazards(count, v, WK_UPPER, tail);
    expand(count, v, law->form.a);
}

static const wk_standard_methods *prepare(wk_prepared *law) {
    static const wk_standard_methods elementary[WK_STANDARD_ITERATIVE] = {
        [WK_STANDARD_NORMAL] = WK_METHODS(normal),
        [WK_STANDARD_LOGNORMAL] = WK_METHODS(lognormal),
        [WK_STANDARD_UNIFORM] = {uniform_log_density, uniform_cdf, uniform_quantile, uniform_density},
        [WK_STANDARD_CAUCHY] = {cauchy_log_density, cauchy_cdf, cauchy_quantile, cauchy_density},
        [WK_STANDARD_LAPLACE] = WK_METHODS(laplace),
        [WK_STANDARD_LOGISTIC] = WK_METHODS(logistic),
        [WK_STANDARD_WEIBULL] = WK_METHODS(weibull),
        [WK_STANDARD_GEV] = WK_METHODS(gev),
        [WK_STANDARD_GPD] = WK_METHODS(gpd),
    };
    const wk_standard *form = &law->form;
    law->log_constant = form->rate == form->scale ? 0 : log(form->rate) - log(form->scale);
    if (form->kind == WK_STANDARD_LOGNORMAL) law->log_constant -= log(form->b);
    if (form->kind == WK_STANDARD_UNIFORM) law->log_constant -= log(form->b - form->a);
    if (form->kind == WK_STANDARD_WEIBULL) law->log_constant += log(form->a);
    return form->kind < WK_STANDARD_ITERATIVE ? &elementary[form->kind] : WK_KERNELS_HERE(wk_iterative_form)(law);
}

WK_INLINE vmask is_inside(const wk_standard_call *call, vec x) { return (x > call->lower) & (x < call->upper); }

static void densities(const wk_standard_methods *methods, const wk_prepared *law, size_t count, vec *v, unsigned tail) {
    const bool plain = !(tail & WK_LOG) && methods->density;
    (plain ? methods->density : methods->log_density)(law, count, v, tail);
    if (plain) return;
    EACH v[i] = tail & WK_LOG ? v[i] + law->log_constant : quick_exp(v[i] + law->log_constant);
}

/* Each of these two returns the lanes in which some value is NaN. */
static vmask quantiles(wk_standard_call call, const wk_standard_methods *methods, const wk_prepared *law, size_t count,
                       const double *p, double *out) {
    vec v[WK_STAGE];
    vmask found = ~(vmask){0};
    EACH v[i] = vec_load(p + i * WK_LANES);
    methods->quantile(law, count, v, call.tail);
    EACH {
        const vec given = vec_load(p + i * WK_LANES), x = call.form.location + call.form.scale * v[i] / call.form.rate;
        const vmask usable = (given > WK_FAR_TAIL) & (given < 1) & is_inside(&call, x);
        found &= usable;
        vec_store(out + i * WK_LANES, only_where(usable, x));
    }
    return ~found;
}

static vmask probabilities(wk_standard_call call, const wk_standard_methods *methods, const wk_prepared *law,
                           size_t count, const double *x, double *out) {
    const bool density = call.function == WK_STANDARD_DENSITY;
    vec v[WK_STAGE];
    vmask inside = ~(vmask){0}, found = inside;
    EACH {
        const vec point = vec_load(x + i * WK_LANES);
        inside &= is_inside(&call, point);
        v[i] = only_where(is_inside(&call, point), (point - call.form.location) * call.form.rate / call.form.scale);
    }
    if (density)
        densities(methods, law, count, v, call.tail);
    else
        methods->cdf(law, count, v, call.tail);
    if (vec_any(~inside)) {
        const double none = call.tail & WK_LOG ? -INFINITY : 0, all = call.tail & WK_LOG ? 0 : 1;
        const vec before = vec_of(!density && call.tail & WK_UPPER ? all : none);
        const vec after = vec_of(density || call.tail & WK_UPPER ? none : all);
        EACH {
            const vec point = vec_load(x + i * WK_LANES), value = only_where(is_inside(&call, point), v[i]);
            v[i] = vec_select(point < call.lower, before, vec_select(point > call.upper, after, value));
        }
    }
    EACH {
        found &= v[i] <= INFINITY;
        vec_store(out + i * WK_LANES, v[i]);
    }
    return ~found;
}

static bool evaluate(const wk_standard_call *call, size_t count, const double *x, double *out) {
    wk_prepared law; /* too large to clear for a short array */
    law.form = call->form;
    const wk_standard_methods *methods = prepare(&law);
    __typeof__(quantiles) *stage = call->function == WK_STANDARD_QUANTILE ? quantiles : probabilities;
    const size_t whole = count / WK_LANES, rest = count % WK_LANES;
    vmask missed = {0};
    for (size_t i = 0; i < whole; i += WK_STAGE)
        missed |= stage(*call, methods, &law, wk_min(whole - i, WK_STAGE), x + i * WK_LANES, out + i * WK_LANES);
    if (rest) {
        double last[WK_LANES];
        vec_store(last, vec_load_some(x + count - rest, rest, x[count - 1]));
        missed |= stage(*call, methods, &law, 1, last, last);
        memcpy(out + count - rest, last, rest * sizeof *out);
    }
    return !vec_any(missed);
}

const struct wk_standard_kernels WK_KERNELS_HERE(wk_standard_kernels) = {evaluate};
