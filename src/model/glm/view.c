/* A GLM row by row, for robust errors, diagnostics and prediction. */
#include "model/glm/model.h"

#include <string.h>

static void copy_gradient(const wk_block *block, size_t first, wk_slot *slot) {
    const wk_basis *basis = block->basis;
    const size_t bytes = block->count * sizeof(double);
    for (size_t d = 0; d < basis->width; d++)
        if (basis->parameter_at[wk_basis_flat_index(basis->design, d)] != SIZE_MAX)
            memcpy((double *)slot++->values + first, block->dense + d * WK_BLOCK_STRIDE, bytes);
    for (size_t s = 0; s < basis->design->slot_count; s++, slot++) {
        const size_t *parameters = basis->parameter_at + basis->design->slots[s].flat;
        int32_t *offsets = (int32_t *)slot->offsets + first;
        for (size_t i = 0; i < block->count; i++) offsets[i] = (int32_t)parameters[block->cells[s][i]];
        if (slot->values) memcpy((double *)slot->values + first, block->values[s], bytes);
    }
}

static wk_slot *new_slots(const wk_basis *basis, size_t rows, wk_arena *arena, size_t *count) {
    const wk_design *design = basis->design;
    wk_slot *slots = wk_new(arena, wk_slot, basis->width + design->slot_count);
    *count = 0;
    for (size_t d = 0; slots && d < basis->width; d++) {
        const size_t parameter = basis->parameter_at[wk_basis_flat_index(design, d)];
        if (parameter != SIZE_MAX) slots[(*count)++] = (wk_slot){wk_new(arena, double, rows), parameter, NULL};
    }
    for (size_t s = 0; slots && s < design->slot_count; s++)
        slots[(*count)++] = (wk_slot){design->slots[s].number_count ? wk_new(arena, double, rows) : NULL, 0,
                                      wk_new(arena, int32_t, rows)};
    return slots;
}

/* NULL when out of memory. */
static wk_glm_scratch *new_scratch(const wilks_fit *fit, const double *theta, wk_arena *arena, wk_glm_sweep *sweep) {
    const wk_glm_model *model = fit->model;
    wk_glm *glm = wk_new(arena, wk_glm, 1);
    if (!glm) return NULL;
    *glm = wk_glm_at(model, theta);
    *sweep = wk_glm_sweep_new(model->isa, arena, glm, theta);
    const wk_pass pass = wk_glm_pass(sweep, 0, false, NULL);
    wk_glm_scratch *scratch = wk_arena_alloc(arena, 1, pass.scratch_size);
    if (scratch) pass.prepare(sweep, scratch);
    return scratch;
}

/* A new row that breaks an alias has no predictor. */
static void load(const wk_glm_sweep *sweep, const wk_rows *rows, size_t first, wk_glm_scratch *scratch) {
    const wk_glm *glm = sweep->glm;
    wk_glm_load(sweep, rows, first, scratch);
    if (glm->data->response || !glm->basis.relation) return;
    double breach[WK_BLOCK];
    wk_glm_movement(sweep, scratch, glm->basis.relation, breach);
    for (size_t i = 0; i < scratch->rows.count; i++)
        if (fabs(breach[i]) > WK_ALIAS_SLACK) scratch->rows.predictor[i] = NAN;
}

wilks_status wk_glm_predictors(const wilks_fit *fit, const double *theta, const wk_rows *rows, wk_arena *arena,
                               double **out, wilks_error *error) {
    wk_glm_sweep sweep;
    wk_glm_scratch *scratch = new_scratch(fit, theta, arena, &sweep);
    *out = wk_new(arena, double, rows->count);
    if (!scratch || !*out) return wk_out_of_memory(error);
    for (size_t first = 0; first < rows->count; first += WK_BLOCK) {
        load(&sweep, rows, first, scratch);
        memcpy(*out + first, scratch->rows.predictor, scratch->rows.count * sizeof(double));
    }
    return WILKS_OK;
}

wilks_status wk_glm_view(const wilks_fit *fit, const double *theta, const wk_rows *rows, wk_arena *arena, wk_view *out,
                         wilks_error *error) {
    const wk_glm *glm = &((const wk_glm_model *)fit->model)->glm;
    const size_t count = rows->count;
    wk_glm_sweep sweep;
    wk_glm_scratch *scratch = new_scratch(fit, theta, arena, &sweep);
    double *predictor = wk_new(arena, double, 5 * count);
    wk_slot *slots = new_slots(&glm->basis, count, arena, &out->slot_count);
    if (!scratch || !slots || arena->failed) return wk_out_of_memory(error);
    double *response = predictor + count, *score = response + count, *weight = score + count,
           *deviance = weight + count;
    out->predictor = predictor, out->slots = slots;
    out->response = response, out->score = score, out->weight = weight, out->deviance = deviance;

    wk_family_rows *block = &scratch->rows;
    for (size_t first = 0; first < count; first += WK_BLOCK) {
        load(&sweep, rows, first, scratch);
        copy_gradient(&scratch->block, first, slots);
        memcpy(predictor + first, block->predictor, block->count * sizeof(double));
        if (!glm->data->response) continue;
        wk_glm_assess(&sweep, false, true, block, &(wk_family_sums){0});
        for (size_t i = 0; i < block->count; i++) {
            const double share = rows->freq ? 1 / rows->freq[first + i] : 1;
            response[first + i] = block->response[i];
            score[first + i] = share * block->score[i];
            weight[first + i] = share * block->information[i];
            deviance[first + i] = block->half_deviance[i] < 0 ? 0 : 2 * share * block->half_deviance[i];
        }
    }
    return WILKS_OK;
}

void wk_glm_inverse_link(const wilks_fit *fit, size_t count, double *values) {
    const wk_law_of_rows *law = &((const wk_glm_model *)fit->model)->glm.law;
    for (size_t i = 0; i < count; i++) {
        double mean = law->link->mean(values[i]);
        if (law->range != WK_ANY_REAL && mean < 0) mean = law->link->id == WK_INVERSE ? INFINITY : 0;
        values[i] = law->range == WK_PROPORTION && mean > 1 ? 1 : mean;
    }
}
