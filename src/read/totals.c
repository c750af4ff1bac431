/* A row of totals would pass for one more observation, and usually for the most influential. */
#include "base/fold.h"
#include "read/reader.h"

#include <math.h>
#include <strings.h>

enum { FEWEST_TERMS = 3, MANY_TERMS = 20 };

static wilks_status refuse(const wk_block *block, const wk_layout *layout, wk_span cell, const char *remedy,
                           wilks_error *error) {
    return wk_fail(error, WILKS_ERR_DATA,
                   "%s, line %llu: the row with \"%s\" looks like a row of totals; %s, or give --keep-totals if it is "
                   "data",
                   layout->file, (unsigned long long)wk_block_line(block, cell.text),
                   wk_excerpt_of(cell.text, cell.length).text, remedy);
}

static bool is_total(wk_span label) {
    label.length -= label.length && label.text[label.length - 1] == ':';
    label.length -= label.length && (label.text[label.length - 1] | 32) == 's';
    if (label.length < 5 || strncasecmp(label.text + label.length - 5, "total", 5) != 0) return false;
    return wk_is_among("|sub|sub-|sub |grand |", label.text, label.length - 5) ||
           !memcmp(label.text + label.length - 6, " Total", 6); /* as in a spreadsheet's "East Total" */
}

static bool ends_block(const wk_block *block, size_t first) {
    const size_t end = block->record_ends[block->records - 1];
    size_t record = block->records;
    while (record && block->record_ends[record - 1] > first) record--;
    return block->is_last && record < block->records &&
           wk_cells_are_blank(&block->cells, block->record_ends[record], end - block->record_ends[record]);
}

wilks_status wk_check_label(const wk_block *block, const wk_layout *layout, size_t first, wilks_error *error) {
    for (size_t column = 0; column <= layout->label && column < layout->width; column++) {
        wk_span label = wk_cell_at(&block->cells, first + column);

        const char *end = label.text + label.length; /* "total" ends within three bytes of the cell's end */
        bool near = end[-1] == ' ';
        for (int back = 4; back <= 7; back++)
            near |= (wk_load_bytes(end - back, 4) | 0x20202020) == wk_load_bytes("otal", 4);
        if (!near) continue;
        if (!is_total(label = wk_cell_trim(label))) continue;
        return refuse(block, layout, label,
                      ends_block(block, first) ? "leave it out with --skip-last 1"
                                               : "remove it (--skip-last N leaves out the last N rows)",
                      error);
    }
    return WILKS_OK;
}

static bool starts_like_summary(wk_span label) {
    size_t length = 0;
    while (length < label.length && label.text[length] != ' ' && label.text[length] != ':') length++;
    return is_total(label) || wk_is_among("total|totals|totale|totaal|totalt|sum|summe|suma|somme|gesamt|insgesamt|"
                                          "overall|average|mean|",
                                          label.text, length);
}

static bool occurs_above(const wk_cells *cells, size_t column) {
    for (size_t row = 0; row + 1 < cells->rows; row++) {
        const wk_span cell = wk_cell_trim(wk_cell_at(cells, cells->firsts[row] + column));
        if (starts_like_summary(cell)) return true;
    }
    return false;
}

/* How surely the last value is the sum of the rest: 2 when chance is ruled out, 1 when it may be chance, as in the
 * short column 1, 2, 3, 6, and otherwise 0. */
static size_t sum_evidence(const wk_reader *reader, const wk_batch *batch, size_t index) {
    if (reader->columns[index].holds != WK_HOLDS_NUMBERS || !batch->parts[index].has_numbers) return 0;
    const size_t rows = batch->block.cells.rows;
    const double *values = wk_batch_values(batch, index), last = values[rows - 1];
    const double miss = fabs(reader->columns[index].sum - 2 * last) / fabs(last);
    if (!(miss < 1e-4)) return 0;
    size_t terms = reader->table->rows - rows, larger = 0;
    for (size_t row = 0; row + 1 < rows; row++)
        terms += fabs(values[row]) > 0, larger += fabs(values[row]) >= fabs(last);
    if (terms < FEWEST_TERMS || (larger && (last == rint(last) || miss > 1e-9))) return 0;
    return 1 + (terms >= MANY_TERMS && !larger);
}

wilks_status wk_check_last_row(const wk_reader *reader, const wk_layout *layout, const wk_batch *batch,
                               wilks_error *error) {
    const wk_block *block = &batch->block;
    const wk_cells *cells = &block->cells;
    if (layout->keep_totals || !cells->rows) return WILKS_OK;
    const char *remedy = "leave it out with --skip-last 1";
    const size_t first = cells->firsts[cells->rows - 1];
    bool has_blank = false;
    for (size_t column = 0; column < layout->least; column++) {
        const wk_span cell = wk_cell_trim(wk_cell_at(cells, first + column));
        has_blank |= !cell.length;
        if (starts_like_summary(cell) && !occurs_above(cells, column))
            return refuse(block, layout, cell, remedy, error);
    }
    for (size_t i = 0, evidence = has_blank; i < reader->count; i++)
        if ((evidence += sum_evidence(reader, batch, i)) >= 2)
            return refuse(block, layout, wk_cell_trim(wk_cell_at(cells, first + layout->sources[i])), remedy, error);
    return WILKS_OK;
}
