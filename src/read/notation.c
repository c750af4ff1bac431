/* Files with semicolons come from places where 1,5 is a fraction and 1.500 may be a whole number. */
#include "base/text.h"
#include "read/reader.h"

/* Whether a number could be a whole one, with this mark between groups of digits. */
static bool could_be_grouped(wk_span cell, char mark) {
    double value;
    const wk_notation grouped = {.decimal = ';', .thousands = mark};
    return wk_cell_number(&grouped, cell, &value) == WK_READ_NUMBER;
}

typedef struct tally {
    size_t whole, commas, sure_commas, points, sure_points;
    wk_span point;
} tally;

static void count_column(const wk_preview *preview, size_t first_row, size_t column, tally *counts) {
    for (size_t row = first_row; row < preview->count; row++) {
        if (!wk_preview_is_number(preview, row, column)) continue;
        const wk_span cell = wk_preview_cell(preview, row, column);
        if (memchr(cell.text, ',', cell.length))
            counts->commas++, counts->sure_commas += !could_be_grouped(cell, ',');
        else if (memchr(cell.text, '.', cell.length))
            counts->points++, counts->sure_points += !could_be_grouped(counts->point = cell, '.');
        else
            counts->whole++;
    }
}

wilks_status wk_settle_notation(wk_reader *reader, const wk_preview *preview, size_t first_row, wk_layout *layout,
                                wilks_error *error) {
    layout->notation = reader->notation;
    if (reader->options->decimal || reader->options->thousands) return WILKS_OK;
    tally all = {0};
    for (size_t column = 0; layout->separator == ';' && column < layout->width; column++)
        count_column(preview, first_row, column, &all);
    if (all.sure_commas && !all.sure_points) {
        layout->notation.decimal = ',';
        return WILKS_OK;
    }
    for (size_t i = 0; layout->separator == ';' && !all.sure_points && i < reader->count; i++) {
        tally own = {0};
        count_column(preview, first_row, layout->sources[i], &own);
        if (own.points && own.whole && !reader->columns[i].as_text)
            return wk_fail(
                error, WILKS_ERR_DATA,
                "%s, line %llu: in column \"%s\", the point in \"%s\" could mark decimals or thousands; give "
                "--decimal . or --thousands .",
                layout->file, (unsigned long long)wk_block_line(&preview->block, own.point.text),
                reader->columns[i].name, wk_excerpt_of(own.point.text, own.point.length).text);
    }
    return WILKS_OK;
}
