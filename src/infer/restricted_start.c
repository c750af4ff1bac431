/* Finding a point where the equations of a restricted fit hold. */
#include "infer/restricted_steps.h"
#include "likelihood/penalty.h"

#include <string.h>

static double clamp(const wk_likelihood *lik, size_t j, double value) {
    if (lik->lower && value < lik->lower[j]) return lik->lower[j];
    return lik->upper && value > lik->upper[j] ? lik->upper[j] : value;
}

static wilks_status step_by_covariance(wk_restricted *self, double *step, wilks_error *error) {
    const size_t size = self->system.size, count = self->count;
    double *shares = step + size;
    for (size_t k = 0; k < count; k++) {
        const double *row = wk_echelon_row(&self->system, k);
        double *solved = memcpy(self->rows + k * size, row, size * sizeof *row);
        wk_cholesky_solve(&self->fit->information, solved);
        shares[k] = row[size];
        for (size_t i = 0; i <= k; i++)
            self->gram.rect[k * count + i] = self->gram.rect[i * count + k] =
                wk_dot(size, solved, wk_echelon_row(&self->system, i));
    }
    WK_TRY(wk_cholesky_factor(self->ctx, &self->gram, 0, 1e-12, &self->gram_factor, error));
    wk_cholesky_solve(&self->gram_factor, shares);
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < size; j++) step[j] += shares[k] * self->rows[k * size + j];
    return WILKS_OK;
}

/* Moves self->start onto the equations. The route's own steps come first, and pivots finish the job. */
static wilks_status project(wk_restricted *self, wk_route way, bool *landed, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    const size_t size = lik->size;
    double *theta = self->start, *step = theta + size;
    const int own_steps = way != WK_BY_COVARIANCE ? 0 : self->linear ? 1 : 8;
    double misfit = INFINITY;
    *landed = false;
    for (int iteration = 0; iteration < (self->linear ? 8 + (int)self->count : 60) && !*landed; iteration++) {
        bool reduced;
        WK_TRY(wk_restricted_reduce(self, theta, &reduced, error));
        if (!reduced && !iteration) break;
        *landed = reduced && wk_surface_reached(&self->surface, &self->system, theta);
        if (!reduced || (!self->linear && !*landed && self->misfit > misfit)) {
            for (size_t j = 0; j < size; j++) theta[j] = clamp(lik, j, theta[j] + (step[j] /= 2));
            continue;
        }
        misfit = self->misfit;
        if (!wk_restricted_consistent(self)) {
            self->contradictory = self->linear;
            *landed = false;
            break;
        }
        memset(step, 0, size * sizeof *step);
        if (*landed || iteration >= own_steps) {
            for (size_t k = 0; k < self->count; k++)
                if (self->system.pivots[k] != SIZE_MAX)
                    step[self->system.pivots[k]] = wk_echelon_row(&self->system, k)[size];
        } else {
            WK_TRY(step_by_covariance(self, step, error));
        }
        for (size_t j = 0; j < size; j++) {
            const double wanted = theta[j] - step[j];
            theta[j] = clamp(lik, j, wanted);
            *landed &= fabs(theta[j] - wanted) <= 1e-14 * self->surface.scale[j];
        }
    }
    return WILKS_OK;
}

/* A formula's domain is convex. So a lone linear equation is aimed a little past, and then met on the way back, which
 * saves the rounds that would close in on it. Leaves self->start alone if the aim falls short. */
static wilks_status overshoot(wk_restricted *self, wk_penalty *penalty, wk_optimum *best, bool *met,
                              wilks_error *error) {
    const size_t size = self->system.size;
    const double *gap = wk_echelon_row(&penalty->system, 0) + size, before = *gap;
    penalty->shifts[0] = 0.02 * before;
    const wk_newton_options options = {.tolerance = 1e-6 / self->fit->likelihood->observations};
    WK_TRY(wk_newton_maximize(self->ctx, &penalty->base, self->start, &options, best, error));
    penalty->shifts[0] = 0;
    WK_TRY(self->surface.linearize(self, best->theta, &penalty->system, error));
    *met = before * *gap < 0;
    for (size_t j = 0; *met && j < size; j++)
        self->start[j] += before / (before - *gap) * (best->theta[j] - self->start[j]);
    return WILKS_OK;
}

static wilks_status approach(wk_restricted *self, wk_arena *arena, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    wk_penalty penalty;
    wk_optimum best = wk_optimum_new(arena, lik);
    WK_TRY(wk_penalty_new(arena, lik, &self->surface, self->fit->dispersion, self->start, &penalty, error));
    bool met = false;
    if (self->linear && self->count == 1) WK_TRY(overshoot(self, &penalty, &best, &met, error));
    double previous = INFINITY;
    for (int round = 0; !met && round < 30; round++) {
        WK_TRY(wk_newton_maximize(self->ctx, &penalty.base, self->start, NULL, &best, error));
        memcpy(self->start, best.theta, lik->size * sizeof *self->start);
        WK_TRY(self->surface.linearize(self, self->start, &penalty.system, error));
        double left = 0;
        for (size_t k = 0; k < self->count; k++) {
            const double gap = wk_echelon_row(&penalty.system, k)[lik->size];
            penalty.shifts[k] += gap;
            left += penalty.weights[k] * gap * gap;
        }
        if (!(left < previous / 2)) break;
        previous = left;
    }
    return WILKS_OK;
}

wilks_status wk_restricted_start(wk_restricted *self, wk_route way, const double *near, wilks_error *error) {
    for (size_t j = 0; j < self->system.size; j++) self->start[j] = way == WK_FROM_ORIGIN ? 0 : near[j];
    wk_arena arena = {0};
    const wilks_status status = way == WK_BY_PENALTY ? approach(self, &arena, error) : WILKS_OK;
    wk_arena_free(&arena);
    WK_TRY(status);
    bool landed;
    WK_TRY(project(self, way, &landed, error));
    /* Where a gradient vanishes, as that of a * b does at 0, an equation would seem to hold nothing. */
    return landed && wk_restricted_pivots(self, 0) >= self->rank ? WILKS_OK : WILKS_ERR_DOMAIN;
}
