/* A search from many starting values. The draws are seeded, so a fit always gives the same answer. */
#include "model/nls/starts.h"
#include "numeric/random.h"

#include <stdlib.h>
#include <string.h>

enum { DRAWS = 32, DESCENTS = 4, MOST_ROUNDS = 32 }; /* a round has DRAWS for each parameter sought */

void wk_curve_draw(const wk_guess *guesses, size_t size, size_t number, double *theta) {
    wk_random random = wk_random_stream(1, number);
    const double scatter = number ? 1 + (double)(number % 3) * 0.75 : 0; /* of the logarithm */
    size_t places = 0, placed = 0;
    for (size_t j = 0; j < size; j++) places += guesses[j].located;
    for (size_t j = 0; j < size; j++) {
        const wk_guess *guess = &guesses[j];
        const double kind = number ? wk_random_uniform(&random) : 0, place = number ? wk_random_uniform(&random) : 0.5;
        const double factor = exp(scatter * wk_random_normal(&random)), range = guess->greatest - guess->least;
        if (guess->power != 0 && number &&
            kind < 0.85) /* evenly, up to all, a quarter or a sixteenth of what can be seen */
            theta[j] = guess->radian * pow(place * guess->most_radians /
                                               (kind < 0.35  ? 1
                                                : kind < 0.7 ? 4
                                                             : 16),
                                           guess->power);
        else if (!guess->located)
            theta[j] = (kind < 0.75 ? 1 : -1) * guess->scale * factor;
        else if (number % 5 == 0) /* each in a stretch of its own */
            theta[j] = guess->least + ((double)placed++ + place) / (double)places * range;
        else if (kind < 0.8)
            theta[j] = guess->least + place * range;
        else
            theta[j] = place < 0.5 ? guess->least - factor * range / 2 : guess->greatest + factor * range / 2;
    }
    /* In b + c*x, data far from 0 need a steep c and a b that cancels it. */
    for (size_t j = 0; j < size && number % 4 >= 2; j++) {
        const wk_guess *guess = &guesses[j];
        if (guess->partner_sign == 0 || guesses[guess->partner].located) continue;
        const double range = guess->greatest - guess->least, place = guess->least + wk_random_uniform(&random) * range;
        theta[guess->partner] = wk_random_normal(&random) * 6 / range;
        theta[j] = guess->partner_sign * theta[guess->partner] * place;
    }
}

typedef struct candidate {
    double value;
    size_t number;
} candidate;

static int best_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    return x->value != y->value ? (x->value < y->value) - (x->value > y->value)
                                : (x->number > y->number) - (x->number < y->number);
}

typedef struct search {
    wk_descent *descent;
    const wk_guess *guesses;
    const double *given;
    wk_curve_point *best, point;
    candidate *candidates;
    const double *anchor;     /* NULL, or a point from which each draw differs in only some parameters */
    size_t nonlinear, narrow; /* parameters; the second are those of peaks and waves, whose basins are narrow */
    size_t draws;             /* in a round */
    size_t confirmations;     /* descents that ended at the best value */
    double minima[DESCENTS * MOST_ROUNDS];
    size_t minimum_count;
} search;

static bool is_minimum(const wk_curve_point *point) { return wk_curve_is_minimum(point, point->at.information.size); }

/* Moves one or two neighbouring non-linear parameters, as one peak or wave of several, and leaves the rest. */
static void keep_most(search *self, size_t number) {
    const size_t p = self->descent->lik->size, count = self->nonlinear;
    for (size_t j = 0, place = 0; j < p; j++) {
        if (self->descent->linear[j]) continue;
        const size_t past = (place++ + count - number / 2 % count) % count;
        if (past > number % 2) self->point.theta[j] = self->anchor[j];
    }
}

static wilks_status glimpse(search *self, size_t number, wilks_error *error) {
    const size_t p = self->descent->lik->size;
    wk_curve_draw(self->guesses, p, number, self->point.theta);
    if (self->anchor) keep_most(self, number);
    for (size_t j = 0; self->given && j < p; j++)
        if (!isnan(self->given[j])) self->point.theta[j] = self->given[j];
    return wk_descent_glimpse(self->descent, &self->point, error);
}

/* Settles a tie, as between a frequency and its aliases, in favour of what is nearer the guesses. */
static double oddness(const search *self, const wk_curve_point *point) {
    double sum = 0;
    for (size_t j = 0; j < self->descent->lik->size; j++) sum += log1p(fabs(point->theta[j]) / self->guesses[j].scale);
    return sum;
}

static void record(search *self) {
    const wk_curve_point *point = &self->point;
    if (!isfinite(point->at.value)) return;
    const double gain = point->at.value - self->best->at.value;
    size_t k = 0;
    while (k < self->minimum_count && fabs(self->minima[k] - point->at.value) > wk_curve_tie(point)) k++;
    if (k == self->minimum_count && is_minimum(point)) self->minima[self->minimum_count++] = point->at.value;
    if (gain < -wk_curve_tie(point)) return;
    self->confirmations = gain > wk_curve_tie(point) ? 1 : self->confirmations + !self->anchor;
    const bool plainer = !is_minimum(self->best) || oddness(self, point) < oddness(self, self->best) - 0.01;
    if (gain > wk_curve_tie(point) || (is_minimum(point) && plainer)) wk_curve_point_copy(self->best, point);
}

static wilks_status descend(search *self, wilks_error *error) {
    self->descent->to_beat = self->best->at.value;
    const wilks_status status = wk_descent_run(self->descent, &self->point, error);
    self->descent->to_beat = -INFINITY;
    if (!status) record(self);
    return status;
}

