/* Blocked, left-looking Cholesky factorisation in the given column order (Golub and Van Loan 2013, section 4.2).
 * Rows are contiguous, so all the work is dot products. */
#include "base/fold.h"
#include "base/parallel.h"
#include "numeric/linear.h"
#include "numeric/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NARROW = 12, BATCH = 2 * WK_PANEL }; /* columns substituted together; rows per task */
static const double CLEARLY_NEGATIVE = -1e-7;

wk_cholesky wk_cholesky_new(wk_arena *arena, size_t size, size_t diagonal) {
    const size_t q = size - diagonal;
    return (wk_cholesky){.size = size,
                         .diagonal = diagonal,
                         .dropped = wk_new(arena, bool, size),
                         .scale = wk_new(arena, double, size),
                         .cross = wk_new(arena, double, q *diagonal),
                         .lower = wk_new(arena, double, q *q)};
}

static const struct wk_linear_kernels *kernels_of(const wk_cholesky *f) {
    return WK_KERNELS(f->isa, wk_linear_kernels);
}

/* Room for each worker to pack its products, or none when the matrix is too small to need it. */
typedef struct packing {
    double *rooms;
} packing;

static wilks_status packing_new(const wilks_context *ctx, const wk_cholesky *f, packing *out, wilks_error *error) {
    if (f->size - f->diagonal <= BATCH) return WILKS_OK;
    const size_t workers = wk_min(wk_context_threads(ctx), f->size / BATCH + 2);
    return (out->rooms = aligned_alloc(64, workers * WK_PACKED * sizeof(double))) ? WILKS_OK : wk_out_of_memory(error);
}

static double *room_of(packing all, size_t worker) { return all.rooms ? all.rooms + worker * WK_PACKED : NULL; }

static void add_products(const wk_cholesky *f, double *room, size_t length, double factor, wk_vectors a, wk_vectors b,
                         bool lower, double *out, size_t stride) {
    if (room && a.count >= 24)
        kernels_of(f)->large_products(length, factor, NULL, a, b, lower, room, out, stride);
    else
        kernels_of(f)->products(length, factor, a, b, lower, out, stride);
}

/* Takes out of columns [first, end) of some rows what the columns [from, first) account for. */
static void update_panel(const wk_cholesky *f, double *room, double *rows, size_t count, size_t from, size_t first,
                         size_t end) {
    const size_t q = f->size - f->diagonal;
    if (from < first)
        add_products(f, room, first - from, -1, (wk_vectors){rows + from, count, q},
                     (wk_vectors){f->lower + first * q + from, end - first, q}, false, rows + first, q);
}

/* Forward substitution within columns [first, end). Going across the rows keeps the divisions independent. */
static void substitute(const wk_cholesky *f, double *rows, size_t count, size_t first, size_t end) {
    const size_t q = f->size - f->diagonal;
    for (size_t j = first; j < end; j++) {
        const double *pivot_row = f->lower + j * q, reciprocal = pivot_row[j] ? 1 / pivot_row[j] : 0;
        for (double *row = rows; row < rows + count * q; row += q) {
            double left = row[j];
            for (size_t k = first; k < j; k++) left -= row[k] * pivot_row[k];
            row[j] = left * reciprocal;
        }
    }
}

/* Finishes columns [first, end) of some rows, which are 0 before column `from`. */
static void solve_panel(const wk_cholesky *f, double *room, double *rows, size_t count, size_t from, size_t first,
                        size_t end) {
    enum { CACHED = 48 }; /* rows */
    const size_t q = f->size - f->diagonal;
    update_panel(f, room, rows, count, from, first, end);
    for (size_t i = 0; i < count; i += CACHED)
        for (size_t j = first; j < end; j += NARROW) {
            update_panel(f, room, rows + i * q, wk_min(CACHED, count - i), first, j, wk_min(end, j + NARROW));
            substitute(f, rows + i * q, wk_min(CACHED, count - i), j, wk_min(end, j + NARROW));
        }
}

typedef struct factoring {
    const wk_matrix *a;
    wk_cholesky *f;
    double ridge, tolerance;
    size_t first, end; /* the panel */
    packing packing;
} factoring;

