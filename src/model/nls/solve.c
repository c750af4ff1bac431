/* Finding the least squares: on a sample first, then on all the rows; and the verdict when there is no plain minimum.
 */
#include "model/nls/solve.h"

#include "model/nls/starts.h"

#include <string.h>

typedef struct solver {
    const wilks_context *ctx;
    wk_curve *curve;
    wilks_fit *fit;
    size_t size;
    wk_arena arena;
    wk_curve_sample sample;
    wk_descent descent;
    const wk_guess *guesses; /* NULL until they are needed */
    size_t full_rank;        /* the most that the curve has anywhere, as far as is known */
    wk_curve_point best, probe;
} solver;

static bool is_minimum(const solver *self, const wk_curve_point *point) {
    return wk_curve_is_minimum(point, self->full_rank);
}

static wilks_status need_guesses(solver *self, wilks_error *error) {
    return self->guesses ? WILKS_OK : wk_curve_guess(self->ctx, &self->arena, &self->sample, &self->guesses, error);
}

/* Parameters that are never identified, as in a*b*x, lower the rank everywhere. A limit lowers it only at the end. */
static wilks_status find_full_rank(solver *self, wilks_error *error) {
    self->full_rank = self->size;
    if (self->best.rank == self->size || !isfinite(self->best.at.value)) return WILKS_OK;
    WK_TRY(need_guesses(self, error));
    size_t most = self->best.rank;
    for (size_t number = 0, finite = 0; number < 100 && finite < 8 && most < self->size; number++) {
        wk_curve_draw(self->guesses, self->size, number, self->probe.theta);
        WK_TRY(wk_descent_assess(&self->descent, &self->probe, error));
        most = wk_max(most, self->probe.rank);
        finite += isfinite(self->probe.at.value) != 0;
    }
    self->full_rank = most;
    return WILKS_OK;
}

/* Leaves in `probe` the best point with parameter j at `value`, starting from the best of all. */
static wilks_status hold(solver *self, size_t j, double value, wilks_error *error) {
    wk_curve_point_copy(&self->probe, &self->best);
    self->probe.theta[j] = value;
    self->descent.held = j;
    const wilks_status status = wk_descent_run(&self->descent, &self->probe, error);
    self->descent.held = SIZE_MAX;
    return status;
}

/* At a kink the slope need not vanish. It is a minimum if no parameter gains by a nudge, with the others following. */
static wilks_status settle_at_kink(solver *self, wilks_error *error) {
    wk_curve_point *best = &self->best;
    for (size_t round = 0; round < 30 && !best->stationary && best->rank == self->size; round++) {
        bool moved = false;
        for (size_t k = 0; k < 2 * self->size && !moved; k++) {
            const size_t j = k / 2;
            if (self->curve->linear[j]) continue;
            const double spread = sqrt(2 * fabs(best->at.value) / self->curve->likelihood.observations /
                                       wk_matrix_get(&best->at.information, j, j));
            WK_TRY(hold(self, j, best->theta[j] + (k % 2 ? 1e-4 : -1e-4) * spread, error));
            if (!isfinite(self->probe.at.value)) return WILKS_OK;
            moved = self->probe.at.value > best->at.value + best->at.noise;
        }
        best->stationary = !moved;
        if (!moved) break;
        wk_curve_point_copy(best, &self->probe);
        WK_TRY(wk_descent_run(&self->descent, best, error));
    }
    return WILKS_OK;
}

static wilks_status descend(solver *self, wilks_error *error) {
    const size_t before = self->best.iterations;
    WK_TRY(wk_descent_run(&self->descent, &self->best, error));
    if ((self->curve->likelihood.flags & WK_NOT_SMOOTH) && self->best.iterations < self->descent.max_iterations)
        WK_TRY(settle_at_kink(self, error));
    self->best.iterations += before;
    return find_full_rank(self, error);
}

