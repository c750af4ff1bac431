/* Variables given by a list: of atoms with their probabilities, or of simulated draws. */
#include "design/variable/variable.h"

#include "base/fold.h"
#include "base/parallel.h"
#include "numeric/sort.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Values this close, relative to their size, are one atom reached by different roundings. */
static const double same_atom = 1e-13;

/* below[i] and above[i] are the masses of the points before i, and from i on. */
typedef struct listed {
    wk_rv variable;
    double *mass, *below, *above;
} listed;

#define LISTED ((const listed *)v)

static size_t count_up_to(const double *sorted, size_t count, double x) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (sorted[middle] <= x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double slack_at(double x) { return isfinite(x) ? same_atom * fabs(x) : 0; }

static size_t atoms_up_to(const wk_rv *v, double x) { return count_up_to(v->points, v->point_count, x + slack_at(x)); }

static double atoms_log_density(const wk_rv *v, double x) {
    const size_t count = atoms_up_to(v, x);
    return count && v->points[count - 1] >= x - slack_at(x) ? log(LISTED->mass[count - 1]) : -INFINITY;
}

static double atoms_cdf(const wk_rv *v, double x, unsigned tail) {
    const size_t count = atoms_up_to(v, x);
    const double below = LISTED->below[count], above = LISTED->above[count];
    return wk_tail_convert(fmin(below, above), below < above ? WK_LOWER : WK_UPPER, tail);
}

static double atoms_draw(const wk_rv *v, wk_random *random) {
    return v->points[count_up_to(LISTED->below, v->point_count, wk_random_uniform(random)) - 1];
}

static int by_value(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

const wk_rv *wk_rv_atoms(wk_arena *arena, wk_atom *atoms, size_t count, double omitted) {
    qsort(atoms, count, sizeof *atoms, by_value);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const double last = kept ? atoms[kept - 1].x : NAN;
        if (atoms[i].x == last || atoms[i].x - last < same_atom * fabs(last))
            atoms[kept - 1].mass += atoms[i].mass;
        else if (atoms[i].mass > 0)
            atoms[kept++] = atoms[i];
    }
    listed *out = wk_new(arena, listed, 1);
    double *points = wk_new(arena, double, 4 * kept + 2);
    if (!out || !points) return NULL;
    *out = (listed){{atoms_draw, atoms_log_density, atoms_cdf, .way = omitted > 0 ? WK_WAY_NUMERIC : WK_WAY_EXACT,
                     .kind = WK_RV_POINTS, .support = {atoms[0].x, atoms[kept ? kept - 1 : 0].x}, .points = points,
                     .point_count = kept, .resolution = omitted, .cost = 1, .draw_cost = 1},
                    points + kept,
                    points + 2 * kept,
                    points + 3 * kept + 1};
    for (size_t i = 0; i < kept; i++) {
        points[i] = atoms[i].x;
        out->mass[i] = atoms[i].mass;
        out->below[i + 1] = out->below[i] + atoms[i].mass;
        out->above[kept - 1 - i] = out->above[kept - i] + atoms[kept - 1 - i].mass;
    }
    wk_rv_locate(&out->variable);
    return &out->variable;
}

double wk_rv_enumerate(const wk_rv *v, double cut, wk_atom *out, double *omitted) {
    double first = v->support.lower, last = v->support.upper, count = v->point_count;
    if (v->kind == WK_RV_LATTICE) {
        if (!(last - first < 1000 * v->step)) {
            first = wk_rv_quantile(v, cut, WK_LOWER);
            last = wk_rv_quantile(v, cut, WK_UPPER);
        }
        count = isnan(last - first) ? INFINITY : round((last - first) / v->step) + 1;
    }
    if (!out) return count;
    *omitted += v->resolution + cut * ((first > v->support.lower) + (last < v->support.upper));
    for (size_t i = 0; i < (size_t)count; i++) {
        const double x =
            v->kind == WK_RV_LATTICE ? v->origin + v->step * (round((first - v->origin) / v->step) + i) : v->points[i];
        out[i] = (wk_atom){x, exp(v->log_density(v, x))};
    }
    return count;
}

enum { BLOCK = 8192 };

typedef struct sampling {
    const wk_rv *v;
    uint64_t seed;
    size_t count;
    double *out;
} sampling;

static wilks_status draw_block(void *job, size_t index, size_t worker, wilks_error *error) {
    (void)worker;
    const sampling *s = job;
    wk_random random = wk_random_stream(s->seed, index);
    const size_t count = wk_min(BLOCK, s->count - index * BLOCK);
    const wk_member *member = wk_rv_as_member(s->v);
    double *out = s->out + index * BLOCK;
    if (member) member->dist->draws(&random, member->a, count, out);
    for (size_t i = 0; i < count; i++) {
        if (!member) out[i] = s->v->draw(s->v, &random);
        if (isnan(out[i]))
            return wk_fail(error, WILKS_ERR_DOMAIN,
                           "the function, or a distribution's argument, is undefined at some values of the variables; "
                           "restrict their ranges");
    }
    return WILKS_OK;
}

wilks_status wk_rv_sample(const wilks_context *ctx, const wk_rv *v, uint64_t seed, size_t count, double *out,
                          wilks_error *error) {
    sampling job = {v, seed, count, out};
    const wk_tasks tasks = {(count + BLOCK - 1) / BLOCK, v->serial ? 1 : 15 * v->draw_cost * count, NULL, &job,
                            draw_block};
    return wk_tasks_run(ctx, &tasks, error);
}

/* The sorted draws are its `points`, ties and all. */
static double empirical_cdf(const wk_rv *v, double x, unsigned tail) {
    const double count = v->point_count, below = count_up_to(v->points, v->point_count, x);
    return wk_tail_convert((tail & WK_UPPER ? count - below : below) / count, tail & WK_UPPER, tail);
}

/* An atom's share, or the slope of the cdf over the nearest draws. */
static double empirical_log_density(const wk_rv *v, double x) {
    const size_t count = v->point_count, rank = count_up_to(v->points, count, x);
    if (v->kind == WK_RV_POINTS)
        return log((rank - count_up_to(v->points, count, nextafter(x, -INFINITY))) / (double)count);
    const size_t room = rank < count - rank ? rank : count - rank, reach = (size_t)fmin(2 * sqrt(count), room / 4.);
    if (reach == 0) return -INFINITY;
    return log((2. * reach - 1) / count / (v->points[rank + reach] - v->points[rank - reach]));
}

static double empirical_quantile(const wk_rv *v, double p, unsigned tail) {
    const double rank = ceil(wk_tail_convert(p, tail, WK_LOWER) * v->point_count * (1 - 4 * DBL_EPSILON));
    return isnan(rank) ? NAN : v->points[(size_t)fmax(rank - 1, 0)];
}

static double empirical_expect(const wk_rv *v, wk_weighted *f, void *user) {
    double sum = 0;
    for (size_t i = 0; i < v->point_count; i++) sum += f(v->points[i], 0, user);
    return sum / v->point_count;
}

static double empirical_log_mgf(const wk_rv *v, double t) {
    const double top = t > 0 ? v->support.upper : v->support.lower;
    double sum = 0;
    for (size_t i = 0; i < v->point_count; i++) sum += exp(t * (v->points[i] - top));
    return t * top + log(sum / v->point_count);
}

/* Discrete if most draws are ties, mixed if a few are; a batch is told. */
static wk_rv_kind kind_of_draws(const double *sorted, size_t count) {
    size_t tied = 0;
    for (size_t i = 2; i < count; i++) tied += sorted[i] == sorted[i - 2];
    size_t alone = 0;
    for (size_t i = 1; i + 1 < count; i++) alone += sorted[i] != sorted[i - 1] && sorted[i] != sorted[i + 1];
    return tied == 0 ? WK_RV_CONTINUOUS : alone < count / 100 + 1 ? WK_RV_POINTS : WK_RV_MIXED;
}

static const wk_rv *empirical(wk_arena *arena, const double *sorted, size_t count, wk_rv_kind kind) {
    const double width = sorted[3 * count / 4] - sorted[count / 4];
    const wk_rv v = {NULL,
                     empirical_log_density,
                     empirical_cdf,
                     empirical_quantile,
                     empirical_expect,
                     NULL,
                     empirical_log_mgf,
                     .way = WK_WAY_SIMULATED,
                     .kind = kind,
                     .support = {sorted[0], sorted[count - 1]},
                     .center = sorted[count / 2],
                     .scale = width > 0 ? width : 1,
                     .points = sorted,
                     .point_count = count,
                     .cost = 1};
    return wk_arena_copy(arena, &v, 1, sizeof v);
}

static wilks_status sort_batch(void *job, size_t index, size_t worker, wilks_error *error) {
    (void)worker, (void)error;
    const sampling *s = job;
    wk_sort(s->out + index * s->count, s->count);
    return WILKS_OK;
}

/* Merges `more` into the first `count` of `all`, from the back. */
static void merge_into(double *all, size_t count, const double *more, size_t extra) {
    while (extra) {
        const bool own = count && all[count - 1] > more[extra - 1];
        const size_t place = count + extra - 1;
        all[place] = own ? all[--count] : more[--extra];
    }
}

wilks_status wk_rv_simulate(const wilks_context *ctx, wk_arena *arena, const wk_rv *v, size_t draws, uint64_t seed,
                            wk_simulated *out, wilks_error *error) {
    if (draws && (draws < 1000 || draws > 100000000))
        return wk_fail(error, WILKS_ERR_LIMIT, "give from 1000 to 100000000 draws");
    if (v->draw_cost * fmax(draws, 1e4) > (draws ? 1e11 : 1e9))
        return wk_fail(error, WILKS_ERR_LIMIT,
                       "this law has to be simulated, and that would take too long; ask for fewer copies or draws");
    const size_t each = (size_t)ceil((draws ? draws : fmax(fmin(1e6, 2e8 / v->draw_cost), 1e4)) / WK_BATCHES);
    out->draws = each * WK_BATCHES;
    double *batches = wk_new(arena, double, out->draws), *all = wk_new(arena, double, out->draws);
    if (!batches || !all) return wk_out_of_memory(error);
    WK_TRY(wk_rv_sample(ctx, v, seed, out->draws, batches, error));
    WK_TRY(wk_tasks_run(
        ctx, &(wk_tasks){WK_BATCHES, 100. * out->draws, NULL, &(sampling){.count = each, .out = batches}, sort_batch},
        error));
    for (size_t k = 0; k < WK_BATCHES; k++) merge_into(all, k * each, batches + k * each, each);
    const wk_rv_kind kind = kind_of_draws(all, out->draws);
    for (size_t k = 0; k < WK_BATCHES; k++) out->batches[k] = empirical(arena, batches + k * each, each, kind);
    out->whole = empirical(arena, all, out->draws, kind);
    return arena->failed ? wk_out_of_memory(error) : WILKS_OK;
}