static bool keep_pivot(const factoring *job, size_t column, double pivot) {
    wk_cholesky *f = job->f;
    f->indefinite |= !(pivot >= CLEARLY_NEGATIVE && pivot < INFINITY);
    f->dropped[column] = !(pivot > job->tolerance && pivot < INFINITY);
    if (f->dropped[column]) return false;
    f->rank++;
    if (pivot < f->least_pivot) f->least_pivot = pivot;
    return true;
}

/* The later batches are the longer, so they start first. */
static wilks_status eliminate_batch(void *argument, size_t batch, size_t worker, wilks_error *error) {
    (void)error;
    const factoring *job = argument;
    const wk_cholesky *f = job->f;
    const size_t m = f->diagonal, q = f->size - m, end = q - batch * BATCH, count = wk_min(BATCH, end),
                 first = end - count;
    const wk_vectors rows = {f->cross + first * m, count, m};
    double *room = room_of(job->packing, worker), *out = f->lower + first * q;
    add_products(f, room, m, -1, rows, (wk_vectors){f->cross, first, m}, false, out, q);
    add_products(f, room, m, -1, rows, rows, true, out + first, q);
    return WILKS_OK;
}

static void load_diagonal(const factoring *job) {
    const wk_matrix *a = job->a;
    wk_cholesky *f = job->f;
    const size_t m = a->diagonal, q = a->size - m;
    for (size_t i = 0; i < a->size; i++) {
        const double entry = wk_matrix_get(a, i, i), magnitude = fabs(entry);
        f->scale[i] = entry == 0 ? 0 : 1 / sqrt(magnitude * (1 + job->ridge));
        const double scaled = entry == 0 ? 0 : (entry / magnitude + job->ridge) / (1 + job->ridge);
        if (i >= m)
            f->lower[(i - m) * (q + 1)] = scaled;
        else if (!keep_pivot(job, i, scaled))
            f->scale[i] = 0;
        else
            f->scale[i] /= sqrt(scaled);
    }
}

static wilks_status load_batch(void *argument, size_t batch, size_t worker, wilks_error *error) {
    enum { LINES = 16 }; /* rows read side by side */
    (void)worker, (void)error;
    const factoring *job = argument;
    const wk_cholesky *f = job->f;
    const size_t m = f->diagonal, q = f->size - m, start = batch * BATCH, end = wk_min(f->size, start + BATCH);
    const double *scale = f->scale + m, *rect = job->a->rect;
    for (size_t first = start; first < wk_min(m, end); first += LINES)
        for (size_t j = 0; j < q; j++)
            for (size_t i = first; i < wk_min(m, first + LINES); i++)
                f->cross[j * m + i] = rect[i * q + j] * f->scale[i] * scale[j];
    for (size_t i = wk_max(start, m); i < end; i++)
        for (size_t j = 0; j < i - m; j++) f->lower[(i - m) * q + j] = rect[i * q + j] * f->scale[i] * scale[j];
    return WILKS_OK;
}

static void factor_corner(const factoring *job) {
    const wk_cholesky *f = job->f;
    const size_t q = f->size - f->diagonal;
    update_panel(f, room_of(job->packing, 0), f->lower + job->first * q, job->end - job->first, 0, job->first,
                 job->end);
    for (size_t first = job->first; first < job->end; first += NARROW) {
        const size_t end = wk_min(job->end, first + NARROW);
        update_panel(f, NULL, f->lower + first * q, job->end - first, job->first, first, end);
        for (size_t i = first; i < end; i++) {
            double *row = f->lower + i * q;
            substitute(f, row, 1, first, i);
            double pivot = row[i];
            for (size_t k = first; k < i; k++) pivot -= row[k] * row[k];
            row[i] = keep_pivot(job, f->diagonal + i, pivot) ? sqrt(pivot) : 0;
        }
        substitute(f, f->lower + end * q, job->end - end, first, end);
    }
}

/* An even number of batches, of equal size. */
static size_t rows_per_batch(size_t rows) {
    const size_t count = (rows + 2 * BATCH - 1) / (2 * BATCH) * 2;
    return wk_max(32, (rows + 8 * count - 1) / (8 * count) * 8);
}