static wilks_status search(solver *self, const double *given, wilks_error *error) {
    WK_TRY(need_guesses(self, error));
    wk_curve_sample linear;
    WK_TRY(wk_curve_sample_linear(self->ctx, &self->arena, self->curve, &self->sample, &linear, error));
    const wk_descent settings = self->descent;
    self->descent.linear_lik = &linear.likelihood;
    self->descent.max_iterations = wk_min(settings.max_iterations, 100);
    self->descent.tolerance = 1e-9;
    const wilks_status status =
        wk_curve_search(&self->descent, self->guesses, given, &self->best, &self->curve->rivals, error);
    self->descent.max_iterations = settings.max_iterations;
    self->descent.tolerance = settings.tolerance;
    self->descent.linear_lik = NULL;
    return status || !isfinite(self->best.at.value) || self->fit->options.max_iterations ? status
                                                                                         : descend(self, error);
}

/* Takes the probe's theta, with its linear parameters solved for, if it fits as well as the best. */
static wilks_status adopt_twin(solver *self, wilks_error *error) {
    WK_TRY(wk_descent_glimpse(&self->descent, &self->probe, error));
    WK_TRY(wk_descent_assess(&self->descent, &self->probe, error));
    const double tie = wk_curve_tie(&self->best);
    if (!(fabs(self->probe.at.value - self->best.at.value) <= tie + 1e-16 * self->sample.magnitude)) return WILKS_OK;
    WK_TRY(wk_descent_run(&self->descent, &self->probe, error));
    self->probe.iterations = self->best.iterations;
    if (self->probe.at.value >= self->best.at.value - tie && is_minimum(self, &self->probe))
        wk_curve_point_copy(&self->best, &self->probe);
    return WILKS_OK;
}

/* The sign of a width that is squared makes no difference, nor does the order of the rates in a sum of exponentials.
 * Follow the starting values in both; without them, be positive and ascending. */
static wilks_status choose_among_twins(solver *self, wilks_error *error) {
    enum { MOST_ORDERED = 30 };
    const double *given = self->curve->given, *theta = self->best.theta;
    for (size_t j = 0; j < self->size; j++) {
        if (self->curve->linear[j] || (theta[j] < 0) == (given[j] < 0)) continue;
        wk_curve_point_copy(&self->probe, &self->best);
        self->probe.theta[j] = -theta[j];
        WK_TRY(adopt_twin(self, error));
    }
    for (size_t j = 0; j < self->size && self->size <= MOST_ORDERED; j++)
        for (size_t k = j + 1; k < self->size; k++) {
            if (self->curve->linear[j] || self->curve->linear[k] || (theta[j] > theta[k]) == (given[j] > given[k]))
                continue;
            wk_curve_point_copy(&self->probe, &self->best);
            self->probe.theta[j] = theta[k], self->probe.theta[k] = theta[j];
            WK_TRY(adopt_twin(self, error));
        }
    return WILKS_OK;
}

/* The user's start is followed to the minimum that it leads to. Only if it leads to none are others tried. */
static wilks_status solve_sample(solver *self, wilks_error *error) {
    const wk_curve *curve = self->curve;
    bool complete = true, any = false;
    for (size_t j = 0; j < self->size; j++) {
        const bool known = !isnan(curve->given[j]);
        self->best.theta[j] = known ? curve->given[j] : 0;
        complete &= known || curve->linear[j];
        any |= known && !curve->linear[j];
    }
    self->best.at.value = -INFINITY;
    self->best.stationary = false;
    self->descent.lik = &self->sample.likelihood;
    self->descent.cost =
        (double)self->sample.count * wk_tape_row_cost(curve->expected) + pow((double)self->size, 3) / 4;
    self->descent.spent = 0;
    WK_TRY(complete ? descend(self, error) : search(self, curve->given, error));
    if (self->fit->options.max_iterations) return WILKS_OK;
    if (any && !is_minimum(self, &self->best)) WK_TRY(search(self, NULL, error));
    return is_minimum(self, &self->best) ? choose_among_twins(self, error) : WILKS_OK;
}

