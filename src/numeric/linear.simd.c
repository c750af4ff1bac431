#include "numeric/linear.h"

#include "numeric/tile.h"

static double dot(size_t length, const double *x, const double *y) {
    vec even = {0}, odd = {0};
    size_t k = 0;
    for (; k + 2 * WK_LANES <= length; k += 2 * WK_LANES) {
        even = vec_fma(vec_load(x + k), vec_load(y + k), even);
        odd = vec_fma(vec_load(x + k + WK_LANES), vec_load(y + k + WK_LANES), odd);
    }
    double sum = vec_sum(even + odd);
    for (; k < length; k++) sum += x[k] * y[k];
    return sum;
}

static void add(size_t length, double factor, const double *restrict x, double *restrict to) {
    for (size_t k = 0; k < length; k++) to[k] += factor * x[k];
}

enum { SPAN = 256, PANEL = 48 }; /* a tile's rows of `a` stay in the first cache, two panels of `b` in the second */

/* Meanwhile fetches `ahead`, which is the same length. */
static void add_panel(size_t length, double factor, wk_vectors a, wk_vectors b, wk_vectors ahead, bool lower,
                      double *out, size_t stride) {
    size_t fetched = 0;
    for (size_t i = 0; i < a.count; i += TILE_ROWS) {
        const wk_vectors rows = {a.first + i * a.stride, wk_min(TILE_ROWS, a.count - i), a.stride};
        const size_t end = lower ? wk_min(b.count, i + rows.count) : b.count;
        for (size_t j = 0, tiles = 0; j < end; j += TILE_COLUMNS, tiles++) {
            const double *upcoming = NULL;
            if (tiles < TILE_ROWS && i + TILE_ROWS + tiles < a.count)
                upcoming = rows.first + (TILE_ROWS + tiles) * a.stride;
            else if (tiles % 2 && fetched < ahead.count)
                upcoming = ahead.first + fetched++ * ahead.stride;
            tile_row(length, factor, rows,
                     (wk_vectors){b.first + j * b.stride, wk_min(TILE_COLUMNS, end - j), b.stride}, upcoming,
                     out + i * stride + j, stride);
        }
    }
}

static void products(size_t length, double factor, wk_vectors a, wk_vectors b, bool lower, double *out, size_t stride) {
    for (size_t k = 0; k < length; k += SPAN)
        for (size_t j = 0; j < b.count; j += PANEL) {
            const size_t from = lower ? wk_min(j, a.count) : 0, next = j + PANEL < b.count ? j + PANEL : 0,
                         next_k = next ? k : k + SPAN;
            const wk_vectors ahead = {b.first + (next_k < length ? next * b.stride + next_k : 0),
                                      next_k < length ? wk_min(PANEL, b.count - next) : 0, b.stride};
            add_panel(wk_min(SPAN, length - k), factor,
                      (wk_vectors){a.first + from * a.stride + k, a.count - from, a.stride},
                      (wk_vectors){b.first + j * b.stride + k, wk_min(PANEL, b.count - j), b.stride}, ahead, lower,
                      out + from * stride + j, stride);
        }
}

const struct wk_linear_kernels WK_KERNELS_HERE(wk_linear_kernels) = {dot, add, products};
