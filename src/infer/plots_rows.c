/* The per-row values that plots are made from. */
#include "infer/plots.h"
#include "numeric/sort.h"

#include <stdlib.h>

wilks_status wk_plotting_rows(wk_plotting *p, double **out) {
    if (!(*out = wk_new(&p->arena, double, p->table->rows))) return wk_out_of_memory(p->error);
    wk_rows_blank(*out, p->table->rows);
    return WILKS_OK;
}

typedef struct per_row {
    wk_law_part law;
    const double *x;
    double *out;
} per_row;

static wilks_status take_frequencies(const void *job, const wk_chunk *chunk, double *sums, wilks_error *error) {
    (void)sums, (void)error;
    const per_row *each = job;
    for (size_t i = 0; i < chunk->rows->count; i++) each->out[wk_rows_index(chunk->rows, i)] = wk_chunk_freq(chunk, i);
    return WILKS_OK;
}

wilks_status wk_plotting_frequencies(wk_plotting *p, double **out) {
    WK_TRY(wk_plotting_rows(p, out));
    return wk_fit_visit(p->ctx, p->fit,
                        &(wk_visit){&(per_row){.out = *out}, .no_view = true, .visit = take_frequencies}, NULL,
                        p->error);
}

static wilks_status take_law(const void *job, const wk_chunk *chunk, double *sums, wilks_error *error) {
    (void)sums;
    const per_row *each = job;
    double x[WK_CHUNK], *values;
    for (size_t i = 0; i < chunk->rows->count; i++) x[i] = each->x ? each->x[wk_rows_index(chunk->rows, i)] : 0;
    WK_TRY(wk_chunk_law(chunk, each->law, x, &values, error));
    wk_chunk_store(chunk, values, each->out);
    return WILKS_OK;
}

wilks_status wk_plotting_law(wk_plotting *p, wk_law_part law, const double *x, double **out) {
    WK_TRY(wk_plotting_rows(p, out));
    return wk_fit_visit(p->ctx, p->fit, &(wk_visit){&(per_row){law, x, *out}, .row_cost = 100, .visit = take_law}, NULL,
                        p->error);
}

wilks_status wk_plotting_sort(wk_plotting *p, const double *values, const double *weights, const double *marks,
                              wk_observation **out, size_t *count) {
    if (!(*out = wk_new(&p->arena, wk_observation, p->table->rows))) return wk_out_of_memory(p->error);
    *count = 0;
    for (size_t i = 0; i < p->table->rows; i++) {
        const wk_observation row = {values[i], weights ? weights[i] : 1, marks ? marks[i] : 1};
        if (!isnan(row.value) && !isnan(row.weight + row.mark)) (*out)[(*count)++] = row;
    }
    qsort(*out, *count, sizeof **out, wk_compare_numbers);
    return WILKS_OK;
}

size_t wk_plotting_positions(const wk_observation *sorted, size_t count, size_t most, double *probabilities,
                             double *values) {
    double total = 0, below = 0;
    for (size_t i = 0; i < count; i++) total += sorted[i].weight;
    const size_t extremes = most / 8;
    const double step = 2 * log(count + 1.0) / (most - 2 * extremes - 1); /* even on the logit scale */
    double due = -INFINITY;
    size_t found = 0;
    for (size_t i = 0; i < count && found < most; below += sorted[i++].weight) {
        if (count > most && i >= extremes && count - i > extremes) {
            if (i < due) continue;
            due = count / (1 + (count - i) / (double)i * exp(-step));
        }
        probabilities[found] = (below + sorted[i].weight / 2) / total;
        values[found++] = sorted[i].value;
    }
    return found;
}
