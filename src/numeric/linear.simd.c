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

enum { SPAN = 256, PANEL = 120 }; /* a tile's rows of `a` stay in the first cache, a panel of `b` in the second */

static void products(size_t length, double factor, wk_vectors a, wk_vectors b, bool lower, double *out, size_t stride) {
    for (size_t k = 0; k < length; k += SPAN)
        for (size_t panel = 0; panel < b.count; panel += PANEL)
            for (size_t i = lower ? panel : 0; i < a.count; i += TILE_ROWS) {
                const size_t rows = wk_min(TILE_ROWS, a.count - i);
                const size_t end = wk_min(wk_min(b.count, panel + PANEL), lower ? i + rows : SIZE_MAX);
                tile_row(wk_min(SPAN, length - k), factor, (wk_vectors){a.first + i * a.stride + k, rows, a.stride},
                         (wk_vectors){b.first + panel * b.stride + k, end - panel, b.stride}, NULL,
                         out + i * stride + panel, stride);
            }
}

const struct wk_linear_kernels WK_KERNELS_HERE(wk_linear_kernels) = {dot, add, products};
