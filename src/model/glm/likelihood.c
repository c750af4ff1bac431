/* One sweep over a cache-sized block does it all: predictor, link, likelihood, score and information. */
#include "model/glm/likelihood.h"

#include <string.h>

wk_glm_sweep wk_glm_sweep_new(wk_isa isa, wk_arena *arena, const wk_glm *glm, const double *theta) {
    const wk_glm_sweep sweep = {glm, WK_KERNELS(isa, wk_block_kernels), WK_KERNELS(isa, wk_family_kernels),
                                wk_new(arena, double, glm->basis.sums.score_size)};
    if (sweep.flat && theta) wk_basis_spread(&glm->basis, theta, sweep.flat);
    return sweep;
}

static void prepare(const void *job, void *scratch) {
    wk_block_prepare(&((const wk_glm_sweep *)job)->glm->basis, false, &((wk_glm_scratch *)scratch)->block);
}

static double row_cost(const wk_glm *glm, bool information) { return 4 + wk_block_cost(&glm->basis, information); }

wk_pass wk_glm_pass(const wk_glm_sweep *job, size_t partial_size, bool information,
                    wilks_status (*accumulate)(const void *, const wk_rows *, void *, void *, wilks_error *)) {
    const wk_glm *glm = job->glm;
    return (wk_pass){.job = job,
                     .partial_size = partial_size,
                     .scratch_size = offsetof(wk_glm_scratch, block) + wk_block_size(&glm->basis, false),
                     .row_cost = row_cost(glm, information),
                     .thinning = glm->thinning,
                     .precise = glm->basis.replacement_count > 0,
                     .prepare = prepare,
                     .accumulate = accumulate};
}

void wk_glm_movement(const wk_glm_sweep *sweep, const wk_glm_scratch *scratch, const double *flat, double *out) {
    memset(out, 0, WK_BLOCK * sizeof *out);
    sweep->design->predict(&scratch->block, flat, out);
}

void wk_glm_load(const wk_glm_sweep *sweep, const wk_rows *rows, size_t first, wk_glm_scratch *scratch) {
    const wk_glm *glm = sweep->glm;
    wk_family_rows *block = &scratch->rows;
    wk_regression_load(glm->data, rows, first, block);
    sweep->design->load(&scratch->block, rows, first);
    sweep->design->predict(&scratch->block, sweep->flat, block->predictor);
    if (glm->receding) {
        double movement[WK_BLOCK];
        wk_glm_movement(sweep, scratch, glm->receding, movement);
        for (size_t i = 0; i < block->count; i++)
            if (fabs(movement[i]) > glm->receded) block->weight[i] = 0;
        block->weighted = true;
    }
}

void wk_glm_assess(const wk_glm_sweep *sweep, bool observed, bool detailed, wk_family_rows *block,
                   wk_family_sums *sums) {
    /* A row of no weight must still be inside the domain, or its 0 would become NaN. */
    const wk_glm *glm = sweep->glm;
    const size_t first = glm->receding || glm->data->failures ? 0 : block->count, end = (block->count + 7) / 8 * 8;
    const double safe = first < end ? glm->law.link->predictor(0.5) : 0;
    for (size_t i = first; i < end; i++)
        if (block->weight[i] == 0) block->predictor[i] = safe;
    sweep->family->assess(&glm->law, observed, detailed, block, sums);
}

typedef struct evaluating {
    wk_glm_sweep sweep;
    unsigned want;
    bool shape;
    size_t cross_at;
} evaluating;

enum { HEADER = 8 }; /* doubles, for the wk_family_sums before the design's */

static wilks_status accumulate(const void *argument, const wk_rows *rows, void *space, void *partial,
                               wilks_error *error) {
    (void)error;
    const evaluating *job = argument;
    wk_glm_scratch *scratch = space;
    wk_family_rows *block = &scratch->rows;
    double *sums = (double *)partial + HEADER;
    const bool information = job->want & WK_WANT_INFORMATION;
    for (size_t first = 0; first < rows->count; first += WK_BLOCK) {
        wk_glm_load(&job->sweep, rows, first, scratch);
        wk_glm_assess(&job->sweep, job->want & WK_WANT_OBSERVED, job->shape, block, partial);
        for (size_t i = 0; job->want & WK_WANT_PRODUCTS && i < block->count; i++)
            block->information[i] = block->score[i] * block->score[i] / (rows->freq ? rows->freq[first + i] : 1);
        if (job->want)
            job->sweep.design->accumulate(&scratch->block, block->score, information ? block->information : NULL, sums);
        if (job->shape && information)
            job->sweep.design->accumulate(&scratch->block, block->extra, NULL, sums + job->cross_at);
    }
    return WILKS_OK;
}