/* Two terms can merge, with huge amplitudes that cancel, to mimic two that belong side by side. The curve is then most
 * sensitive to a parameter of theirs. Makes a start from the best point with that one nudged. */
static void part_twins(search *self, size_t round) {
    const size_t p = self->descent->lik->size;
    size_t chosen = 0;
    double most = -1;
    for (size_t j = 0; j < p; j++) {
        const wk_guess *guess = &self->guesses[j];
        const double unit = guess->located ? guess->greatest - guess->least : self->best->theta[j];
        const double sensitivity = unit * unit * self->best->at.information.rect[j * p + j];
        if (!self->descent->linear[j] && sensitivity > most) most = sensitivity, chosen = j;
        self->point.theta[j] = self->descent->linear[j] ? 0 : self->best->theta[j];
    }
    const wk_guess *guess = &self->guesses[chosen];
    wk_random random = wk_random_stream(2, round);
    const double nudge = wk_random_normal(&random);
    double *theta = &self->point.theta[chosen];
    *theta = guess->located ? *theta + nudge * (guess->greatest - guess->least) / 20 : *theta * exp(nudge);
}

/* The draw so far that moved two parameters at the least cost. Those are likely to be a peak that does no work. */
static size_t idlest_pair(const search *self, size_t drawn) {
    const candidate *best = self->candidates + 1;
    for (const candidate *one = best; one < self->candidates + drawn; one += 2)
        if (one->value > best->value) best = one;
    return best->number;
}

static wilks_status run_round(search *self, size_t round, wilks_error *error) {
    const size_t cycle = 2 * self->nonlinear, even_draws = wk_max(self->draws / 2, cycle);
    size_t drawn = 0;
    for (; drawn < self->draws && self->descent->spent < WK_DESCENT_BUDGET * 0.6; drawn++) {
        size_t number = round * self->draws + drawn;
        if (self->anchor && cycle && drawn >= even_draws)
            number = number * cycle + idlest_pair(self, even_draws) % cycle;
        WK_TRY(glimpse(self, number, error));
        self->candidates[drawn] = (candidate){self->point.at.value, number};
    }
    qsort(self->candidates, drawn, sizeof *self->candidates, best_first);
    /* The very best draws tend to share a basin, so later descents start from further down the list. */
    for (size_t k = 0; k < (self->anchor ? DESCENTS / 2 : DESCENTS); k++) {
        WK_TRY(glimpse(self, self->candidates[k * k * drawn / (2 * DESCENTS * DESCENTS)].number, error));
        WK_TRY(descend(self, error));
    }
    if (!self->anchor || is_minimum(self->best)) return WILKS_OK;
    part_twins(self, round);
    return descend(self, error);
}

/* Each round that turns up another minimum asks for more evidence that the best has been found. */
static wilks_status run(search *self, size_t rounds, double *anchor, wk_rivals *rivals, wilks_error *error) {
    bool hops = false;
    for (size_t round = 0; round < rounds && self->descent->spent < WK_DESCENT_BUDGET / 2; round++) {
        const double before = self->best->at.value;
        self->anchor = hops ? memcpy(anchor, self->best->theta, self->descent->lik->size * sizeof *anchor) : NULL;
        WK_TRY(run_round(self, round, error));
        const bool gained = self->best->at.value - before > wk_curve_tie(self->best);
        /* Hops from the best point take turns with fresh draws, and go on while they gain. */
        hops = (!hops || gained) && (self->minimum_count > 1 || self->narrow) && isfinite(self->best->at.value);
        const bool rugged = self->minimum_count > 1 && 2 * self->minimum_count > round;
        if (round >= 4 * self->narrow && self->confirmations >= (is_minimum(self->best) ? 3 : 12) && !rugged) break;
    }
    if (!isfinite(self->best->at.value)) return WILKS_OK;
    const double near =
        4 * fabs(self->best->at.value) / self->descent->lik->observations; /* a likelihood ratio of e^2 */
    *rivals = (wk_rivals){.unsure = self->minimum_count > 1 && self->confirmations<2, .lost = self->narrow> 2 &&
                                    self->confirmations < 2 && !is_minimum(self->best)};
    for (size_t k = 0; k < self->minimum_count; k++) {
        const double gap = self->best->at.value - self->minima[k];
        rivals->contested |= gap > wk_curve_tie(self->best) && gap < 5 * near;
        rivals->near += gap > wk_curve_tie(self->best) && gap < near;
    }
    return WILKS_OK;
}

wilks_status wk_curve_search(wk_descent *descent, const wk_guess *guesses, const double *given, wk_curve_point *best,
                             wk_rivals *rivals, wilks_error *error) {
    const size_t p = descent->lik->size;
    size_t unknown = 0, narrow = 0;
    for (size_t j = 0; j < p; j++) {
        if (descent->linear[j] || (given && !isnan(given[j]))) continue;
        unknown += guesses[j].periodic ? 4 : 1, narrow += guesses[j].located || guesses[j].power != 0;
    }

    wk_arena arena = {0};
    search self = {descent,
                   guesses,
                   given,
                   best,
                   wk_curve_point_new(&arena, descent->lik),
                   .narrow = narrow,
                   .draws = unknown ? DRAWS * wk_min(unknown, 8) : 1};
    for (size_t j = 0; j < p; j++) self.nonlinear += !descent->linear[j];
    self.candidates = wk_new(&arena, candidate, self.draws);
    double *anchor = wk_new(&arena, double, p);
    const size_t rounds = !unknown ? 1 : p > 20 && !narrow ? 3 : MOST_ROUNDS;
    const wilks_status status = arena.failed ? wk_out_of_memory(error) : run(&self, rounds, anchor, rivals, error);
    wk_arena_free(&arena);
    return status;
}
