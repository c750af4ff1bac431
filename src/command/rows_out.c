#include "command/rows_out.h"

#include "base/csv_field.h"
#include "base/fold.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1024, BATCH = 64 }; /* rows formatted by one task; blocks held at once */

static wk_heading *make_headings(const wk_rows_out *rows, wk_arena *arena, size_t *count) {
    const wilks_table *table = rows->table;
    wk_heading *headings = wk_new(arena, wk_heading, table->count + rows->count);
    *count = 0;
    for (size_t k = 0; headings && k < table->count + rows->count; k++) {
        const bool given = k < table->count;
        if (given ? table->columns[k].type == WK_COLUMN_UNREAD : !rows->results[k - table->count]) continue;
        const char *name = wk_arena_format(arena, "%s", given ? table->columns[k].name : rows->names[k - table->count]);
        while (!given && name && wk_table_match(table, name)) name = wk_arena_format(arena, ".%s", name);
        headings[(*count)++] =
            (wk_heading){name, name, given && table->columns[k].type != WK_COLUMN_NUMBER ? WK_TEXT : WK_NUMBER};
    }
    return arena->failed ? NULL : headings;
}

/* Up to BLOCK rows of `width` cells, row by row. */
static wilks_status read_cells(const wk_rows_out *rows, size_t first, size_t count, size_t width, wk_cell *cells,
                               wilks_error *error) {
    _Alignas(64) double scratch[BLOCK];
    for (const wk_column *column = rows->table->columns; column < rows->table->columns + rows->table->count; column++) {
        if (column->type == WK_COLUMN_UNREAD) continue;
        const void *read;
        WK_TRY(wk_column_read(column, first, count, scratch, &read, error));
        const int32_t *codes = read;
        for (size_t i = 0; i < count; i++)
            cells[i * width] = column->type == WK_COLUMN_NUMBER
                                   ? (wk_cell){((const double *)read)[i]}
                                   : (wk_cell){.text = codes[i] < 0 ? NULL : column->levels.items[codes[i]]};
        cells++;
    }
    for (size_t k = 0; k < rows->count; k++) {
        if (!rows->results[k]) continue;
        for (size_t i = 0; i < count; i++) cells[i * width].number = rows->results[k][first + i];
        cells++;
    }
    return WILKS_OK;
}

typedef struct streaming {
    const wk_rows_out *rows;
    const wk_heading *headings;
    size_t width, first;
    wk_buffer texts[BATCH];
} streaming;

static wilks_status format_block(void *user, size_t block, size_t worker, wilks_error *error) {
    (void)worker;
    streaming *job = user;
    const size_t first = job->first + block * BLOCK, count = wk_min(BLOCK, job->rows->table->rows - first);
    wk_cell *cells = calloc(count * job->width, sizeof *cells);
    wk_buffer text = job->texts[block];
    const wilks_status status =
        cells ? read_cells(job->rows, first, count, job->width, cells, error) : wk_out_of_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        for (size_t k = 0; k < job->width; k++) {
            if (job->headings[k].kind == WK_TEXT)
                wk_csv_text(&text, cells[i * job->width + k].text);
            else
                wk_csv_number(&text, cells[i * job->width + k].number);
            wk_buffer_add(&text, k + 1 < job->width ? "," : "\n", 1);
        }
    job->texts[block] = text;
    free(cells);
    return status;
}

static wilks_status flush(const wilks_call *call, wk_buffer *text, wilks_error *error) {
    if (text->failed) return wk_out_of_memory(error);
    if (text->length && !call->sink(call->sink_user, text->bytes, text->length))
        return wk_fail(error, WILKS_ERR_IO, "the output could not be written");
    text->length = 0;
    return WILKS_OK;
}

wilks_status wk_rows_stream(const wilks_context *ctx, const wilks_call *call, const wk_rows_out *rows, bool header,
                            wilks_error *error) {
    wk_arena arena = {0};
    streaming job = {.rows = rows};
    job.headings = make_headings(rows, &arena, &job.width);
    for (size_t k = 0; job.headings && header && k < job.width; k++) {
        wk_csv_text(job.texts, job.headings[k].key);
        wk_buffer_text(job.texts, k + 1 < job.width ? "," : "\n");
    }
    wilks_status status = job.headings ? flush(call, job.texts, error) : wk_out_of_memory(error);
    for (; !status && job.first < rows->table->rows; job.first += BATCH * BLOCK) {
        const size_t blocks = wk_min(BATCH, (rows->table->rows - job.first + BLOCK - 1) / BLOCK);
        status = wk_tasks_run(ctx, &(wk_tasks){.count = blocks, .job = &job, .run = format_block}, error);
        for (size_t block = 0; !status && block < blocks; block++) status = flush(call, &job.texts[block], error);
    }
    for (size_t block = 0; block < BATCH; block++) free(job.texts[block].bytes);
    wk_arena_free(&arena);
    return status;
}

wilks_status wk_rows_report(const wk_rows_out *rows, const char *key, const char *label, wilks_report *report,
                            wilks_error *error) {
    size_t width;
    const wk_heading *headings = make_headings(rows, wk_report_arena(report), &width);
    wk_cell *cells =
        headings ? wk_new(wk_report_arena(report), wk_cell, wk_min(BLOCK, rows->table->rows) * width) : NULL;
    if (!cells) return wk_out_of_memory(error);
    wk_item *table = wk_report_table(report, key, label, headings, width);
    for (size_t first = 0; first < rows->table->rows; first += BLOCK) {
        const size_t count = wk_min(BLOCK, rows->table->rows - first);
        WK_TRY(read_cells(rows, first, count, width, cells, error));
        for (size_t i = 0; i < count; i++) wk_report_row(table, cells + i * width);
    }
    return WILKS_OK;
}
