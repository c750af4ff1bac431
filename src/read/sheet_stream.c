/* Parsing XML is most of the time that a sheet takes, so runs of whole rows are parsed on several threads, each as a
 * document of its own. The sheet's own parser gets the rest: what comes before and after the rows, and all of a sheet
 * that cannot be cut. */
#include "base/fold.h"
#include "base/parallel.h"
#include "read/sheet.h"

#include <stdlib.h>
#include <string.h>

enum { RUN_BYTES = 1 << 16, MOST_RUNS = 16 };

static const char ROW_START[] = "<row r=\"";

typedef struct run {
    _Alignas(64) wk_sheet sheet;
    wk_span xml;
    size_t rows_above;
} run;

typedef struct row_stream {
    wk_stream stream;
    wk_book *book;
    wilks_context ctx; /* without a monitor, since any thread may be the one that reads */
    wk_sheet sheet;
    wk_buffer xml; /* unpacked, and not yet parsed */
    size_t given;  /* of the sheet's text */
    bool uncut, done;
} row_stream;

static wilks_status parse_run(void *runs, size_t index, size_t worker, wilks_error *error) {
    (void)worker;
    run *self = (run *)runs + index;
    wk_buffer document = {0};
    wk_buffer_text(&document, "<worksheet><sheetData>");
    wk_buffer_add(&document, self->xml.text, self->xml.length);
    wk_buffer_text(&document, "</sheetData></worksheet>");
    const wilks_status status =
        document.failed ? wk_out_of_memory(error)
                        : wk_xml_feed(&self->sheet.xml, (wk_span){document.bytes, document.length}, true, error);
    free(document.bytes);
    return status;
}

/* The start of a row that states its number; NULL if there is none. */
static const char *find_row(const char *from, const char *end) {
    const char *row = from < end ? memmem(from, (size_t)(end - from), ROW_START, sizeof ROW_START - 1) : NULL;
    return row && memchr(row + sizeof ROW_START - 1, '"', (size_t)(end - row) - (sizeof ROW_START - 1)) ? row : NULL;
}

/* Converts runs of rows from `*at`, which starts one, and leaves it at the start of the first row that is left. */
static wilks_status parse_runs(row_stream *self, const char **at, const char *end, wilks_error *error) {
    run runs[MOST_RUNS];
    wk_tasks tasks = {.job = runs, .run = parse_run};
    for (const char *next; tasks.count < MOST_RUNS && end - *at > RUN_BYTES && (next = find_row(*at + RUN_BYTES, end));
         *at = next) {
        run *part = &runs[tasks.count++];
        part->xml = (wk_span){*at, (size_t)(next - *at)};
        part->rows_above = wk_max(wk_xml_whole(*at + sizeof ROW_START - 1), 1) - 1;
        wk_sheet_start(&part->sheet, self->book, part->rows_above);
    }
    wilks_status status = wk_tasks_run(&self->ctx, &tasks, error);
    for (size_t i = 0; i < tasks.count; i++) {
        if (!status) status = wk_sheet_join(&self->sheet, &runs[i].sheet, runs[i].rows_above, error);
        wk_sheet_free(&runs[i].sheet);
    }
    return status;
}

static wilks_status convert_more(row_stream *self, wilks_error *error) {
    wk_buffer *xml = &self->xml;
    while (!self->done && xml->length < (MOST_RUNS + 1) * RUN_BYTES)
        WK_TRY(wk_package_read(&self->book->package, xml, &self->done, error));
    const char *at = xml->bytes, *end = at + xml->length, *row = find_row(at, end);
    self->uncut |= !row || memmem(at, xml->length, "<!", 2); /* a comment or CDATA could hold anything */
    if (!self->uncut) {
        WK_TRY(wk_xml_feed(&self->sheet.xml, (wk_span){at, (size_t)(row - at)}, false, error));
        at = row;
        WK_TRY(parse_runs(self, &at, end, error));
        self->uncut = at == row;
    }
    const wk_span rest = {at, (size_t)(end - at)};
    if (self->uncut || self->done) return xml->length = 0, wk_xml_feed(&self->sheet.xml, rest, self->done, error);
    memmove(xml->bytes, rest.text, xml->length = rest.length);
    return WILKS_OK;
}

static wilks_status read_rows(wk_stream *stream, char *to, size_t room, size_t *got, wilks_error *error) {
    row_stream *self = (row_stream *)stream;
    wk_buffer *text = &self->sheet.out;
    if (self->given == text->length) {
        self->book->package.unpacked += text->length;
        self->given = text->length = 0;
    }
    while (!text->length && !self->done) WK_TRY(convert_more(self, error));
    if ((*got = wk_min(room, text->length - self->given))) memcpy(to, text->bytes + self->given, *got);
    self->given += *got;
    return WILKS_OK;
}

static void release(wk_stream *stream) {
    row_stream *self = (row_stream *)stream;
    wk_sheet_free(&self->sheet);
    free(self->xml.bytes);
}

wilks_status wk_stream_rows(wk_stream **stream, wk_book *book, const wilks_context *ctx, wilks_error *error) {
    row_stream *self = wk_stream_wrap(stream, sizeof *self);
    if (!self) return wk_out_of_memory(error);
    self->stream.read = read_rows, self->stream.release = release;
    self->book = book;
    self->ctx = (wilks_context){.threads = wk_context_threads(ctx), .isa = wk_context_isa(ctx)};
    wk_sheet_start(&self->sheet, book, 0);
    return WILKS_OK;
}
