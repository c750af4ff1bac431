#include "formula/block.h"

#include "numeric/tile.h"

typedef double quad __attribute__((vector_size(32), aligned(8), may_alias)); /* records are whole numbers of these */

WK_INLINE size_t padded(size_t count) { return (count + WK_LANES - 1) / WK_LANES * WK_LANES; }

/* A factor's own codes serve as the cells of its main effect. */
static const int32_t *find_cells(const wk_product *product, const wk_rows *rows, size_t first, size_t count, bool dense,
                                 int32_t *restrict cells) {
    if (!dense && product->factor_count == 1) return rows->codes[product->factors[0].codes] + first;
    for (size_t i = 0; i < count; i++) cells[i] = 0;
    for (size_t k = product->factor_count; k--;) {
        const wk_factor_part part = product->factors[k];
        const int32_t *restrict codes = rows->codes[part.codes] + first;
        for (size_t i = 0; i < count; i++) {
            const int32_t level = codes[i] - part.first;
            cells[i] =
                (cells[i] < 0) | ((uint32_t)level >= (uint32_t)part.levels) ? -1 : cells[i] * part.levels + level;
        }
    }
    for (size_t i = 0; product->spare && i < count; i++) cells[i]++;
    return cells;
}

/* The product of the numbers, in `space` unless it is a single one. */
static const double *multiply(const wk_product *product, const wk_rows *rows, size_t first, size_t count,
                              double *space) {
    const double *so_far = rows->numbers[product->numbers[0]] + first;
    for (size_t k = 1; k < product->number_count; k++, so_far = space) {
        const double *next = rows->numbers[product->numbers[k]] + first;
        for (size_t i = 0; i < count; i++) space[i] = so_far[i] * next[i];
    }
    return so_far;
}

WK_INLINE void rescale(const wk_product *product, const double *from, size_t count, double *to) {
    const vec scale = vec_of(product->scale), shift = vec_of(-product->shift);
    size_t i = 0;
    WK_UNROLLED for (; i + WK_LANES <= count; i += WK_LANES)
        vec_store(to + i, vec_fma(vec_load(from + i), scale, shift));
    for (; i < padded(count); i++) to[i] = i < count ? from[i] * product->scale - product->shift : 0;
}

static void load_dense(wk_block *block, const wk_rows *rows, size_t first, size_t d) {
    const wk_product *product = &block->basis->design->dense[d];
    const size_t count = block->count;
    double *column = block->dense + d * WK_BLOCK_STRIDE;
    if (product->number_count) {
        const double *source = multiply(product, rows, first, count, column);
        block->upcoming[d] = source == column ? NULL : source + WK_BLOCK;
        rescale(product, source, count, column);
    } else {
        for (size_t i = 0; i < count; i += WK_LANES) vec_store(column + i, vec_of(1));
        for (size_t i = count; i < padded(count); i++) column[i] = 0;
    }
}

static void apply_indicator(wk_block *block, const wk_rows *rows, size_t first, size_t d) {
    const wk_design *design = block->basis->design;
    const int32_t *restrict on = find_cells(&design->dense[d], rows, first, block->count, true,
                                            block->cell_space + design->slot_count * WK_BLOCK);
    double *restrict column = block->dense + d * WK_BLOCK_STRIDE;
    for (size_t i = 0; i < block->count; i++) column[i] *= on[i];
    for (size_t i = 0; block->dense_residues && i < block->count; i++)
        block->dense_residues[d * WK_BLOCK_STRIDE + i] *= on[i];
}

