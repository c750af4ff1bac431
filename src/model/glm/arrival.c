/* A vanishing decrement is not always an interior maximum. The likelihood may be flattening out for ever, and then the
 * steps stay long; or the score may vanish just on a wall, which the optimiser then never had to hold. */
#include "model/glm/maximize.h"

typedef struct checking {
    wk_glm_sweep sweep, step;
} checking;

typedef struct row_counts {
    double moving, on_wall;
} row_counts;

static wilks_status accumulate(const void *argument, const wk_rows *rows, void *space, void *partial,
                               wilks_error *error) {
    (void)error;
    const checking *job = argument;
    const wk_law_of_rows *law = &job->sweep.glm->law;
    const double least_unit = law->link->zero_at < 0 ? 1 : 0; /* other links' predictors have the response's units */
    wk_glm_scratch *scratch = space;
    const wk_family_rows *block = &scratch->rows;
    row_counts *counts = partial;
    for (size_t first = 0; first < rows->count; first += WK_BLOCK) {
        double movement[WK_BLOCK];
        wk_glm_load(&job->sweep, rows, first, scratch);
        wk_glm_movement(&job->sweep, scratch, job->step.flat, movement);
        for (size_t i = 0; i < block->count; i++) {
            const double eta = block->predictor[i], y = block->response[i];
            if (block->weight[i] == 0) continue;
            counts->moving += isinf(law->link->zero_at) && fabs(movement[i]) > 1e-3 * fmax(least_unit, fabs(eta));
            counts->on_wall +=
                (y == 0 && eta - law->floor <= law->slack) || (y == 1 && law->ceiling - eta <= law->slack);
        }
    }
    return WILKS_OK;
}

wilks_status wk_glm_check_arrival(const wilks_context *ctx, const wk_glm *glm, wk_optimum *optimum,
                                  wilks_error *error) {

    wk_arena arena = {0};
    const checking job = {wk_glm_sweep_new(wk_context_isa(ctx), &arena, glm, optimum->theta),
                          wk_glm_sweep_new(wk_context_isa(ctx), &arena, glm, optimum->step)};
    row_counts counts = {0};
    const wk_pass pass = wk_glm_pass(&job.sweep, sizeof counts, false, accumulate);
    const wilks_status status =
        arena.failed ? wk_out_of_memory(error) : wk_frame_fold(ctx, glm->data->frame, &pass, &counts, error);
    if (counts.on_wall > 0) optimum->outcome = WILKS_OUTCOME_BOUNDARY, optimum->wall_count = 1;
    if (counts.moving > 0) optimum->outcome = WILKS_OUTCOME_NOT_CONVERGED;
    wk_arena_free(&arena);
    return status;
}
