/* Adaptive Gauss-Kronrod quadrature in the logarithm of the distance from the centre, and from each finite end. On that
 * scale a power-law tail or singularity decays exponentially, and no choice of units matters. */
#include "numeric/quadrature.h"

#include "numeric/dd.h"

#include <float.h>

enum { MAX_PANELS = 500, DIRECT_TERMS = 4096, REMOTE = 48 /* e^48 widths from the centre */ };

/* x = origin + step * expm1(u) away from a centre, or origin + step * exp(-u) toward an end. */
typedef struct mapping {
    double origin, step;
    bool toward;
} mapping;

typedef struct panel {
    mapping map;
    double from, to, value, error, mass;
} panel;

typedef struct integration {
    wk_function *f;
    void *user;
    mapping map;
    panel panels[MAX_PANELS];
    size_t count;
    double mass, beyond, beyond_error; /* `beyond` is extrapolated past the last panels */
} integration;

static double mapped(double u, void *user) {
    const integration *work = user;
    const mapping map = work->map;
    if (map.toward) {
        const double x = map.origin + map.step * exp(-u);
        return work->f(x, work->user) * fabs(x - map.origin);
    }
    const double offset = u < 600 ? map.step * expm1(u) : copysign(exp(u + log(fabs(map.step))), map.step);
    return work->f(map.origin + offset, work->user) * fabs(offset + map.step);
}

/* Half of the 21-point Kronrod rule, with its Gauss rule and the weights that extrapolate to the near and far end. */
enum { NODES = 11 };
static const struct {
    double x, kronrod, gauss, near, far;
} rule[NODES] = {
    {0.9956571630258081, 0.011694638867371874, 0, 1.4519157452043354, 0.003159577455741209},
    {0.9739065285171717, 0.032558162307964725, 0.06667134430868814, -0.704885368800862, -0.009318022917369455},
    {0.9301574913557082, 0.054755896574351995, 0, 0.42270675752632075, 0.015295591421297048},
    {0.8650633666889845, 0.07503967481091996, 0.1494513491505806, -0.2973304121440102, -0.02151174352157006},
    {0.7808177265864169, 0.0931254545836976, 0, 0.22908207321981036, 0.028195322214622166},
    {0.6794095682990244, 0.10938715880229764, 0.21908636251598204, -0.18449348950793468, -0.035218834383130594},
    {0.5627571346686047, 0.12349197626206584, 0, 0.15228044438094668, 0.04260645263295047},
    {0.4333953941292472, 0.13470921731147334, 0.26926671930999635, -0.1280430297573559, -0.05061392739735705},
    {0.2943928627014602, 0.14277593857706009, 0, 0.10909885309779642, 0.05947261579936957},
    {0.14887433898163122, 0.14773910490133849, 0.29552422471475287, -0.0936192483448126, -0.06935636207363793},
    {0.0, 0.1494455540029169, 0, 0.08057700589485046, 0.08057700589485046},
};

/* A kink or a jump beyond the outermost node escapes both rules, but not a look at the end itself. */
static double hidden_error(integration *work, double end, double extrapolated) {
    const double miss = fabs(mapped(end, work) - extrapolated);
    return isfinite(miss) ? miss * (1 - rule[0].x) : 0;
}

static panel measure(integration *work, mapping map, double from, double to) {
    const double half = (to - from) / 2, middle = from + half;
    double kronrod = 0, gauss = 0, mass = 0, at_from = 0, at_to = 0;
    work->map = map;
    for (int i = 0; i < NODES; i++) {
        const double left = mapped(middle - half * rule[i].x, work);
        const double right = rule[i].x > 0 ? mapped(middle + half * rule[i].x, work) : 0;
        kronrod += rule[i].kronrod * (left + right);
        gauss += rule[i].gauss * (left + right);
        mass += rule[i].kronrod * (fabs(left) + fabs(right));
        at_from += rule[i].near * left + rule[i].far * right;
        at_to += rule[i].near * right + rule[i].far * left;
    }
    /* The gap is the Gauss rule's error. Once it is small the Kronrod rule's is far smaller, as QUADPACK reckons. */
    const double gap = fabs(kronrod - gauss), error = gap * fmin(1, 1e5 * sqrt(gap / mass));
    return (panel){map,
                   from,
                   to,
                   half * kronrod,
                   half * (error + hidden_error(work, from, at_from) + hidden_error(work, to, at_to)),
                   half * mass};
}

