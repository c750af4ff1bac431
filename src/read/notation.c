/* Files with semicolons, and some with tabs, come from places where 1,5 is a fraction and 1.500 may be a whole number.
 */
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
    size_t hundreds, padded; /* as 980 and 1.250: a writer of decimals that trimmed the one would trim the other */
    wk_span point;
} tally;

static void count_column(const wk_preview *preview, size_t first_row, size_t column, tally *counts) {
    for (size_t row = first_row; row < preview->count; row++) {
        if (!wk_preview_is_number(preview, row, column)) continue;
        const wk_span cell = wk_preview_cell(preview, row, column);
        const bool has_point = memchr(cell.text, '.', cell.length);
        counts->padded += has_point && cell.text[cell.length - 1] == '0';
        counts->hundreds += !has_point && cell.length == 3 && *cell.text != '-' && memcmp(cell.text, "999", 3) != 0;
        if (memchr(cell.text, ',', cell.length))
            counts->commas++, counts->sure_commas += !could_be_grouped(cell, ',');
        else if (has_point)
            counts->points++, counts->sure_points += !could_be_grouped(counts->point = cell, '.');
        else
            counts->whole++;
    }
}

wilks_status wk_settle_notation(wk_reader *reader, const wk_preview *preview, size_t first_row, wk_layout *layout,
                                wilks_error *error) {
    layout->notation = reader->notation;
    if (reader->options->decimal || reader->options->thousands) return WILKS_OK;
    const bool semicolons = layout->separator == ';';
    if (!semicolons && layout->separator != '\t') return WILKS_OK;
    tally all = {0};
    for (size_t column = 0; column < layout->width; column++) count_column(preview, first_row, column, &all);
    if (semicolons && all.sure_commas && !all.sure_points) {
        layout->notation.decimal = ',';
        return WILKS_OK;
    }
    for (size_t i = 0; !all.sure_points && i < reader->count; i++) {
        tally own = {0};
        count_column(preview, first_row, layout->sources[i], &own);
        const bool in_doubt = semicolons ? own.whole : all.sure_commas || (own.hundreds && own.padded);
        if (own.points && in_doubt && !reader->columns[i].as_text)
            return wk_fail(
                error, WILKS_ERR_DATA,
                "%s, line %llu: in column \"%s\", the point in \"%s\" could mark decimals or thousands; give "
                "--decimal . or --thousands .",
                layout->file, (unsigned long long)wk_block_line(&preview->block, own.point.text),
                reader->columns[i].name, wk_excerpt_of(own.point.text, own.point.length).text);
    }
    return WILKS_OK;
}