/* From a sample's minimum a few plain Gauss-Newton steps, one pass each, nearly always finish the job. */
static wilks_status finish_quickly(solver *self, bool *done, wilks_error *error) {
    wk_optimum *optimum = &self->fit->optimum;
    *done = false;
    if (!wk_curve_is_minimum(&self->best, self->size)) return WILKS_OK;
    const wk_newton_options options = {.max_iterations = 8, .scoring = true};
    const wilks_status status =
        wk_newton_maximize(self->ctx, &self->curve->likelihood, self->best.theta, &options, optimum, error);
    if (status) return status == WILKS_ERR_DOMAIN ? WILKS_OK : status;
    WK_TRY(wk_cholesky_factor(self->ctx, &optimum->at.information, 0, 1e-12, &self->descent.factor, error));
    *done = optimum->outcome == WILKS_OUTCOME_OK && self->descent.factor.rank == self->size;
    optimum->iterations += self->best.iterations;
    memcpy(self->best.theta, optimum->theta, self->size * sizeof(double));
    return WILKS_OK;
}

static double extremity(const solver *self, size_t j) {
    return self->best.theta[j] == 0 ? 0 : log(fabs(self->best.theta[j]) / self->guesses[j].scale);
}

/* Whether the sum of squares has levelled off as parameter j leaves for infinity or 0. If so, those that go with it are
 * found by pulling it halfway back, on the log scale, to its natural size. */
static wilks_status try_limit(solver *self, size_t j, bool *diverging, double *limits, bool *found,
                              wilks_error *error) {
    const wk_curve_point *best = &self->best;
    const double far = extremity(self, j), level = 1e-5 * fabs(best->at.value) + 1e-12 * self->curve->magnitude;
    WK_TRY(hold(self, j, best->theta[j] * (far > 0 ? 2 : 0.5), error));
    if (!(fabs(self->probe.at.value - best->at.value) <= level)) return WILKS_OK;
    WK_TRY(hold(self, j, best->theta[j] * exp(-far / 2), error));
    if (!isfinite(self->probe.at.value) || self->probe.at.value > best->at.value + level) return WILKS_OK;
    for (size_t k = 0; k < self->size; k++) {
        const double growth = fabs(best->theta[k] / self->probe.theta[k]), side = extremity(self, k);
        const bool grows = growth > 2 && side > 1, vanishes = growth < 0.5 && side < -1;
        diverging[k] = grows || (vanishes && (k == j || !self->curve->linear[k]));
        limits[k] = grows ? copysign(INFINITY, best->theta[k]) : 0;
    }
    *found = diverging[j];
    return WILKS_OK;
}

static wilks_status find_limit(solver *self, wilks_error *error) {
    wilks_fit *fit = self->fit;
    bool *diverging = wk_new(&fit->arena, bool, self->size), *tried = wk_new(&self->arena, bool, self->size),
         found = false;
    double *limits = wk_new(&fit->arena, double, self->size);
    if (!diverging || !tried || !limits) return wk_out_of_memory(error);
    WK_TRY(need_guesses(self, error));
    for (int attempt = 0; attempt < 4 && !found; attempt++) {
        size_t chosen = SIZE_MAX;
        double furthest = 2;
        for (size_t j = 0; j < self->size; j++) {
            const double far = extremity(self, j), score = !self->curve->linear[j] ? fabs(far)
                                                           : far > 2               ? 2 + 1e-3 * far
                                                                                   : 0;
            if (!tried[j] && score > furthest) furthest = score, chosen = j;
        }
        if (chosen == SIZE_MAX) break;
        tried[chosen] = true;
        WK_TRY(try_limit(self, chosen, diverging, limits, &found, error));
    }
    if (!found) return WILKS_OK;
    fit->optimum.outcome = WILKS_OUTCOME_NO_MLE;
    fit->diverging = diverging;
    fit->limits = limits;
    for (size_t j = 0; j < self->size; j++)
        fit->optimum.step[j] = !diverging[j] ? 0 : isinf(limits[j]) ? self->best.theta[j] : -self->best.theta[j];
    return WILKS_OK;
}

