#include "infer/rows.h"

#include "numeric/special.h"

typedef struct visitor {
    const wilks_fit *fit;
    const wk_visit *visit;
} visitor;

static wilks_status accumulate(const void *job, const wk_rows *rows, void *scratch, void *partial, wilks_error *error) {
    (void)scratch;
    const wilks_fit *fit = ((const visitor *)job)->fit;
    const wk_visit *visit = ((const visitor *)job)->visit;
    wk_arena arena = {0};
    wk_chunk chunk = {
        .fit = fit, .theta = visit->theta ? visit->theta : fit->optimum.theta, .rows = rows, .arena = &arena};
    wilks_status status = WILKS_OK;
    if (!visit->no_view) status = fit->methods->view(fit, chunk.theta, rows, &arena, &chunk.view, error);
    if (!status && !arena.failed) status = visit->visit(visit->job, &chunk, partial, error);
    if (!status && arena.failed) status = wk_out_of_memory(error);
    wk_arena_free(&arena);
    return status;
}

wilks_status wk_fit_visit(const wilks_context *ctx, const wilks_fit *fit, const wk_visit *visit, double *total,
                          wilks_error *error) {
    const visitor job = {fit, visit};
    const wk_pass pass = {.job = &job,
                          .partial_size = visit->sums * sizeof(double),
                          .row_cost = 30 + visit->row_cost,
                          .thinning = visit->thinning,
                          .accumulate = accumulate};
    double nothing;
    return wk_frame_fold(ctx, fit->frame, &pass, total ? total : &nothing, error);
}

wilks_status wk_fit_needs_data(const wilks_fit *fit, const char *what, wilks_error *error) {
    if (fit->frame) return WILKS_OK;
    return wk_fail(error, WILKS_ERR_ARGUMENT, "a saved fit holds no data, and %s needs them; fit the model again",
                   what);
}

double *wk_chunk_times(const wk_chunk *chunk, const double *u) {
    const size_t count = chunk->rows->count;
    double *out = wk_new(chunk->arena, double, count);
    for (size_t k = 0; out && k < chunk->view.slot_count; k++) {
        const wk_slot *slot = &chunk->view.slots[k];
        for (size_t i = 0; i < count; i++) {
            const size_t j = wk_slot_parameter(slot, i);
            if (j != SIZE_MAX) out[i] += wk_slot_value(slot, i) * u[j];
        }
    }
    return out;
}

static void add_pair(const wk_matrix *a, const wk_slot *left, const wk_slot *right, double factor, size_t count,
                     double *restrict out) {
    if (!left->offsets && !right->offsets && left->values && right->values) {
        const double entry = factor * wk_matrix_get(a, left->parameter, right->parameter);
        const double *restrict x = left->values, *restrict y = right->values;
        for (size_t i = 0; i < count; i++) out[i] += entry * x[i] * y[i];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t j = wk_slot_parameter(left, i), k = wk_slot_parameter(right, i);
        if (j != SIZE_MAX && k != SIZE_MAX)
            out[i] += factor * wk_matrix_get(a, j, k) * wk_slot_value(left, i) * wk_slot_value(right, i);
    }
}

double *wk_chunk_form(const wk_chunk *chunk, const wk_matrix *a) {
    const wk_slot *slots = chunk->view.slots;
    double *out = wk_new(chunk->arena, double, chunk->rows->count);
    for (size_t k = 0; out && k < chunk->view.slot_count; k++)
        for (size_t j = 0; j <= k; j++) add_pair(a, &slots[k], &slots[j], j == k ? 1 : 2, chunk->rows->count, out);
    return out;
}

double *wk_chunk_leverage(const wk_chunk *chunk, const wk_matrix *inverse) {
    double *out = wk_chunk_form(chunk, inverse);
    for (size_t i = 0; out && i < chunk->rows->count; i++) {
        out[i] *= chunk->view.weight ? chunk->view.weight[i] : 1;
        if (out[i] > 1 - 1e-10) out[i] = 1;
    }
    return out;
}

static double gaussian_law(wk_law_part law, double x, double mean, double variance) {
    switch (law) {
    case WK_LAW_MEAN: return mean;
    case WK_LAW_VARIANCE: return variance;
    case WK_LAW_QUANTILE: return mean + sqrt(variance) * wk_normal_quantile(x, WK_LOWER);
    default: return wk_normal_cdf((x - mean) / sqrt(variance), law == WK_LAW_SF ? WK_UPPER : WK_LOWER);
    }
}

wilks_status wk_chunk_law(const wk_chunk *chunk, wk_law_part law, const double *x, double **out, wilks_error *error) {
    const wilks_fit *fit = chunk->fit;
    const wk_rows *rows = chunk->rows;
    double *values = *out = wk_new(chunk->arena, double, rows->count);
    if (!values) return wk_out_of_memory(error);
    if (fit->methods->law) return fit->methods->law(fit, chunk->theta, rows, law, x, chunk->arena, values, error);
    wk_view view = chunk->view;
    if (!view.predictor) WK_TRY(fit->methods->view(fit, chunk->theta, rows, chunk->arena, &view, error));
    for (size_t i = 0; i < rows->count; i++)
        values[i] =
            gaussian_law(law, x ? x[i] : 0, view.predictor[i], fit->dispersion / (rows->prior ? rows->prior[i] : 1));
    return WILKS_OK;
}

wilks_status wk_chunk_law_at(const wk_chunk *chunk, wk_law_part law, double x, double **out, wilks_error *error) {
    double *arguments = wk_new(chunk->arena, double, chunk->rows->count);
    if (!arguments) return wk_out_of_memory(error);
    for (size_t i = 0; i < chunk->rows->count; i++) arguments[i] = x;
    return wk_chunk_law(chunk, law, arguments, out, error);
}
