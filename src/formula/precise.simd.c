/* The block kernels in double-double. Sums are compensated as in Ogita, Rump and Oishi (2005). */
#include "formula/block.h"

#include "numeric/simd.h"

typedef struct vdd {
    vec hi, lo;
} vdd;

WK_INLINE vdd load(const double *hi, const double *lo, size_t i) { return (vdd){vec_load(hi + i), vec_load(lo + i)}; }

WK_INLINE vdd times(vdd a, vdd b) {
    const vec product = a.hi * b.hi;
#if WK_LANES > 2
    const vec rest = vec_fma(a.hi, b.hi, -product);
#else
    const vec rest = {fma(a.hi[0], b.hi[0], -product[0]), fma(a.hi[1], b.hi[1], -product[1])};
#endif
    return (vdd){product, vec_fma(a.hi, b.lo, vec_fma(a.lo, b.hi, rest))};
}

WK_INLINE vdd plus(vdd a, vdd b) {
    const vec sum = a.hi + b.hi, from_b = sum - a.hi;
    return (vdd){sum, a.lo + (((a.hi - (sum - from_b)) + (b.hi - from_b)) + b.lo)};
}

WK_INLINE vdd normalized(vdd a) { return plus((vdd){.hi = a.hi}, (vdd){.hi = a.lo}); }

WK_INLINE void store(double *hi, double *lo, size_t i, vdd a) {
    a = normalized(a);
    vec_store(hi + i, a.hi), vec_store(lo + i, a.lo);
}

static void multiply(const wk_product *product, const wk_rows *rows, size_t first, size_t count, double *hi,
                     double *lo) {
    const vdd shift = {.hi = vec_of(-product->shift)};
    size_t i = 0;
    if (product->number_count == 1 && !(rows->residues && rows->residues[product->numbers[0]])) {
        /* Scaling by a power of two is exact, and the sum of two doubles needs no normalising. */
        const double *x = rows->numbers[product->numbers[0]] + first, scale = product->scale;
        for (; i + WK_LANES <= count; i += WK_LANES) {
            __builtin_prefetch(x + i + WK_BLOCK);
            const vdd sum = plus((vdd){.hi = vec_load(x + i) * scale}, shift);
            vec_store(hi + i, sum.hi), vec_store(lo + i, sum.lo);
        }
    }
    for (; i < count; i += WK_LANES) {
        vdd x = {.hi = vec_of(product->scale)};
        for (size_t k = 0; k < product->number_count; k++) {
            const double *residues = rows->residues ? rows->residues[product->numbers[k]] : NULL;
            x = times(x, (vdd){vec_load_some(rows->numbers[product->numbers[k]] + first + i, count - i, 0),
                               residues ? vec_load_some(residues + first + i, count - i, 0) : (vec){0}});
        }
        store(hi, lo, i, plus(x, shift));
    }
    for (i = count; i % WK_LANES; i++) hi[i] = lo[i] = 0;
}

static wk_dd slot_value(const wk_block *block, size_t s, size_t i) {
    return block->values[s] ? (wk_dd){block->values[s][i], block->value_residues[s * WK_BLOCK_STRIDE + i]} : dd_of(1);
}

static vdd combine(const wk_block *block, const wk_dd *weights, size_t i) {
    const wk_design *design = block->basis->design;
    vdd sum = {0};
    for (size_t d = 0; d < design->dense_count; d++)
        if (weights[d].hi != 0)
            sum = plus(sum, times(load(block->dense, block->dense_residues, d * WK_BLOCK_STRIDE + i),
                                  (vdd){vec_of(weights[d].hi), vec_of(weights[d].lo)}));
    for (size_t s = 0; s < design->slot_count; s++) {
        vdd effect = {0};
        for (size_t k = 0; k < wk_min(WK_LANES, block->count - i); k++) {
            const wk_dd weight = weights[design->slots[s].flat + (size_t)block->cells[s][i + k]];
            effect.hi[k] = weight.hi, effect.lo[k] = weight.lo;
        }
        if (block->values[s])
            effect = times(effect, load(block->value_space, block->value_residues, s * WK_BLOCK_STRIDE + i));
        sum = plus(sum, effect);
    }
    return sum;
}