/* Newton's steps find the last digits even where large residuals make Gauss-Newton's slow. */
static wilks_status conclude(solver *self, wilks_error *error) {
    wk_optimum *optimum = &self->fit->optimum;
    const wk_curve_point *best = &self->best;
    const bool minimum = is_minimum(self, best);
    if (minimum && best->rank == self->size) {
        const wk_newton_options options = {.max_iterations = 8, .tolerance = 1e-24, .finish = WK_WANT_EXPECTED};
        const wilks_status status =
            wk_newton_maximize(self->ctx, &self->curve->likelihood, best->theta, &options, optimum, error);
        if (status && status != WILKS_ERR_DOMAIN) return status;
        optimum->iterations += best->iterations;
        if (!status && optimum->outcome == WILKS_OUTCOME_OK) return WILKS_OK;
    }
    memcpy(optimum->theta, best->theta, self->size * sizeof(double));
    memset(optimum->step, 0, self->size * sizeof(double));
    optimum->iterations = best->iterations;
    self->curve->blurred = best->blurred;
    optimum->outcome = minimum ? WILKS_OUTCOME_OK : WILKS_OUTCOME_NOT_CONVERGED;
    WK_TRY(wk_evaluate(self->ctx, &self->curve->likelihood, optimum->theta, WK_WANT_SCORE | WK_WANT_EXPECTED,
                       &optimum->at, error));
    return minimum || self->fit->options.max_iterations || self->curve->rivals.lost ? WILKS_OK
                                                                                    : find_limit(self, error);
}

static wilks_status run(solver *self, wilks_error *error) {
    const size_t limit = self->fit->options.max_iterations;
    if (limit) self->descent.max_iterations = limit;
    for (size_t wanted = 1024, attempt = 0; attempt < 2; attempt++, wanted *= 32) {
        WK_TRY(wk_curve_sample_new(self->ctx, &self->arena, self->curve, wanted, &self->sample, error));
        WK_TRY(solve_sample(self, error));
        if (self->sample.count == self->curve->frame->used) break;
        const bool affordable = !limit && self->descent.spent < WK_DESCENT_BUDGET / 8;
        if (!attempt && affordable && (self->curve->rivals.contested || !wk_curve_is_minimum(&self->best, self->size)))
            continue;
        bool done = false;
        self->curve->rivals.near = 0; /* more rows tell them apart */
        if (!limit) WK_TRY(finish_quickly(self, &done, error));
        if (done) return WILKS_OK;
        self->descent.lik = &self->curve->likelihood;
        self->descent.cost = 0;
        if (self->curve->rivals.lost) self->descent.max_iterations = wk_min(self->descent.max_iterations, 50);
        WK_TRY(descend(self, error));
        if (is_minimum(self, &self->best) || !affordable) break;
    }
    if (isfinite(self->best.at.value)) return conclude(self, error);
    return wk_fail(error, WILKS_ERR_DOMAIN,
                   "the curve or its slope is not finite in every row at any starting values tried; "
                   "look for a logarithm, root or division that the data do not allow, or give --start");
}

wilks_status wk_curve_solve(const wilks_context *ctx, wk_curve *curve, wilks_fit *fit, wilks_error *error) {
    const wk_likelihood *lik = &curve->likelihood;
    solver self = {.ctx = ctx, .curve = curve, .fit = fit, .size = lik->size, .full_rank = lik->size};
    self.descent = wk_descent_new(ctx, &self.arena, lik, curve->linear);
    self.best = wk_curve_point_new(&self.arena, lik);
    self.probe = wk_curve_point_new(&self.arena, lik);
    fit->optimum = wk_optimum_new(&fit->arena, lik);
    const wilks_status status = self.arena.failed || fit->arena.failed ? wk_out_of_memory(error) : run(&self, error);
    wk_arena_free(&self.arena);
    return status;
}
