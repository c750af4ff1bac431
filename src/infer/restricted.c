/* Finds a point where the equations hold, then climbs within them: linear ones are left to the optimiser, and others
 * become a restricted likelihood. */
#include "infer/restricted.h"

#include "likelihood/penalty.h"
#include "solve/search.h"

#include <string.h>

enum { LARGEST_CURVED = 1500, LARGEST_ELIMINATED = 200, MOST_ENTRIES = 30000000 };

/* Ways to move a point onto the equations. */
typedef enum route {
    BY_COVARIANCE, /* to the maximum of the quadratic approximation */
    BY_PIVOTS,     /* changing one parameter for each equation */
    FROM_ORIGIN,   /* by pivots, from a theta of 0 */
    BY_PENALTY,    /* by climbing a penalised likelihood, which keeps within the domain */
    ROUTES,
} route;

/* Leaves 1 for an equation that has none. The gradient goes to self->divisor_gradient. */
static wilks_status evaluate_divisor(const wk_restricted *self, size_t k, const double *theta, double *out,
                                     wilks_error *error) {
    wk_quantity divisor = self->equations[k];
    divisor.nodes = divisor.denominator;
    *out = 1;
    return divisor.nodes ? wk_quantity_evaluate(self->fit, &divisor, theta, out, self->divisor_gradient, error)
                         : WILKS_OK;
}

/* A ratio is multiplied out, so that a search can cross its pole. */
static wilks_status linearize(const void *job, const double *theta, wk_echelon *out, wilks_error *error) {
    const wk_restricted *self = job;
    for (size_t k = 0; k < self->count; k++) {
        double *row = wk_echelon_row(out, k);
        WK_TRY(wk_quantity_evaluate(self->fit, &self->equations[k], theta, &row[out->size], row, error));
        row[out->size] -= self->targets[k];
        if (!self->equations[k].denominator) continue;
        double divisor;
        WK_TRY(evaluate_divisor(self, k, theta, &divisor, error));
        for (size_t j = 0; j < out->size; j++) row[j] = row[j] * divisor + row[out->size] * self->divisor_gradient[j];
        row[out->size] *= divisor;
    }
    return WILKS_OK;
}

wilks_status wk_restricted_new(const wilks_context *ctx, const wilks_fit *fit, wk_quantities equations, wk_arena *arena,
                               wk_restricted **out, wilks_error *error) {
    const wk_likelihood *lik = fit->likelihood;
    const size_t first = fit->constraint.count, count = first + equations.count, size = lik->size;
    if (count > WK_MAX_CONSTRAINTS || count * size > MOST_ENTRIES)
        return wk_fail(error, WILKS_ERR_LIMIT, "%zu equations in %zu parameters are too many to impose", count, size);
    wk_restricted *self = *out = wk_new(arena, wk_restricted, 1);
    wk_quantity *all = wk_new(arena, wk_quantity, count);
    double *scale = wk_new(arena, double, size);
    if (arena->failed) return wk_out_of_memory(error);
    *self = (wk_restricted){.ctx = ctx,
                            .fit = fit,
                            .equations = all,
                            .first = first,
                            .count = count,
                            .targets = wk_new(arena, double, count),
                            .optimum = wk_optimum_new(arena, lik),
                            .system = wk_echelon_new(arena, count, size),
                            .multipliers = wk_new(arena, double, count),
                            .linear = true,
                            .scale = scale,
                            .divisor_gradient = wk_new(arena, double, size),
                            .surface = {linearize, self, count, scale},
                            .trial = wk_optimum_new(arena, lik),
                            .gram = wk_matrix_new(arena, count, 0),
                            .gram_factor = wk_cholesky_new(arena, count, 0),
                            .start = wk_new(arena, double, 2 * size + count),
                            .preference = wk_new(arena, double, size),
                            .rows = wk_new(arena, double, (count * size)),
                            .held = wk_new(arena, bool, size)};
    for (size_t k = 0; k < count; k++) {
        all[k] = k < first ? fit->constraint.equations[k] : equations.items[k - first];
        self->linear &= wk_quantity_linear(&all[k]);
    }
    for (size_t j = 0; j < size; j++) scale[j] = wk_parameter_scale(fit, j);
    if (!self->linear && size > LARGEST_CURVED)
        return wk_fail(error, WILKS_ERR_LIMIT, "a non-linear equation can be imposed on at most %d parameters",
                       LARGEST_CURVED);
    /* Where the information vanishes the optimiser can lose hold of a linear equation, so it is eliminated instead. */
    if (!self->linear || fit->domains || (fit->optimum.outcome == WILKS_OUTCOME_NO_MLE && size <= LARGEST_ELIMINATED)) {
        self->restriction = wk_restriction_new(arena, lik, &self->surface);
        if (lik->diagonal) self->trial.at.information = wk_matrix_new(arena, size, 0);
    }
    return arena->failed ? wk_out_of_memory(error) : WILKS_OK;
}

