#include "formula/basis.h"

#include <string.h>

static wk_sums_layout lay_out_sums(wk_arena *arena, const wk_design *design, size_t width) {
    const size_t cells = design->flat_count - design->dense_count;
    wk_sums_layout sums = {.score_size = cells + width, .record_size = (width + 4) / 4 * 4};
    sums.records = ((width + 1) * width + 7) / 8 * 8;
    sums.squares = sums.records + cells * sums.record_size;
    sums.size = sums.squares + cells;
    sums.tables = wk_new(arena, size_t, design->slot_count);
    for (size_t s = 0; sums.tables && s < design->slot_count; s++) {
        sums.tables[s] = sums.size;
        sums.size += design->slots[s].cells * (design->slots[s].flat - design->dense_count);
    }
    return sums;
}

static size_t score_at(const wk_design *design, wk_design_column place) {
    return place.slot == SIZE_MAX ? wk_basis_flat_index(design, place.flat) : place.flat;
}

wk_basis wk_basis_new(wk_arena *arena, const wk_design *design, const bool *aliased, const wk_replacement *replacements,
                      size_t replacement_count, size_t extra, bool eliminate) {
    const size_t count = design->column_count, width = design->dense_count + replacement_count + extra;
    wk_basis basis = {.design = design,
                      .aliased = aliased,
                      .replacements = replacements,
                      .replacement_count = replacement_count,
                      .width = width,
                      .parameter_of = wk_new(arena, size_t, count),
                      .places = wk_new(arena, wk_design_column, count),
                      .sums = lay_out_sums(arena, design, width)};
    basis.parameter_at = wk_new(arena, size_t, basis.sums.score_size);
    if (arena->failed) return basis;
    const size_t largest = eliminate ? wk_design_largest_slot(design) : SIZE_MAX;
    for (int leading = 1; leading >= 0; leading--) {
        basis.diagonal = basis.size;
        for (size_t j = 0, r = 0; j < count; j++) {
            wk_design_column place = design->columns[j];
            if (r < replacement_count && replacements[r].column == j)
                place = (wk_design_column){SIZE_MAX, design->dense_count + r++};
            if ((largest != SIZE_MAX && place.slot == largest) != leading) continue;
            basis.parameter_of[j] = aliased && aliased[j] ? SIZE_MAX : basis.size;
            if (basis.parameter_of[j] != SIZE_MAX) basis.places[basis.size++] = place;
        }
    }
    memset(basis.parameter_at, 0xFF, basis.sums.score_size * sizeof(size_t));
    for (size_t k = 0; k < basis.size; k++) basis.parameter_at[score_at(design, basis.places[k])] = k;
    return basis;
}

size_t wk_basis_product_at(const wk_basis *basis, wk_design_column a, wk_design_column b) {
    const wk_design *design = basis->design;
    const wk_sums_layout *sums = &basis->sums;
    if (a.slot == SIZE_MAX && b.slot == SIZE_MAX) return wk_max(a.flat, b.flat) * basis->width + wk_min(a.flat, b.flat);
    if (a.slot == SIZE_MAX || (b.slot != SIZE_MAX && a.slot < b.slot)) return wk_basis_product_at(basis, b, a);

    const wk_product *slot = &design->slots[a.slot];
    const size_t cell = a.flat - design->dense_count, record = sums->records + cell * sums->record_size;
    if (b.slot == SIZE_MAX) return record + 1 + b.flat;
    if (a.slot == b.slot)
        return a.flat != b.flat ? SIZE_MAX : wk_slot_has_squares(design, slot) ? sums->squares + cell : record + 1;
    const wk_product *other = &design->slots[b.slot];
    return sums->tables[a.slot] + slot->cells * (other->flat - design->dense_count) +
           (a.flat - slot->flat) * other->cells + b.flat - other->flat;
}

void wk_basis_spread(const wk_basis *basis, const double *theta, double *flat) {
    memset(flat, 0, basis->sums.score_size * sizeof *flat);
    for (size_t k = 0; k < basis->size; k++) flat[score_at(basis->design, basis->places[k])] = theta[k];
}