static void predict(const wk_block *block, const double *flat, double *restrict predictor) {
    enum { WAYS = 4 };
    const wk_design *design = block->basis->design;
    const size_t count = block->count, width = block->basis->width;
    size_t i = 0;
    for (; i + WAYS * WK_LANES <= padded(count); i += WAYS * WK_LANES) {
        vec sum[WAYS];
        WK_UNROLLED for (size_t k = 0; k < WAYS; k++) sum[k] = vec_load(predictor + i + k * WK_LANES);
        for (size_t d = 0; d < width; d++) {
            const vec coefficient = vec_of(flat[wk_basis_flat_index(design, d)]);
            const double *x = block->dense + d * WK_BLOCK_STRIDE + i;
            WK_UNROLLED for (size_t k = 0; k < WAYS; k++) sum[k] =
                vec_fma(vec_load(x + k * WK_LANES), coefficient, sum[k]);
        }
        WK_UNROLLED for (size_t k = 0; k < WAYS; k++) vec_store(predictor + i + k * WK_LANES, sum[k]);
    }
    for (; i < count; i += WK_LANES) {
        vec sum = vec_load(predictor + i);
        for (size_t d = 0; d < width; d++)
            sum = vec_fma(vec_load(block->dense + d * WK_BLOCK_STRIDE + i),
                          vec_of(flat[wk_basis_flat_index(design, d)]), sum);
        vec_store(predictor + i, sum);
    }
    for (size_t s = 0; s < design->slot_count; s++) {
        const double *effects = flat + design->slots[s].flat, *values = block->values[s];
        const int32_t *cells = block->cells[s];
        if (values) {
            for (i = 0; i < count; i++) predictor[i] += effects[cells[i]] * values[i];
        } else {
            WK_UNROLLED for (i = 0; i < count; i++) predictor[i] += effects[cells[i]];
        }
    }
}

static void load(wk_block *block, const wk_rows *rows, size_t first) {
    const wk_design *design = block->basis->design;
    const struct wk_precise_kernels *precise = block->dense_residues ? &WK_KERNELS_HERE(wk_precise_kernels) : NULL;
    const size_t count = block->count = wk_min(WK_BLOCK, rows->count - first);
    for (size_t s = 0; s < design->slot_count; s++) {
        const wk_product *slot = &design->slots[s];
        double *values = block->value_space + s * WK_BLOCK_STRIDE;
        block->cells[s] = find_cells(slot, rows, first, count, false, block->cell_space + s * WK_BLOCK);
        block->values[s] = slot->number_count ? values : NULL;
        if (slot->number_count && precise)
            precise->multiply(slot, rows, first, count, values, block->value_residues + s * WK_BLOCK_STRIDE);
        else if (slot->number_count)
            rescale(slot, multiply(slot, rows, first, count, values), count, values);
    }
    for (size_t d = 0; d < design->dense_count; d++) {
        const size_t at = d * WK_BLOCK_STRIDE;
        if (precise)
            precise->multiply(&design->dense[d], rows, first, count, block->dense + at, block->dense_residues + at);
        else
            load_dense(block, rows, first, d);
        if (design->dense[d].factor_count) apply_indicator(block, rows, first, d);
    }
    if (precise) precise->replace(block);
}

static void add_dense_scores(const wk_block *block, const double *u, double *sums) {
    const size_t width = block->basis->width;
    for (size_t d = 0; d < width; d += TILE_ROWS) {
        const wk_vectors columns = {block->dense + d * WK_BLOCK_STRIDE, wk_min(TILE_ROWS, width - d), WK_BLOCK_STRIDE};
        double scores[TILE_ROWS] = {0};
        tile(padded(block->count), 1, columns, u, 0, 1, NULL, scores, 1);
        for (size_t k = 0; k < columns.count; k++) sums[wk_basis_flat_index(block->basis->design, d + k)] += scores[k];
    }
}

/* X'u rides along as a last row. The ragged tile comes first, where its row of the triangle is shortest. */
static void add_gram(const wk_block *block, const double *u, const double *w, double *gram) {
    const size_t width = block->basis->width, length = padded(block->count);
    size_t fetched = 0;
    for (size_t d = 0, rows = width % TILE_ROWS + 1; d <= width; d += rows, rows = TILE_ROWS) {
        const size_t end = wk_min(width, d + rows);
        if (end < d + rows) memcpy(block->work + (rows - 1) * WK_BLOCK_STRIDE, u, length * sizeof *u);
        for (size_t k = 0; d + k < end; k++) {
            const double *x = block->dense + (d + k) * WK_BLOCK_STRIDE;
            double *weighted = block->work + k * WK_BLOCK_STRIDE;
            WK_UNROLLED for (size_t i = 0; i < length; i += WK_LANES)
                vec_store(weighted + i, vec_load(x + i) * vec_load(w + i));
        }
        for (size_t j = 0; j < end; j += TILE_COLUMNS) {
            const double *upcoming = fetched < width ? block->upcoming[fetched++] : NULL;
            tile_row(length, 1, (wk_vectors){block->work, rows, WK_BLOCK_STRIDE},
                     (wk_vectors){block->dense + j * WK_BLOCK_STRIDE, wk_min(TILE_COLUMNS, end - j), WK_BLOCK_STRIDE},
                     upcoming, gram + d * width + j, width);
        }
    }
}