static double clamp(const wk_likelihood *lik, size_t j, double value) {
    if (lik->lower && value < lik->lower[j]) return lik->lower[j];
    return lik->upper && value > lik->upper[j] ? lik->upper[j] : value;
}

/* `*reduced` is false where the equations are not finite. */
static wilks_status reduce(wk_restricted *self, const double *theta, bool *reduced, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    for (size_t j = 0; j < lik->size; j++) {
        const bool on_bound = (lik->lower && theta[j] <= lik->lower[j]) || (lik->upper && theta[j] >= lik->upper[j]);
        const bool runs = wk_parameter_runs(self->fit, j);
        if (runs) self->scale[j] = wk_parameter_scale_at(self->fit, j, theta);
        self->preference[j] = self->scale[j] * (on_bound || runs ? 1e-12 : 1);
    }
    WK_TRY(linearize(self, theta, &self->system, error));
    self->misfit = 0;
    for (size_t k = 0; k < self->count; k++) self->misfit += pow(wk_echelon_row(&self->system, k)[lik->size], 2);
    *reduced = wk_echelon_reduce(&self->system, self->preference);
    return WILKS_OK;
}

static size_t count_pivots(const wk_restricted *self, size_t from) {
    size_t count = 0;
    for (size_t k = from; k < self->count; k++) count += self->system.pivots[k] != SIZE_MAX;
    return count;
}

