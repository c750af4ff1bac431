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

static void products(size_t length, double factor, wk_vectors a, wk_vectors b, bool lower, double *out, size_t stride) {
    for (size_t k = 0; k < length; k += WK_SPAN)
        for (size_t panel = 0; panel < b.count; panel += WK_PANEL)
            for (size_t i = lower ? panel : 0; i < a.count; i += TILE_ROWS) {
                const size_t rows = wk_min(TILE_ROWS, a.count - i);
                const size_t end = wk_min(wk_min(b.count, panel + WK_PANEL), lower ? i + rows : SIZE_MAX);
                tile_row(wk_min(WK_SPAN, length - k), factor, (wk_vectors){a.first + i * a.stride + k, rows, a.stride},
                         (wk_vectors){b.first + panel * b.stride + k, end - panel, b.stride}, NULL,
                         out + i * stride + panel, stride);
            }
}

/* A strip of `a` meets a group of `b`, whose entries have been put side by side, so no sum runs across lanes. */
enum { STRIP = WK_LANES == 8 ? 8 : 4, GROUP_VECTORS = 3, GROUP = GROUP_VECTORS * WK_LANES };
#define UNROLLED_FULLY _Pragma("GCC unroll 24")

static void pack(size_t length, double factor, const double *weights, wk_vectors b, double *restrict to) {
    for (size_t first = 0; first < b.count; first += GROUP) {
        const double *from[GROUP];
        for (size_t j = 0; j < GROUP; j++) from[j] = b.first + wk_min(first + j, b.count - 1) * b.stride;
        for (size_t k = 0; k < length; k++, to += GROUP) {
            const double weight = weights ? factor * weights[k] : factor;
            UNROLLED_FULLY for (size_t j = 0; j < GROUP; j++) to[j] = from[j][k] * weight;
        }
    }
}

/* `upcoming` is `length` numbers to fetch meanwhile. */
static void add_group(size_t length, wk_vectors a, const double *group, size_t columns, const double *upcoming,
                      double *out, size_t stride) {
    const double *row[STRIP];
    UNROLLED_FULLY for (size_t i = 0; i < STRIP; i++) {
        row[i] = a.first + wk_min(i, a.count - 1) * a.stride;
        UNROLLED_FULLY for (size_t j = 0; j < GROUP + 8; j += 8)
            __builtin_prefetch(out + wk_min(i, a.count - 1) * stride + wk_min(j, columns - 1));
    }
    vec sum[STRIP][GROUP_VECTORS] = {{{0}}};
    _Pragma("GCC unroll 2") for (size_t k = 0; k < length; k++, group += GROUP) {
        __builtin_prefetch(upcoming + k, 0, 2);
        vec y[GROUP_VECTORS];
        UNROLLED_FULLY for (size_t j = 0; j < GROUP_VECTORS; j++) y[j] = vec_load(group + j * WK_LANES);
        UNROLLED_FULLY for (size_t i = 0; i < STRIP; i++) UNROLLED_FULLY for (size_t j = 0; j < GROUP_VECTORS; j++)
            sum[i][j] = vec_fma(vec_of(row[i][k]), y[j], sum[i][j]);
    }
    double total[STRIP][GROUP];
    UNROLLED_FULLY for (size_t i = 0; i < STRIP; i++) UNROLLED_FULLY for (size_t j = 0; j < GROUP_VECTORS; j++)
        vec_store(total[i] + j * WK_LANES, sum[i][j]);
    for (size_t i = 0; i < a.count; i++, out += stride) {
        size_t j = 0;
        for (; j + WK_LANES <= columns; j += WK_LANES) vec_store(out + j, vec_load(out + j) + vec_load(total[i] + j));
        for (; j < columns; j++) out[j] += total[i][j];
    }
}

static void large_products(size_t length, double factor, const double *weights, wk_vectors a, wk_vectors b, bool lower,
                           double *packed, double *out, size_t stride) {
    for (size_t k = 0; k < length; k += WK_SPAN)
        for (size_t panel = 0; panel < b.count; panel += WK_PANEL) {
            const size_t span = wk_min(WK_SPAN, length - k), columns = wk_min(WK_PANEL, b.count - panel);
            pack(span, factor, weights ? weights + k : NULL,
                 (wk_vectors){b.first + panel * b.stride + k, columns, b.stride}, packed);
            for (size_t i = lower ? panel : 0; i < a.count; i += STRIP) {
                const wk_vectors strip = {a.first + i * a.stride + k, wk_min(STRIP, a.count - i), a.stride};
                const size_t end = lower ? wk_min(columns, i + strip.count - panel) : columns;
                for (size_t j = 0; j < end; j += GROUP)
                    add_group(span, strip, packed + j * span, wk_min(GROUP, end - j),
                              a.first + wk_min(i + STRIP + j / GROUP % STRIP, a.count - 1) * a.stride + k,
                              out + i * stride + panel + j, stride);
            }
        }
}

const struct wk_linear_kernels WK_KERNELS_HERE(wk_linear_kernels) = {dot, add, products, large_products};