static wilks_status factor_batch(void *argument, size_t batch, size_t worker, wilks_error *error) {
    (void)error;
    const factoring *job = argument;
    const wk_cholesky *f = job->f;
    const size_t q = f->size - f->diagonal, size = rows_per_batch(q - job->end), row = job->end + batch * size;
    solve_panel(f, room_of(job->packing, worker), f->lower + row * q, wk_min(size, q - row), 0, job->first, job->end);
    return WILKS_OK;
}

static wk_tasks batches(size_t rows, size_t size, double products_per_row, void *job,
                        wilks_status (*run)(void *, size_t, size_t, wilks_error *)) {
    return (wk_tasks){.count = (rows + size - 1) / size,
                      .nanoseconds = 1 + (double)rows * products_per_row / 16,
                      .job = job,
                      .run = run};
}

static wilks_status factorise(const wilks_context *ctx, factoring *job, wilks_error *error) {
    const size_t m = job->f->diagonal, q = job->f->size - m;
    load_diagonal(job);
    wk_tasks tasks = batches(m + q, BATCH, 32.0 * (double)q, job, load_batch);
    WK_TRY(wk_tasks_run(ctx, &tasks, error));
    tasks = batches(q, BATCH, (double)m * (double)q / 2, job, eliminate_batch);
    if (m) WK_TRY(wk_tasks_run(ctx, &tasks, error));
    for (; job->first < q; job->first = job->end) {
        job->end = wk_min(q, job->first + WK_PANEL);
        factor_corner(job);
        if (job->end == q) break;
        tasks = batches(q - job->end, rows_per_batch(q - job->end), WK_PANEL * ((double)job->first + 2.0 * WK_PANEL),
                        job, factor_batch);
        WK_TRY(wk_tasks_run(ctx, &tasks, error));
    }
    return WILKS_OK;
}

wilks_status wk_cholesky_factor(const wilks_context *ctx, const wk_matrix *a, double ridge, double tolerance,
                                wk_cholesky *out, wilks_error *error) {
    out->isa = wk_context_isa(ctx), out->rank = 0, out->indefinite = false, out->least_pivot = 1;
    factoring job = {.a = a, .f = out, .ridge = ridge, .tolerance = tolerance};
    WK_TRY(packing_new(ctx, out, &job.packing, error));
    const wilks_status status = factorise(ctx, &job, error);
    free(job.packing.rooms);
    return status;
}

double wk_cholesky_remainder(const wk_cholesky *factor, size_t column) {
    if (factor->dropped[column]) return 0;
    const size_t m = factor->diagonal;
    const double root = (column < m ? 1 : factor->lower[(column - m) * (factor->size - m + 1)]) / factor->scale[column];
    return root * root;
}

void wk_cholesky_whiten(const wk_cholesky *factor, double *x) {
    const size_t m = factor->diagonal, q = factor->size - m;
    const struct wk_linear_kernels *kernels = kernels_of(factor);
    for (size_t i = 0; i < factor->size; i++) x[i] = factor->dropped[i] ? 0 : x[i] * factor->scale[i];
    for (size_t i = 0; i < q; i++) {
        const double *row = factor->lower + i * q;
        if (factor->dropped[m + i]) continue;
        if (m) x[m + i] -= kernels->dot(m, factor->cross + i * m, x);
        x[m + i] = (x[m + i] - kernels->dot(i, row, x + m)) / row[i];
    }
}

void wk_cholesky_solve(const wk_cholesky *factor, double *x) {
    const size_t m = factor->diagonal, q = factor->size - m;
    wk_cholesky_whiten(factor, x);
    for (size_t i = q; i--;) {
        const double *row = factor->lower + i * q, *cross = factor->cross + i * m;
        const double solved = x[m + i] = factor->dropped[m + i] ? 0 : x[m + i] / row[i];
        if (solved == 0) continue;
        kernels_of(factor)->add(i, -solved, row, x + m);
        kernels_of(factor)->add(m, -solved, cross, x);
    }
    for (size_t i = 0; i < factor->size; i++) x[i] = factor->dropped[i] ? 0 : x[i] * factor->scale[i];
}