/* Whether the equations that depend on others agree with them. */
static bool consistent(const wk_restricted *self) {
    const wk_echelon *system = &self->system;
    for (size_t k = 0; k < system->count; k++) {
        const double *row = wk_echelon_row(system, k);
        double magnitude = 0;
        for (size_t i = 0; system->pivots[k] == SIZE_MAX && i < self->count; i++) {
            const wk_quantity *equation = &self->equations[i];
            double size = fabs(equation->constant) + fabs(self->targets[i]) + !wk_quantity_linear(equation);
            for (size_t t = 0; wk_quantity_linear(equation) && t < equation->count; t++) {
                const double term = equation->weights[t] * self->fit->estimates[equation->operands[t].coefficient];
                size += isfinite(term) ? fabs(term) : 1;
            }
            magnitude += fabs(row[system->size + 1 + i]) * size;
        }
        if (system->pivots[k] == SIZE_MAX && fabs(row[system->size]) > 1e-9 * magnitude) return false;
    }
    return true;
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
static wilks_status project(wk_restricted *self, route way, bool *landed, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    const size_t size = lik->size;
    double *theta = self->start, *step = theta + size;
    const int own_steps = way != BY_COVARIANCE ? 0 : self->linear ? 1 : 8;
    double misfit = INFINITY;
    *landed = false;
    for (int iteration = 0; iteration < (self->linear ? 8 + (int)self->count : 60) && !*landed; iteration++) {
        bool reduced;
        WK_TRY(reduce(self, theta, &reduced, error));
        if (!reduced && !iteration) break;
        *landed = reduced && wk_surface_reached(&self->surface, &self->system, theta);
        if (!reduced || (!self->linear && !*landed && self->misfit > misfit)) {
            for (size_t j = 0; j < size; j++) theta[j] = clamp(lik, j, theta[j] + (step[j] /= 2));
            continue;
        }
        misfit = self->misfit;
        if (!consistent(self)) {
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

static wilks_status approach(wk_restricted *self, wk_arena *arena, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    wk_penalty penalty;
    wk_optimum best = wk_optimum_new(arena, lik);
    WK_TRY(wk_penalty_new(arena, lik, &self->surface, self->fit->dispersion, self->start, &penalty, error));
    double previous = INFINITY;
    for (int round = 0; round < 30; round++) {
        WK_TRY(wk_newton_maximize(self->ctx, &penalty.base, self->start, NULL, &best, error));
        memcpy(self->start, best.theta, lik->size * sizeof *self->start);
        WK_TRY(linearize(self, self->start, &penalty.system, error));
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

/* Puts self->start on the equations by one route. Fails with WILKS_ERR_DOMAIN if it does not get there. */
static wilks_status travel(wk_restricted *self, route way, const double *near, wilks_error *error) {
    for (size_t j = 0; j < self->system.size; j++) self->start[j] = way == FROM_ORIGIN ? 0 : near[j];
    wk_arena arena = {0};
    const wilks_status status = way == BY_PENALTY ? approach(self, &arena, error) : WILKS_OK;
    wk_arena_free(&arena);
    WK_TRY(status);
    bool landed;
    WK_TRY(project(self, way, &landed, error));
    /* Where a gradient vanishes, as that of a * b does at 0, an equation would seem to hold nothing. */
    return landed && count_pivots(self, 0) >= self->rank ? WILKS_OK : WILKS_ERR_DOMAIN;
}

/* Holds the parameter of each equation that has only one, and returns how many rows the others make. */
static size_t sort_equations(wk_restricted *self, size_t *pivots) {
    const size_t size = self->system.size;
    size_t rows = 0;
    memset(self->held, 0, size);
    *pivots = 0;
    for (size_t k = 0; k < self->count; k++) {
        if (self->system.pivots[k] == SIZE_MAX) continue;
        const double *row = wk_echelon_row(&self->system, k);
        size_t entries = 0;
        for (size_t j = 0; j < size; j++) entries += row[j] != 0;
        ++*pivots;
        if (entries == 1 || self->restriction) self->held[self->system.pivots[k]] = true;
        if (entries > 1) memcpy(self->rows + rows++ * size, row, size * sizeof *row);
    }
    return rows;
}

static wilks_status stay(wk_restricted *self, wilks_error *error) {
    const wk_likelihood *lik = self->fit->likelihood;
    wk_optimum *trial = &self->trial;
    memcpy(trial->theta, self->start, lik->size * sizeof *self->start);
    memset(trial->at_bound, 0, lik->size);
    trial->outcome = WILKS_OUTCOME_OK, trial->iterations = trial->wall_count = 0;
    WK_TRY(wk_evaluate(self->ctx, lik, trial->theta, WK_WANT_SCORE, &trial->at, error));
    return isfinite(trial->at.value) ? WILKS_OK : WILKS_ERR_DOMAIN;
}

static wilks_status complete(wk_restricted *self, wilks_error *error) {
    bool solved;
    WK_TRY(wk_restriction_complete(self->restriction, self->trial.theta, &solved, error));
    if (solved)
        WK_TRY(wk_evaluate(self->ctx, self->fit->likelihood, self->trial.theta, WK_WANT_SCORE, &self->trial.at, error));
    return solved && isfinite(self->trial.at.value) ? WILKS_OK : WILKS_ERR_DOMAIN;
}

/* The pivots may turn out badly placed as the point moves, so each round chooses them afresh. */
static wilks_status climb_surface(wk_restricted *self, wk_newton_options *options, wilks_error *error) {
    wk_optimum *trial = &self->trial;
    options->max_iterations = self->fit->domains ? 12 : 40;
    for (int round = 0; round < (self->fit->domains ? 2 : 5); round++) {
        const wk_likelihood *lik = wk_restriction_start(self->restriction, self->start, self->system.pivots);
        bool reduced;
        size_t pivots;
        WK_TRY(wk_newton_maximize(self->ctx, lik, self->start, options, trial, error));
        WK_TRY(complete(self, error));
        if (trial->outcome != WILKS_OUTCOME_NOT_CONVERGED) break;
        memcpy(self->start, trial->theta, lik->size * sizeof *self->start);
        WK_TRY(reduce(self, self->start, &reduced, error));
        if (!reduced) break;
        sort_equations(self, &pivots);
    }
    return WILKS_OK;
}

/* For kinks, and for other parameters that run to a limit. */
static wilks_status search_surface(wk_restricted *self, wk_arena *arena, wilks_error *error) {
    const wilks_fit *fit = self->fit;
    const wk_likelihood *lik = wk_restriction_start(self->restriction, self->start, self->system.pivots);
    wk_domain *domains = wk_arena_copy(arena, fit->domains, lik->size, sizeof *domains);
    if (!domains) return wk_out_of_memory(error);
    for (size_t j = 0; j < lik->size; j++)
        if (self->held[j]) domains[j] = (wk_domain){self->start[j], self->start[j], true, true, false};
    const wk_search search = {.levels = {{lik, NULL}},
                              .level_count = 1,
                              .scout = lik,
                              .domains = domains,
                              .kinked = wk_fit_has(fit, WK_NOT_SMOOTH) ? fit->irregular : NULL,
                              .seeds = self->start,
                              .seed_count = 1,
                              .brisk = true,
                              .max_iterations = 60};
    wk_found found;
    WK_TRY(wk_search_run(self->ctx, arena, &search, &found, error));
    double steepest = 0;
    for (size_t j = 0; j < lik->size; j++) {
        if (!self->held[j])
            steepest = fmax(steepest, fabs(found.best.at.score[j]) * wk_parameter_scale_at(fit, j, found.best.theta));
        self->trial.theta[j] = found.best.theta[j];
        self->trial.at_bound[j] = !self->held[j] && found.best.fates[j] == WK_FATE_ON_BOUND;
    }
    /* Slopes that are found by differences can keep a search from settling where there is nothing left to gain. */
    self->trial.outcome =
        found.best.outcome == WILKS_OUTCOME_NOT_CONVERGED && steepest < 1e-4 ? WILKS_OUTCOME_OK : found.best.outcome;
    if (found.best.unbounded) self->trial.outcome = WILKS_OUTCOME_NOT_CONVERGED;
    return complete(self, error);
}

static bool has_drifted(const wk_restricted *self, size_t rows) {
    const size_t size = self->system.size;
    for (const double *row = self->rows; row < self->rows + rows * size; row += size) {
        double drift = 0, allowed = 0;
        for (size_t j = 0; j < size; j++) {
            drift += row[j] * (self->trial.theta[j] - self->start[j]);
            allowed += fabs(row[j]) * (1e-6 * self->scale[j] + 1e-10 * fabs(self->start[j]));
        }
        if (!(fabs(drift) <= allowed)) return true;
    }
    return false;
}

/* From self->start into self->trial. Fails with WILKS_ERR_DOMAIN when the likelihood is not finite there. */
static wilks_status climb(wk_restricted *self, wilks_error *error) {
    const wilks_fit *fit = self->fit;
    size_t pivots;
    const size_t rows = sort_equations(self, &pivots);
    if (pivots == fit->likelihood->size) return stay(self, error);
    const bool awkward =
        wk_fit_has(fit, WK_NOT_SMOOTH | WK_MOVING_SUPPORT | WK_MIXTURE) || fit->optimum.outcome == WILKS_OUTCOME_NO_MLE;
    const bool has_search = !rows && fit->methods->maximize;
    wk_newton_options options = {.held = self->held,
                                 .tolerance = self->thorough ? 0 : 1e-13 / fit->likelihood->observations};
    if (rows && self->restriction) {
        WK_TRY(climb_surface(self, &options, error));
    } else if (!has_search || !awkward) {
        options.constraints = self->rows, options.constraint_count = rows;
        WK_TRY(wk_newton_maximize(self->ctx, fit->likelihood, self->start, &options, &self->trial, error));
        if (has_drifted(self, rows))
            self->trial.outcome = WILKS_OUTCOME_NOT_CONVERGED, self->trial.decrement = INFINITY;
    } else {
        self->trial.outcome = WILKS_OUTCOME_NOT_CONVERGED;
    }
    if (self->trial.outcome != WILKS_OUTCOME_NOT_CONVERGED) return WILKS_OK;
    if (has_search) return fit->methods->maximize(self->ctx, fit, self->start, self->held, &self->trial, error);
    if (!fit->domains) return WILKS_OK;
    wk_arena arena = {0};
    const wilks_status status = search_surface(self, &arena, error);
    wk_arena_free(&arena);
    return status;
}

static void keep_trial(wk_restricted *self) {
    const wk_optimum kept = self->optimum;
    self->optimum = self->trial;
    self->trial = kept;
    self->trial.at.information = self->optimum.at.information;
    self->optimum.at.information = kept.at.information;
}

/* A search that runs off towards a limit of some other parameter still finds the supremum. */
static bool settled(const wk_restricted *self) {
    const wk_optimum *trial = &self->trial;
    return trial->outcome != WILKS_OUTCOME_NOT_CONVERGED ||
           (!self->fit->domains && (self->linear || self->fit->optimum.outcome == WILKS_OUTCOME_NO_MLE) &&
            trial->iterations && fabs(trial->decrement) < 1e-7 * self->fit->dispersion);
}

static bool applies(const wilks_fit *fit, route way) {
    if (way == BY_COVARIANCE) return !fit->information.indefinite && fit->optimum.outcome != WILKS_OUTCOME_NO_MLE;
    return way == BY_PIVOTS || fit->terms;
}

/* Leaves the optimum as it was unless the result is WK_REACHED. */
static wilks_status try_routes(wk_restricted *self, const double *near, wk_reach *reach, wilks_error *error) {
    static const route usual[] = {BY_COVARIANCE, BY_PIVOTS, FROM_ORIGIN, BY_PENALTY};
    static const route receding[] = {FROM_ORIGIN, BY_PIVOTS, BY_COVARIANCE, BY_PENALTY};
    const wilks_fit *fit = self->fit;

    const bool far_out = near == fit->optimum.theta && fit->optimum.outcome == WILKS_OUTCOME_NO_MLE;
    const bool one_peak = self->linear && (wk_fit_has(fit, WK_CONCAVE) || fit->terms);
    *reach = WK_OUTSIDE;
    for (size_t i = 0; i < ROUTES && !self->contradictory; i++) {
        const route way = far_out ? receding[i] : usual[i];
        if (!applies(fit, way)) continue;
        if (way == BY_PENALTY && *reach == WK_REACHED) break;
        wilks_status status = travel(self, way, near, error);
        if (!status) status = climb(self, error);
        if (status == WILKS_ERR_DOMAIN) continue;
        if (status) return status;
        if (!settled(self)) {
            if (*reach == WK_OUTSIDE) *reach = WK_LOST;
            continue;
        }
        if (*reach != WK_REACHED || self->trial.at.value > self->optimum.at.value + self->optimum.at.noise)
            keep_trial(self);
        *reach = WK_REACHED;
        if (one_peak || !self->thorough) break;
    }
    return WILKS_OK;
}

/* Moves the targets from where the fit has them in steps as long as the domain allows. `work` has room for a theta and
 * two sets of targets. */
static wilks_status creep(wk_restricted *self, double *work, wilks_error *error) {
    const wilks_fit *fit = self->fit;
    const size_t size = fit->likelihood->size, count = self->count;
    double *goal = memcpy(work + size, self->targets, count * sizeof *work), *origin = goal + count;
    for (size_t k = 0; k < count; k++)
        WK_TRY(wk_quantity_evaluate(fit, &self->equations[k], fit->optimum.theta, &origin[k], NULL, error));
    memcpy(work, fit->optimum.theta, size * sizeof *work);
    double left = 1, share = 0.5, gain = INFINITY, value = fit->optimum.at.value;
    wk_reach last = WK_OUTSIDE;
    bool at_edge = false;
    for (int step = 0; step < 150 && left > 0 && share > 1e-4 && !at_edge; step++) {
        const double next = left * (1 - share);
        for (size_t k = 0; k < count; k++) self->targets[k] = goal[k] + next * (origin[k] - goal[k]);
        WK_TRY(try_routes(self, work, &last, error));
        if (last != WK_REACHED) {
            share = share == 1 ? 0.9 : share / 2;
            continue;
        }
        memcpy(work, self->optimum.theta, size * sizeof *work);
        gain = fabs(self->optimum.at.value - value), value = self->optimum.at.value;
        left = next, share = fmin(1, 2 * share);
        at_edge = left > 0 && (left < 1e-12 || (left < 1e-5 && gain < 1e-7 * fit->dispersion));
    }
    memcpy(self->targets, goal, count * sizeof *goal);
    self->reach = left == 0 ? WK_REACHED : at_edge || left < 1e-6 ? WK_APPROACHED : last == WK_OUTSIDE ? last : WK_LOST;
    return WILKS_OK;
}

wilks_status wk_restricted_survey(wk_restricted *self, wilks_error *error) {
    bool reduced;
    WK_TRY(reduce(self, self->fit->optimum.theta, &reduced, error));
    self->df = self->count - self->first;
    if (reduced) self->df = count_pivots(self, self->first);
    self->contradictory = reduced && self->linear && !consistent(self);
    for (size_t k = 0; k < self->count; k++) self->multipliers[k] = NAN;
    return WILKS_OK;
}

wilks_status wk_restricted_run(wk_restricted *self, const double *near, wilks_error *error) {
    if (!self->linear && !self->rank) {
        WK_TRY(wk_restricted_survey(self, error));
        self->rank = count_pivots(self, 0);
    }
    WK_TRY(try_routes(self, near ? near : self->fit->optimum.theta, &self->reach, error));
    if (self->reach != WK_REACHED && self->thorough && !self->contradictory) {
        wk_arena arena = {0};
        double *work = wk_new(&arena, double, self->system.size + 2 * self->count);
        const wilks_status status = work ? creep(self, work, error) : wk_out_of_memory(error);
        wk_arena_free(&arena);
        WK_TRY(status);
    }
    bool reduced = false;
    if (self->reach == WK_REACHED || self->reach == WK_APPROACHED)
        WK_TRY(reduce(self, self->optimum.theta, &reduced, error));
    if (!reduced || count_pivots(self, 0) < self->rank) return wk_restricted_survey(self, error);
    self->df = count_pivots(self, self->first);
    wk_echelon_express(&self->system, self->optimum.at.score, self->multipliers);
    for (size_t k = 0; k < self->count; k++) {
        double divisor;
        WK_TRY(evaluate_divisor(self, k, self->optimum.theta, &divisor, error));
        self->multipliers[k] *= self->optimum.wall_count ? NAN : divisor; /* a wall's push is in the score too */
    }
    return WILKS_OK;
}

double wk_restricted_drop(const wk_restricted *self) {
    if (self->reach == WK_OUTSIDE) return INFINITY;
    if (self->reach == WK_LOST) return NAN;
    const double fall = self->fit->optimum.at.value - self->optimum.at.value;
    return fall <= self->optimum.at.noise ? 0 : 2 * fall / self->fit->dispersion;
}