static void replace(wk_block *block) {
    const wk_basis *basis = block->basis;
    for (size_t r = 0; r < basis->replacement_count; r++)
        for (size_t i = 0; i < block->count; i += WK_LANES)
            store(block->dense, block->dense_residues, (basis->design->dense_count + r) * WK_BLOCK_STRIDE + i,
                  combine(block, basis->replacements[r].weights, i));
}

static wk_dd dot(size_t length, const double *a_hi, const double *a_lo, const double *b_hi, const double *b_lo) {
    vdd lanes = {0}, odd = {0};
    size_t i = 0;
    for (; i + 2 * WK_LANES <= length; i += 2 * WK_LANES) {
        lanes = plus(lanes, times(load(a_hi, a_lo, i), load(b_hi, b_lo, i)));
        odd = plus(odd, times(load(a_hi, a_lo, i + WK_LANES), load(b_hi, b_lo, i + WK_LANES)));
    }
    lanes = plus(lanes, odd);
    for (; i + WK_LANES <= length; i += WK_LANES) lanes = plus(lanes, times(load(a_hi, a_lo, i), load(b_hi, b_lo, i)));
    wk_dd sum = {0};
    for (size_t k = 0; i && k < WK_LANES; k++) {
        const wk_dd high = dd_sum(sum.hi, lanes.hi[k]);
        sum = (wk_dd){high.hi, sum.lo + (high.lo + lanes.lo[k])};
    }
    sum = dd_sum(sum.hi, sum.lo);
    for (; i < length; i++) sum = dd_add(sum, dd_mul((wk_dd){a_hi[i], a_lo[i]}, (wk_dd){b_hi[i], b_lo[i]}));
    return sum;
}

static void add_slot(const wk_block *block, size_t s, const double *w, wk_dd *sums) {
    const wk_basis *basis = block->basis;
    const wk_design *design = basis->design;
    for (size_t i = 0; i < block->count; i++) {
        const wk_dd weighted = dd_mul(slot_value(block, s, i), dd_of(w[i]));
        const wk_design_column cell = {s, design->slots[s].flat + (size_t)block->cells[s][i]};
        wk_dd *record = sums + wk_basis_product_at(basis, cell, (wk_design_column){SIZE_MAX, 0});
        for (size_t d = 0; d < basis->width; d++) {
            const size_t at = d * WK_BLOCK_STRIDE + i;
            record[d] = dd_add(record[d], dd_mul(weighted, (wk_dd){block->dense[at], block->dense_residues[at]}));
        }
        for (size_t t = 0; t < s + wk_slot_has_squares(design, &design->slots[s]); t++) {
            const wk_design_column other = {t, design->slots[t].flat + (size_t)block->cells[t][i]};
            wk_dd *sum = sums + wk_basis_product_at(basis, cell, other);
            *sum = dd_add(*sum, dd_mul(weighted, slot_value(block, t, i)));
        }
    }
}

static void accumulate(const wk_block *block, const double *w, wk_dd *sums) {
    const wk_basis *basis = block->basis;
    const size_t length = (block->count + WK_LANES - 1) / WK_LANES * WK_LANES;
    double *hi = block->work, *lo = hi + WK_BLOCK_STRIDE;
    for (size_t d = 0; d < basis->width; d++) {
        for (size_t i = 0; i < length; i += WK_LANES)
            store(hi, lo, i,
                  times(load(block->dense, block->dense_residues, d * WK_BLOCK_STRIDE + i),
                        (vdd){.hi = vec_load(w + i)}));
        wk_dd *row = sums + d * basis->width;
        for (size_t j = 0; j <= d; j++)
            row[j] = dd_add(row[j], dot(length, hi, lo, block->dense + j * WK_BLOCK_STRIDE,
                                        block->dense_residues + j * WK_BLOCK_STRIDE));
    }
    for (size_t s = 0; s < basis->design->slot_count; s++) add_slot(block, s, w, sums);
}

const struct wk_precise_kernels WK_KERNELS_HERE(wk_precise_kernels) = {multiply, replace, accumulate, dot};
