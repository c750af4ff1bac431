#include "design/theory/values.h"

#include "expr/graph.h"
#include "table/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

wilks_status wk_parse_numbers(wk_arena *arena, const char *option, const char *text, double **out, size_t *count,
                              wilks_error *error) {
    const wk_expr *list;
    WK_TRY(wk_expr_parse_list(arena, text, (wilks_texts){0}, &list, error));
    *count = list->count;
    if (!(*out = wk_new(arena, double, list->count))) return wk_out_of_memory(error);
    for (size_t i = 0; i < list->count; i++)
        if (wk_expr_number(list->args[i], *out + i, NULL) || !isfinite((*out)[i]))
            return wk_fail(error, WILKS_ERR_ARGUMENT,
                           "item %zu of --%s is not a finite number; give numbers with commas between", i + 1, option);
    return WILKS_OK;
}

wilks_status wk_read_observations(wk_arena *arena, const wilks_table *table, const char *name, double **out,
                                  wilks_error *error) {
    const wk_column *column;
    WK_TRY(wk_table_find(table, name, &column, error));
    if (column->doubt) return wk_fail(error, WILKS_ERR_DATA, "%s", column->doubt);
    if (column->type != WK_COLUMN_NUMBER && column->type != WK_COLUMN_LOGICAL)
        return wk_fail(error, WILKS_ERR_DATA, "column \"%s\" holds text; the observations must be numbers", name);
    double *x = *out = wk_new(arena, double, table->rows), *scratch = wk_new(arena, double, table->rows);
    if (arena->failed) return wk_out_of_memory(error);
    if (!table->rows) return WILKS_OK;
    const void *read;
    WK_TRY(wk_column_read(column, 0, table->rows, scratch, &read, error));
    if (column->type == WK_COLUMN_NUMBER) {
        memcpy(x, read, table->rows * sizeof *x);
    } else {
        const int32_t *codes = read;
        for (size_t i = 0; i < table->rows; i++) x[i] = codes[i] < 0 ? NAN : (double)codes[i];
    }
    return WILKS_OK;
}

void wk_report_seed(wilks_report *report, uint64_t seed) {
    wk_report_text(report, "seed", "Seed", wk_arena_format(wk_report_arena(report), "%" PRIu64, seed));
}