WK_INLINE void scatter(size_t count, const int32_t *cells, const double *x, const double *y, double *sums) {
    if (y) {
        for (size_t i = 0; i < count; i++) sums[cells[i]] += x[i] * y[i];
    } else {
        WK_UNROLLED for (size_t i = 0; i < count; i++) sums[cells[i]] += x[i];
    }
}

/* Each row as a record: u, then its weighted dense columns. */
static void transpose(const wk_block *block, const double *u, const double *w) {
    const size_t width = block->basis->width, size = block->basis->sums.record_size;
    for (size_t k = 0; k < size; k += 4) {
        const double *x[4];
        quad keep;
        for (size_t l = 0; l < 4; l++) {
            keep[l] = k + l && k + l <= width;
            x[l] = keep[l] != 0 ? block->dense + (k + l - 1) * WK_BLOCK_STRIDE : w;
        }
        const quad first = {k == 0};
        for (size_t i = 0; i < block->count; i++)
            *(quad *)(block->work + i * size + k) =
                (quad){x[0][i], x[1][i], x[2][i], x[3][i]} * keep * w[i] + first * u[i];
    }
}

static void add_records(const wk_block *block, size_t s, double *records) {
    const size_t quads = block->basis->sums.record_size / 4, count = block->count;
    const quad *rows = (const quad *)block->work;
    const int32_t *cells = block->cells[s];
    const double *values = block->values[s];
    quad *sums = (quad *)records;
    if (quads == 1 && !values) {
        WK_UNROLLED for (size_t i = 0; i < count; i++) sums[cells[i]] += rows[i];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        quad *sum = sums + (size_t)cells[i] * quads;
        const double value = values ? values[i] : 1;
        for (size_t k = 0; k < quads; k++) sum[k] += rows[i * quads + k] * value;
    }
}

static void add_tables(const wk_block *block, size_t s, const double *weighted, double *table) {
    const wk_product *slots = block->basis->design->slots;
    const int32_t *cells = block->cells[s];
    const size_t count = block->count;
    for (size_t t = 0; t < s; table += slots[s].cells * slots[t++].cells) {
        const int32_t *others = block->cells[t], across = (int32_t)slots[t].cells;
        int32_t pairs[WK_BLOCK];
        for (size_t i = 0; i < count; i++) pairs[i] = cells[i] * across + others[i];
        scatter(count, pairs, weighted, block->values[t], table);
    }
}

static void accumulate(const wk_block *block, const double *u, const double *w, double *sums) {
    const wk_design *design = block->basis->design;
    const wk_sums_layout *layout = &block->basis->sums;
    if (!w) {
        add_dense_scores(block, u, sums);
        for (size_t s = 0; s < design->slot_count; s++)
            scatter(block->count, block->cells[s], u, block->values[s], sums + design->slots[s].flat);
        return;
    }
    add_gram(block, u, w, sums);
    if (design->slot_count) transpose(block, u, w);
    for (size_t s = 0; s < design->slot_count; s++) {
        const size_t first_cell = design->slots[s].flat - design->dense_count;
        const double *values = block->values[s];
        double product[WK_BLOCK];
        for (size_t i = 0; values && i < block->count; i++) product[i] = w[i] * values[i];
        add_records(block, s, sums + layout->records + first_cell * layout->record_size);
        if (wk_slot_has_squares(design, &design->slots[s]))
            scatter(block->count, block->cells[s], values ? product : w, values, sums + layout->squares + first_cell);
        add_tables(block, s, values ? product : w, sums + layout->tables[s]);
    }
}

const struct wk_block_kernels WK_KERNELS_HERE(wk_block_kernels) = {load, predict, accumulate};