void wk_cholesky_null_vector(const wk_cholesky *factor, const wk_matrix *a, size_t column, double *x) {
    for (size_t i = 0; i < a->size; i++) x[i] = -wk_matrix_get(a, i, column);
    wk_cholesky_solve(factor, x);
    x[column] = 1;
}

/* The scaled inverse is W W', plus the identity on the diagonal block, where W has a row for each column of A. */
typedef struct inverting {
    const wk_cholesky *f;
    double *rows; /* all of W, or a batch for each worker */
    bool keeps_all;
    double *out;
    packing packing;
} inverting;

static wilks_status whiten_batch(void *argument, size_t batch, size_t worker, wilks_error *error) {
    (void)error;
    const inverting *job = argument;
    const wk_cholesky *f = job->f;
    const size_t m = f->diagonal, q = f->size - m, first = batch * BATCH, count = wk_min(BATCH, f->size - first);
    double *rows = memset(job->rows + (job->keeps_all ? first : worker * BATCH) * q, 0, count * q * sizeof *rows);
    for (size_t j = 0; j < q; j++)
        for (size_t i = first; i < wk_min(m, first + count); i++) rows[(i - first) * q + j] = -f->cross[j * m + i];
    for (size_t i = wk_max(m, first); i < first + count; i++) rows[(i - first) * q + i - m] = 1;

    const size_t from = first > m ? first - m : 0; /* the columns before this stay 0 */
    for (size_t panel = from; panel < q; panel += WK_PANEL)
        solve_panel(f, room_of(job->packing, worker), rows, count, from, panel, wk_min(q, panel + WK_PANEL));
    for (size_t i = 0; !job->keeps_all && i < count; i++) {
        const double scale = f->scale[first + i];
        job->out[first + i] = ((first + i < m) + kernels_of(f)->dot(q, rows + i * q, rows + i * q)) * scale * scale;
    }
    return WILKS_OK;
}

static wilks_status multiply_batch(void *argument, size_t batch, size_t worker, wilks_error *error) {
    (void)error;
    const inverting *job = argument;
    const wk_cholesky *f = job->f;
    const size_t p = f->size, m = f->diagonal, q = p - m, first = batch * BATCH, count = wk_min(BATCH, p - first);
    const size_t from = first > m ? first - m : 0;
    memset(job->out + first * p, 0, count * p * sizeof(double));
    add_products(f, room_of(job->packing, worker), q - from, 1, (wk_vectors){job->rows + first * q + from, count, q},
                 (wk_vectors){job->rows + from, first + count, q}, false, job->out + first * p, p);
    return WILKS_OK;
}

static wilks_status invert(const wilks_context *ctx, inverting *job, wilks_error *error) {
    const size_t p = job->f->size, q = p - job->f->diagonal;
    wk_tasks tasks = batches(p, BATCH, (double)q * ((double)q / 3 + WK_PANEL), job, whiten_batch);
    const size_t rows = job->keeps_all ? p : wk_min(p, BATCH) * wk_tasks_workers(ctx, &tasks);
    if (!(job->rows = malloc((rows * q + 1) * sizeof(double)))) return wk_out_of_memory(error);
    wilks_status status = packing_new(ctx, job->f, &job->packing, error);
    if (!status) status = wk_tasks_run(ctx, &tasks, error);
    tasks.run = multiply_batch;
    if (!status && job->keeps_all) status = wk_tasks_run(ctx, &tasks, error);
    free(job->rows), free(job->packing.rooms);
    return status;
}

wilks_status wk_cholesky_inverse_diagonal(const wilks_context *ctx, const wk_cholesky *factor, double *out,
                                          wilks_error *error) {
    return invert(ctx, &(inverting){.f = factor, .out = out}, error);
}

wilks_status wk_cholesky_inverse(const wilks_context *ctx, const wk_cholesky *factor, double *out, wilks_error *error) {
    WK_TRY(invert(ctx, &(inverting){.f = factor, .keeps_all = true, .out = out}, error));
    const size_t p = factor->size;
    for (size_t i = 0; i < p; i++) {
        out[i * p + i] += i < factor->diagonal;
        for (size_t j = 0; j <= i; j++)
            out[j * p + i] = out[i * p + j] = out[i * p + j] * factor->scale[i] * factor->scale[j];
    }
    return WILKS_OK;
}