/* Within one slot, the products with a column outside it are evenly spaced in the sums. */
static void collect_row(const wk_basis *basis, const double *sums, wk_design_column place, double *row) {
    for (size_t j = basis->diagonal; j < basis->size;) {
        const wk_design_column first = basis->places[j];
        const size_t at = wk_basis_product_at(basis, place, first);
        if (first.slot == SIZE_MAX || first.slot == place.slot) {
            *row++ = at == SIZE_MAX ? 0 : sums[at], j++;
            continue;
        }
        const size_t step = wk_basis_product_at(basis, place, (wk_design_column){first.slot, first.flat + 1}) - at;
        for (; j < basis->size && basis->places[j].slot == first.slot; j++)
            *row++ = sums[at + step * (basis->places[j].flat - first.flat)];
    }
}

void wk_basis_collect(const wk_basis *basis, const double *sums, double *score, wk_matrix *information) {
    const wk_design *design = basis->design;
    for (size_t i = 0; i < basis->size; i++) {
        const wk_design_column place = basis->places[i];
        if (!information) {
            score[i] = sums[score_at(design, place)];
            continue;
        }
        score[i] = sums[place.slot == SIZE_MAX
                            ? basis->width * basis->width + place.flat
                            : basis->sums.records + (place.flat - design->dense_count) * basis->sums.record_size];
        if (i < basis->diagonal) information->lead[i] = sums[wk_basis_product_at(basis, place, place)];
        collect_row(basis, sums, place, information->rect + i * (information->size - basis->diagonal));
    }
}

void wk_design_unscale(const wk_design *design, const wk_dd *flat, double *coefficients) {
    for (size_t j = 0; j < design->column_count; j++)
        coefficients[j] = flat[design->columns[j].flat].hi * wk_design_product(design, design->columns[j])->scale;
    if (!design->intercept) return;
    wk_dd intercept = flat[0];
    for (size_t d = 1; d < design->dense_count; d++)
        intercept = dd_sub(intercept, dd_mul(flat[d], dd_of(design->dense[d].shift)));
    coefficients[0] = intercept.hi;
}

typedef struct sparse_rows {
    wk_arena *arena;
    size_t *parameters, count;
    double *multipliers;
} sparse_rows;

static void add_entry(sparse_rows *rows, size_t parameter, double multiplier) {
    if (multiplier == 0 || rows->arena->failed) return;
    rows->parameters = wk_arena_grow(rows->arena, rows->parameters, rows->count, sizeof(size_t));
    rows->multipliers = wk_arena_grow(rows->arena, rows->multipliers, rows->count, sizeof(double));
    if (!rows->parameters || !rows->multipliers) return;
    rows->parameters[rows->count] = parameter;
    rows->multipliers[rows->count++] = multiplier;
}

wk_coefficients wk_basis_coefficients(wk_arena *arena, const wk_basis *basis, double **origin) {
    const wk_design *design = basis->design;
    const size_t count = design->column_count;
    size_t *starts = wk_new(arena, size_t, count + 1);
    double *replaced = wk_new(arena, double, basis->replacement_count *count);
    *origin = wk_new(arena, double, count);
    if (arena->failed) return (wk_coefficients){0};
    for (size_t r = 0; r < basis->replacement_count; r++)
        wk_design_unscale(design, basis->replacements[r].weights, replaced + r * count);

    sparse_rows rows = {.arena = arena};
    for (size_t j = 0; j < count; starts[++j] = rows.count) {
        const size_t own = basis->parameter_of[j];
        if (own == SIZE_MAX) {
            (*origin)[j] = NAN;
            continue;
        }
        if (score_at(design, basis->places[own]) < design->flat_count)
            add_entry(&rows, own, wk_design_product(design, design->columns[j])->scale);
        for (size_t k = basis->diagonal; j == 0 && design->intercept && k < basis->size; k++)
            if (basis->places[k].flat < design->dense_count)
                add_entry(&rows, k, -design->dense[basis->places[k].flat].shift);
        for (size_t r = 0; r < basis->replacement_count; r++)
            add_entry(&rows, basis->parameter_of[basis->replacements[r].column], replaced[r * count + j]);
    }
    return (wk_coefficients){count, design->names, *origin, starts, rows.parameters, rows.multipliers};
}