/* Where a remote tail that still counts drops to 0, as 1 / (1 + x^2) does when x^2 overflows; NaN if it does not. */
static double overflow_point(integration *work, double from, double to, double mass) {
    if (work->map.toward || from < REMOTE || mapped(to, work) != 0 || mapped(from, work) == 0) return NAN;
    while (to - from > 1e-3) {
        const double middle = (from + to) / 2;
        *(mapped(middle, work) == 0 ? &to : &from) = middle;
    }
    return fabs(mapped(from, work)) > 1e-19 * mass ? from : NAN;
}

/* Lays panels of growing length from 0 to `last`. When the range is `open` beyond it, stops once they no longer
 * count, and otherwise extrapolates the rest as a power law. */
static void lay_panels(integration *work, mapping map, double last, bool open) {
    for (double from = 0; from < last;) {
        if (work->count == MAX_PANELS) {
            work->beyond_error = INFINITY;
            return;
        }
        const double to = fmin(last, from == 0 ? 1.5 : 2 * from);
        const panel next = measure(work, map, from, to);
        const double overflow = open ? overflow_point(work, from, to, work->mass + next.mass) : NAN;
        if (overflow > 0) {
            /* Stop well short of it, where no digits are lost yet, and extrapolate. */
            last = fmax(from, 0.9 * overflow);
            continue;
        }
        work->panels[work->count++] = next;
        work->mass += next.mass;
        const bool far_enough = map.toward ? to > 20 : from > 0; /* mass may be huddled against an end */
        if (isnan(next.value) || (open && far_enough && next.mass < 1e-19 * work->mass)) return;
        from = to;
    }
    if (!open) return;
    work->map = map;
    const double end = mapped(last, work), before = mapped(last - 1, work), earlier = mapped(last - 2, work);
    if (end == 0) return;
    const double rate = log(before / end), rest = end / rate;
    if (rate > 1e-9) {
        work->beyond += rest;
        work->beyond_error += fabs(rest - end / log(earlier / before));
    } else if ((!map.toward || map.origin == 0) && fabs(rate) < INFINITY) {
        work->beyond += end * INFINITY;
    } else {
        work->beyond_error += 100 * fabs(end);
    }
}

static void lay_side(integration *work, double center, double scale, double end) {
    if (end == center) return;
    const double side = end > center ? 1 : -1, half = fabs(end / 2 - center / 2);
    if (isinf(end)) {
        lay_panels(work, (mapping){center, side * scale, false}, fmax(log(1e300) - log(scale), 3), true);
        return;
    }
    scale = fmin(scale, half);
    lay_panels(work, (mapping){center, side * scale, false}, log(half + scale) - log(scale), false);
    /* Nearer to the end than this, x is too coarse to say how far from it it is. */
    const double nearest = fmax(fmin(1e-10 * fabs(end), 1e-6 * half), fmax(4 * DBL_EPSILON * fabs(end), 1e-305));
    if (half > 8 * nearest)
        lay_panels(work, (mapping){end, -side * half, true}, log(half) - log(nearest), true);
    else
        work->beyond += half * work->f(center, work->user);
}

static void lay_piece(integration *work, const wk_range *range, double lower, double upper) {
    double center = range->center;
    const double inset = fmin(range->scale, upper / 2 - lower / 2);
    center = fmin(fmax(center, lower + inset), upper - inset);
    const double scale = fmax(range->scale, 0.01 * fabs(center - range->center));
    lay_side(work, center, scale, upper);
    lay_side(work, center, scale, lower);
}

static wk_integral refine(integration *work, double tolerance) {
    for (;;) {
        double value = work->beyond, error = 0, mass = fabs(work->beyond);
        panel *worst = work->panels;
        for (panel *p = work->panels; p < work->panels + work->count; p++) {
            value += p->value;
            error += p->error;
            mass += p->mass;
            if (p->error > worst->error) worst = p;
        }
        if (!(error > tolerance * mass) || work->count == MAX_PANELS) {
            error += work->beyond_error;
            return (wk_integral){value, error, isfinite(value) && error <= 1000 * tolerance * mass};
        }
        const double middle = (worst->from + worst->to) / 2;
        work->panels[work->count++] = measure(work, worst->map, middle, worst->to);
        *worst = measure(work, worst->map, worst->from, middle);
    }
}

