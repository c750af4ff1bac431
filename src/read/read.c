/* Plain comma-separated files. */
#include "base/buffer.h"
#include "base/text.h"
#include "table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wilks/read.h>

static wilks_status add(wilks_table *table, const char **cells, size_t width, wilks_error *error) {
    double *numbers = wk_new(&table->arena, double, table->rows);
    const char **texts = wk_new(&table->arena, const char *, table->rows);
    if (!numbers || !texts) return wk_out_of_memory(error);
    bool numeric = true;
    for (size_t row = 0; row < table->rows; row++) {
        const char *cell = cells[(row + 1) * width], *end = cell + strlen(cell);
        texts[row] = *cell && strcmp(cell, "NA") != 0 ? cell : NULL;
        numbers[row] = NAN;
        if (texts[row] && wk_parse_number(cell, end, &numbers[row]) != end) numeric = false;
    }
    return numeric ? wilks_table_add_numbers(table, *cells, numbers, error)
                   : wilks_table_add_text(table, *cells, texts, error);
}

wilks_status wilks_table_read(const wilks_context *ctx, const char *path, const wilks_read_options *options,
                              wilks_table **out, wilks_error *error) {
    (void)ctx, (void)options;
    *out = NULL;
    FILE *file = fopen(strcmp(path, "-") ? path : "/dev/stdin", "r");
    if (!file) return wk_fail(error, WILKS_ERR_IO, "cannot open %s", path);
    wk_arena arena = {0};
    const char **cells = NULL;
    size_t count = 0, width = 0, room = 0;
    char *line = NULL;
    while (getline(&line, &room, file) > 0) {
        char *rest = wk_arena_text(&arena, line, strcspn(line, "\r\n"));
        for (char *cell; (cell = strsep(&rest, ",")) && (cells = wk_arena_grow(&arena, cells, count, sizeof *cells));)
            cells[count++] = *cell == '"' ? (cell[strlen(cell) - 1] = '\0', cell + 1) : cell;
        if (!width) width = count;
    }
    free(line);
    (void)fclose(file);
    wilks_status status = !width || count % width ? wk_fail(error, WILKS_ERR_DATA, "%s is not a table", path)
                                                  : wilks_table_new(count / width - 1, out, error);
    for (size_t i = 0; !status && i < width; i++) status = add(*out, cells + i, width, error);
    wk_arena_free(&arena);
    return status;
}

wilks_status wilks_table_read_files(const wilks_context *ctx, wilks_texts paths, const wilks_read_options *options,
                                    wilks_table **out, wilks_error *error) {
    return wilks_table_read(ctx, paths.items[0], options, out, error);
}