wilks_status wk_glm_evaluate(const wilks_context *ctx, const wk_glm *glm, const double *theta, unsigned want,
                             wk_evaluation *out, wk_shape_terms *shape, wilks_error *error) {
    const wk_basis *basis = &glm->basis;
    const bool information = want & WK_WANT_INFORMATION;
    const size_t own = information ? basis->sums.size : want ? basis->sums.score_size : 0;
    const size_t size = HEADER + own + (shape && information ? basis->sums.score_size : 0);
    wk_arena arena = {0};
    const evaluating job = {wk_glm_sweep_new(wk_context_isa(ctx), &arena, glm, theta), want, shape, own};
    double *total = wk_new(&arena, double, size);
    const wk_pass pass = wk_glm_pass(&job.sweep, size * sizeof *total, information, accumulate);
    const wilks_status status =
        arena.failed ? wk_out_of_memory(error) : wk_frame_fold(ctx, glm->data->frame, &pass, total, error);
    if (!status) {
        wk_family_sums sums;
        memcpy(&sums, total, sizeof sums);
        out->value = isfinite(sums.half_deviance) ? -sums.half_deviance : -INFINITY;
        out->noise = 4e-15 * (fabs(sums.half_deviance) + sums.magnitude);
        out->pearson = sums.pearson;
        if (want) wk_basis_collect(basis, total + HEADER, out->score, information ? &out->information : NULL);
        if (shape) shape->first = sums.by_shape, shape->second = sums.by_shape_2;
        if (shape && information) wk_basis_collect(basis, total + HEADER + own, shape->cross, NULL);
    }
    wk_arena_free(&arena);
    return status;
}

static wilks_status evaluate(const wilks_context *ctx, const wk_likelihood *lik, const double *theta, unsigned want,
                             wk_evaluation *out, wilks_error *error) {
    return wk_glm_evaluate(ctx, (const wk_glm *)lik, theta, want, out, NULL, error);
}

const wk_likelihood_methods wk_glm_likelihood = {evaluate, wk_glm_wall, wk_glm_recedes};

static bool is_concave(const wk_law_of_rows *law) {
    const wk_link_id link = law->link->id;
    if (law->variance == WK_BINOMIAL) return link != WK_CAUCHIT && link != WK_INVERSE && link != WK_INVERSE_SQUARE;
    if (law->variance == WK_POISSON) return link == WK_LOG_LINK || link == WK_IDENTITY || link == WK_SQRT;
    return link == WK_LOG_LINK && law->variance != WK_GAUSSIAN && law->variance != WK_INVERSE_GAUSSIAN &&
           law->power <= 2;
}

wk_glm wk_glm_new(const wk_regression *data, wk_basis basis, wk_law_of_rows law, double observations) {
    wk_glm glm = {.data = data, .basis = basis, .law = law};
    glm.lik = (wk_likelihood){.methods = &wk_glm_likelihood,
                              .size = basis.size,
                              .diagonal = basis.diagonal,
                              .observations = observations,
                              .unit = fmin(1, data->frame->total_weight / observations),
                              .flags = law.flags | (is_concave(&law) ? WK_CONCAVE : 0),
                              .information_cost = row_cost(&glm, true) / row_cost(&glm, false)};
    if (law.link->id == law.family->canonical_link) glm.lik.flags |= WK_CANONICAL | WK_CONCAVE;
    if (!wk_law_has_walls(&law)) glm.lik.flags |= WK_SCORING_HELPS;
    /* With many coefficients, solving with the information costs as much as gathering it. */
    const double rest = (double)(basis.size - basis.diagonal),
                 factoring = fmin(rest / 50, 8) * rest * (double)basis.size;
    glm.lik.information_cost += factoring / ((double)(data->frame->used + 1) * row_cost(&glm, false));
    return glm;
}

wk_glm wk_glm_aiming(const wk_glm *glm, double low, double high) {
    static const wk_likelihood_methods methods = {.evaluate = evaluate};
    wk_glm aiming = *glm;
    aiming.law.variance = WK_AIM, aiming.law.aim[0] = low, aiming.law.aim[1] = high;
    aiming.law.floor = aiming.law.ceiling = NAN;
    aiming.lik.methods = &methods, aiming.lik.flags = WK_DISPERSION | WK_CANONICAL;
    return aiming;
}
