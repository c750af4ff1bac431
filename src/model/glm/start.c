#include "model/glm/maximize.h"

#include <string.h>

static wilks_status is_inside(const wilks_context *ctx, const wk_glm *glm, const double *theta, bool *inside,
                              wilks_error *error) {
    wk_evaluation at;
    WK_TRY(wk_glm_evaluate(ctx, glm, theta, WK_WANT_VALUE, &at, NULL, error));
    *inside = isfinite(at.value);
    return WILKS_OK;
}

/* Least squares draw the predictors to the mean's, and then into ever wider intervals around it. */
static wilks_status aim(const wilks_context *ctx, const wk_glm *glm, double mean, wk_optimum *aimed, bool *inside,
                        wilks_error *error) {
    static const double shares[] = {1, 0.1, 1e-3, 1e-6};
    for (size_t k = 0; !*inside && k < WK_COUNT(shares); k++) {
        const double greatest = glm->law.range == WK_PROPORTION ? 1 - (1 - mean) * shares[k] : mean / shares[k];
        const double a = glm->law.link->predictor(mean * shares[k]), b = glm->law.link->predictor(k ? greatest : mean);
        const wk_glm aiming = wk_glm_aiming(glm, fmin(a, b), fmax(a, b));
        const wk_newton_options options = {.max_iterations = 30, .tolerance = 1e-6};
        WK_TRY(wk_newton_maximize(ctx, &aiming.lik, aimed->theta, &options, aimed, error));
        WK_TRY(is_inside(ctx, glm, aimed->theta, inside, error));
    }
    return WILKS_OK;
}

wilks_status wk_glm_feasible_start(const wilks_context *ctx, const wk_glm *glm, double mean, double *theta,
                                   wilks_error *error) {
    const wk_regression *data = glm->data;
    memset(theta, 0, glm->lik.size * sizeof *theta);
    bool inside = false;
    if (glm->basis.design->intercept && glm->basis.parameter_of[0] != SIZE_MAX) {
        double *intercept = &theta[glm->basis.parameter_of[0]];
        *intercept = glm->law.link->predictor(mean);
        for (size_t k = 0; k < data->formula.offset_count; k++)
            *intercept -= data->frame->summaries[data->offsets[k].index].centre;
        if (!data->formula.offset_count) return WILKS_OK;
        WK_TRY(is_inside(ctx, glm, theta, &inside, error));
        if (inside) return WILKS_OK;
    }
    wk_arena arena = {0};
    wk_optimum aimed = wk_optimum_new(&arena, &glm->lik);
    wilks_status status = arena.failed ? wk_out_of_memory(error) : aim(ctx, glm, mean, &aimed, &inside, error);
    if (!status) memcpy(theta, aimed.theta, glm->lik.size * sizeof *theta);
    wk_arena_free(&arena);
    if (status || inside) return status;
    return wk_fail(error, WILKS_ERR_DOMAIN,
                   "no coefficients give every row a mean that %s allows under the %s link; check the offset, add an "
                   "intercept or choose another link",
                   glm->law.family->name, glm->law.link->name);
}

/* The sample may lack a level or be separated where the data are not, so a weak prior ties theta to its start. */
typedef struct tethered {
    wk_glm glm;
    const double *anchor;
    double stiffness;
} tethered;

static wilks_status evaluate_tethered(const wilks_context *ctx, const wk_likelihood *lik, const double *theta,
                                      unsigned want, wk_evaluation *out, wilks_error *error) {
    const tethered *self = (const tethered *)lik;
    WK_TRY(wk_glm_evaluate(ctx, &self->glm, theta, want, out, NULL, error));
    for (size_t j = 0; j < lik->size; j++) {
        const double away = theta[j] - self->anchor[j];
        out->value -= self->stiffness * away * away / 2;
        if (want) out->score[j] -= self->stiffness * away;
        if (want & WK_WANT_INFORMATION) wk_matrix_add(&out->information, j, j, self->stiffness);
    }
    return WILKS_OK;
}

static wilks_status fit_sample(const wilks_context *ctx, tethered *sample, wk_optimum *optimum, wilks_error *error) {
    wk_likelihood *lik = &sample->glm.lik;
    WK_TRY(wk_evaluate(ctx, lik, sample->anchor, WK_WANT_VALUE, &optimum->at, error));
    sample->stiffness = (lik->flags & WK_DISPERSION ? -2 * optimum->at.value / lik->observations : lik->unit) / 8;
    /* The sample's own error is a decrement of about the number of parameters, and the last step is taken unchecked. */
    const wk_newton_options options = {.max_iterations = 12, .tolerance = (double)lik->size / lik->observations};
    return wk_newton_maximize(ctx, lik, sample->anchor, &options, optimum, error);
}

wilks_status wk_glm_sample_start(const wilks_context *ctx, const wk_glm *glm, double *theta, wilks_error *error) {
    static const wk_likelihood_methods methods = {.evaluate = evaluate_tethered};
    const size_t thinning = wk_min(16, glm->data->frame->used / wk_max(2048, 60 * glm->lik.size));
    const bool unbounded = glm->law.link->zero_at == -INFINITY && isnan(glm->law.ceiling);
    const double rest = (double)(glm->lik.size - glm->lik.diagonal);
    const bool factoring_dominates = rest * rest * (double)glm->lik.size / 50 >
                                     (double)glm->data->frame->used * wk_block_cost(&glm->basis, true) * 4;
    if (thinning < 4 || !unbounded || factoring_dominates) return WILKS_OK;
    tethered sample = {.glm = *glm, .anchor = theta};
    sample.glm.thinning = thinning;
    sample.glm.lik.methods = &methods;
    sample.glm.lik.observations /= (double)thinning;

    wk_arena arena = {0};
    wk_optimum optimum = wk_optimum_new(&arena, &glm->lik);
    const wilks_status status = arena.failed ? wk_out_of_memory(error) : fit_sample(ctx, &sample, &optimum, error);
    if (!status) memcpy(theta, optimum.theta, glm->lik.size * sizeof *theta);
    wk_arena_free(&arena);
    return status;
}
