/* The first row whose mean a step takes to the edge of its range, as under a log-binomial or identity-Poisson model. */
#include "model/glm/likelihood.h"

#include <string.h>

typedef struct searching {
    wk_glm_sweep sweep;
    wk_glm_sweep step;
    size_t size; /* of a `meeting` */
} searching;

typedef struct meeting {
    double fraction;
    double normal[]; /* laid out as X'u */
} meeting;

static void start(const void *job, void *partial) {
    (void)job;
    ((meeting *)partial)->fraction = INFINITY;
}

static void merge(const void *job, void *into, const void *next) {
    if (((const meeting *)next)->fraction < ((meeting *)into)->fraction)
        memcpy(into, next, ((const searching *)job)->size);
}

static wilks_status accumulate(const void *argument, const wk_rows *rows, void *space, void *partial,
                               wilks_error *error) {
    (void)error;
    const searching *job = argument;
    const wk_law_of_rows *law = &job->sweep.glm->law;
    wk_glm_scratch *scratch = space;
    const wk_family_rows *block = &scratch->rows;
    meeting *nearest = partial;
    for (size_t first = 0; first < rows->count; first += WK_BLOCK) {
        double movement[WK_BLOCK];
        wk_glm_load(&job->sweep, rows, first, scratch);
        wk_glm_movement(&job->sweep, scratch, job->step.flat, movement);
        for (size_t i = 0; i < block->count; i++) {
            const double outward = movement[i] > 0 ? 1 : -1, wall = outward > 0 ? law->ceiling : law->floor;
            const double gap = outward * (wall - block->predictor[i]), fraction = fmax(gap, 0) / fabs(movement[i]);
            const bool passes = fabs(movement[i]) - gap > law->slack / 2;
            if (!passes || block->weight[i] == 0 || block->response[i] != (outward > 0) ||
                fraction >= nearest->fraction)
                continue;
            double row[WK_BLOCK] = {0};
            row[i] = outward;
            memset(nearest, 0, job->size);
            nearest->fraction = fraction;
            job->sweep.sums->scores(&scratch->block, row, nearest->normal);
        }
    }
    return WILKS_OK;
}

wilks_status wk_glm_wall(const wilks_context *ctx, const wk_likelihood *lik, const double *theta, const double *step,
                         wk_wall *out, wilks_error *error) {
    const wk_glm *glm = (const wk_glm *)lik;
    out->fraction = INFINITY;
    if (!wk_law_has_walls(&glm->law)) return WILKS_OK;
    wk_arena arena = {0};
    const searching job = {wk_glm_sweep_new(wk_context_isa(ctx), &arena, glm, theta),
                           wk_glm_sweep_new(wk_context_isa(ctx), &arena, glm, step),
                           sizeof(meeting) + glm->basis.sums.score_size * sizeof(double)};
    meeting *nearest = wk_arena_alloc(&arena, 1, job.size);
    wk_pass pass = wk_glm_pass(&job.sweep, job.size, false, accumulate);
    pass.start = start, pass.merge = merge;
    const wilks_status status =
        arena.failed ? wk_out_of_memory(error) : wk_frame_fold(ctx, glm->data->frame, &pass, nearest, error);
    if (!status) {
        out->fraction = nearest->fraction;
        memset(out->normal, 0, lik->size * sizeof(double));
        wk_basis_collect(&glm->basis, nearest->normal, out->normal, NULL);
    }
    wk_arena_free(&arena);
    return status;
}