/* A function, with what the adapters below add to it. */
typedef struct adapted {
    wk_function *f;
    void *user;
    double shift, lower, upper;
} adapted;

static double log_magnitude(double x, void *user) {
    const adapted *a = user;
    return log(fabs(a->f(x, a->user)));
}

static double exponentiated(double x, void *user) {
    const adapted *a = user;
    return exp(a->f(x, a->user) - a->shift);
}

/* Joins the values at the integers by straight lines. */
static double joined(double x, void *user) {
    const adapted *a = user;
    const double k = fmin(fmax(floor(x), a->lower), a->upper), here = a->f(k, a->user);
    if (x <= k || k == a->upper) return here;
    const double next = a->f(k + 1, a->user);
    return isfinite(here) && isfinite(next) ? here + (x - k) * (next - here) : x - k < 0.5 ? here : next;
}

/* The quintic through the six nearest integers. */
static double smoothed(double x, void *user) {
    static const double divisors[] = {-120, 24, -12, 12, -24, 120};
    const adapted *a = user;
    const double first = floor(x) - 2;
    if (fabs(x) > 1e15) return a->f(round(x), a->user);
    double sum = 0;
    for (int i = 0; i < 6; i++) {
        double weight = 1 / divisors[i];
        for (int j = 0; j < 6; j++) weight *= j == i ? 1 : x - first - j;
        sum += weight * a->f(first + i, a->user);
    }
    return sum;
}

/* Centres the range on a peak, and returns its log height. A peak at an end may be a spike with little under it. */
static double center_on_peak(wk_function *log_f, void *user, double guess, wk_range *range) {
    wk_peak peak = wk_find_peak(log_f, user, guess, range->lower, range->upper);
    const bool at_lower = peak.x - range->lower < range->upper - peak.x;
    const double end = at_lower ? range->lower : range->upper;
    const double speck = fmax(1e-290, 1e-13 * fabs(end));
    if (isfinite(end) && fabs(peak.x - end) < speck && (peak.width < speck || peak.log_height == INFINITY)) {
        double most = -INFINITY;
        for (int power = -400; power <= 400; power += 2) {
            const double distance = ldexp(1, power), x = at_lower ? end + distance : end - distance;
            if (x == end || distance > (range->upper - range->lower) / 2) continue;
            const double height = log_f(x, user);
            if (!(height + log(distance) > most)) continue;
            most = height + log(distance);
            peak = (wk_peak){x, height, distance};
        }
    }
    range->center = peak.x;
    range->scale = peak.width;
    return peak.log_height;
}

static double tolerance_of(const wk_range *range) {
    return range->tolerance > 0 ? fmax(range->tolerance, 3e-14) : 1e-12;
}

wk_integral wk_integrate(wk_function *f, void *user, wk_range range) {
    if (!(range.lower < range.upper)) return (wk_integral){0, 0, range.lower >= range.upper};
    if (!(range.scale > 0 && isfinite(range.scale) && isfinite(range.center)))
        center_on_peak(log_magnitude, &(adapted){.f = f, .user = user}, NAN, &range);
    integration work;
    work.f = f;
    work.user = user;
    work.count = 0;
    work.mass = work.beyond = work.beyond_error = 0;
    double from = range.lower;
    for (size_t i = 0; i < range.break_count; i++) {
        const double speck = 8 * DBL_EPSILON * fabs(range.breaks[i]); /* no room for a piece */
        if (!(range.breaks[i] > from + speck && range.breaks[i] < range.upper - speck)) continue;
        lay_piece(&work, &range, from, range.breaks[i]);
        from = range.breaks[i];
    }
    lay_piece(&work, &range, from, range.upper);
    return refine(&work, tolerance_of(&range));
}

typedef struct summation {
    wk_function *f;
    void *user;
    wk_dd total;
    double stretches, mass, error;
} summation;

/* Adds up to `count` terms; true when it stopped because the rest no longer count. */
static bool add_terms(summation *sum, double first, double side, int count, int at_least) {
    for (int i = 0, negligible = 0; i < count; i++) {
        const double term = sum->f(first + side * i, sum->user);
        sum->total = dd_add(sum->total, dd_of(term));
        sum->mass += fabs(term);
        negligible = fabs(term) * (i + 1) < 1e-18 * sum->mass ? negligible + 1 : 0;
        if (!isfinite(term) || (negligible >= 4 && i >= at_least)) return true;
    }
    return false;
}

/* Sums from `first` to `end`. A long stretch between them is an integral with Euler-Maclaurin's correction. */
static void sum_side(summation *sum, const wk_range *range, double first, double side, double end) {
    const double count = side * (end - first) + 1;
    const int at_least = (int)fmin(3 * range->scale, DIRECT_TERMS);
    if (count <= 4 * DIRECT_TERMS) {
        add_terms(sum, first, side, (int)fmax(count, 0), at_least);
        return;
    }
    if (add_terms(sum, first, side, DIRECT_TERMS, at_least)) return;
    const double near = first + side * (DIRECT_TERMS - 0.5), far = end - side * (DIRECT_TERMS - 0.5);
    const double width = fmax(range->scale, DIRECT_TERMS);
    const wk_range stretch = {fmin(near, far), fmax(near, far), near, width, .tolerance = range->tolerance};
    const wk_integral middle = wk_integrate(smoothed, &(adapted){.f = sum->f, .user = sum->user}, stretch);
    double correction = sum->f(near + side / 2, sum->user) - sum->f(near - side / 2, sum->user);
    if (isfinite(end)) {
        correction -= sum->f(far + side / 2, sum->user) - sum->f(far - side / 2, sum->user);
        add_terms(sum, end, -side, DIRECT_TERMS, DIRECT_TERMS);
    }
    sum->stretches += middle.value + correction / 24;
    sum->mass += fabs(middle.value);
    sum->error += middle.error;
}

static double center_on_term(wk_function *log_f, void *user, double guess, wk_range *range) {
    adapted lines = {log_f, user, 0, range->lower, range->upper};
    const wk_peak peak = wk_find_peak(joined, &lines, guess, range->lower - 0.5, range->upper + 0.5);
    range->center = fmin(fmax(round(peak.x), range->lower), range->upper);
    range->scale = peak.width;
    return peak.log_height;
}

wk_integral wk_sum(wk_function *f, void *user, wk_range range) {
    range.lower = ceil(range.lower);
    range.upper = floor(range.upper);
    if (!(range.lower <= range.upper)) return (wk_integral){0, 0, range.lower > range.upper};
    if (!(range.scale > 0 && isfinite(range.center))) {
        range.center = range.lower;
        range.scale = DIRECT_TERMS;
        if (range.upper - range.lower > 256)
            center_on_term(log_magnitude, &(adapted){.f = f, .user = user}, NAN, &range);
    }
    const double center = fmin(fmax(round(range.center), range.lower), range.upper);
    summation sum = {.f = f, .user = user};
    sum_side(&sum, &range, center, 1, range.upper);
    sum_side(&sum, &range, center - 1, -1, range.lower);
    const double value = sum.total.hi + sum.stretches;
    return (wk_integral){value, sum.error, isfinite(value) && sum.error <= 1000 * tolerance_of(&range) * sum.mass};
}

static wk_integral on_log_scale(wk_function *log_f, void *user, wk_range range, bool discrete) {
    if (range.lower > range.upper || (!discrete && range.lower == range.upper))
        return (wk_integral){-INFINITY, 0, true};
    const double guess = range.scale > 0 ? range.center : NAN;
    adapted shifted = {.f = log_f, .user = user};
    shifted.shift = discrete ? center_on_term(log_f, user, guess, &range) : center_on_peak(log_f, user, guess, &range);
    if (!isfinite(shifted.shift)) return (wk_integral){shifted.shift, 0, shifted.shift < 0};
    /* The integrand is no better than the rounding of its logarithm. */
    range.tolerance = fmax(tolerance_of(&range), 4 * DBL_EPSILON * fabs(shifted.shift));
    const wk_integral out =
        discrete ? wk_sum(exponentiated, &shifted, range) : wk_integrate(exponentiated, &shifted, range);
    return (wk_integral){shifted.shift + log(out.value), out.error / out.value, out.converged};
}

wk_integral wk_integrate_log(wk_function *log_f, void *user, wk_range range) {
    return on_log_scale(log_f, user, range, false);
}

wk_integral wk_sum_log(wk_function *log_f, void *user, wk_range range) {
    range.lower = ceil(range.lower);
    range.upper = floor(range.upper);
    return on_log_scale(log_f, user, range, true);
}
