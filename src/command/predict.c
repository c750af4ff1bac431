/* The command predict. */
#include "base/fold.h"
#include "command/rows_out.h"
#include "infer/stored.h"

enum { SLICE = 1 << 19, RESULTS = 6 }; /* rows predicted at once when streaming */

typedef struct request {
    const char *saved;
    wilks_predict_options predict;
    wk_input input;
} request;

static const wilks_option options[] = {
    {"saved", "SAVED", "a fit stored with --save", WILKS_OPTION_PATH, WILKS_POSITIONAL | WILKS_REQUIRED,
     offsetof(request, saved)},
    {"level", "P", "the level of the intervals (default: 0.95)", WILKS_OPTION_PROBABILITY, 0,
     offsetof(request, predict.level)},
    {"link", NULL, "predict on the scale of the linear predictor", WILKS_OPTION_FLAG, 0,
     offsetof(request, predict.link)},
    {0},
};

/* To the report, or to the sink when that is NULL. */
static wilks_status predict_rows(const wilks_context *ctx, const wilks_call *call, const request *given,
                                 const wilks_fit *fit, const wilks_table *table, bool header, wilks_report *report,
                                 wilks_error *error) {
    static const char *const names[RESULTS] = {"fit", "std_error", "conf_low", "conf_high", "pred_low", "pred_high"};
    wk_arena arena = {0};
    double *results[RESULTS] = {0};
    for (size_t k = 0; k < (given->predict.link ? RESULTS - 2 : RESULTS); k++)
        results[k] = wk_new(&arena, double, table->rows);
    const wilks_predictions out = {results[0], results[1], results[2], results[3], results[4], results[5]};
    const wk_rows_out rows = {table, names, results, RESULTS};
    wilks_status status =
        arena.failed ? wk_out_of_memory(error) : wilks_fit_predict(ctx, fit, table, &given->predict, &out, error);
    if (!status)
        status = report ? wk_rows_report(&rows, "predictions", "Predictions", report, error)
                        : wk_rows_stream(ctx, call, &rows, header, error);
    wk_arena_free(&arena);
    return status;
}

/* A long table is checked whole, so that a bad row stops the output before it starts, and then taken in slices. */
static wilks_status stream(const wilks_context *ctx, const wilks_call *call, const request *given, const wilks_fit *fit,
                           const wilks_table *table, wilks_error *error) {
    if (table->rows <= SLICE) return predict_rows(ctx, call, given, fit, table, true, NULL, error);
    wilks_fit *checked;
    WK_TRY(wk_fit_predictor(ctx, fit, table, false, &checked, error));
    wilks_fit_free(checked);
    wk_arena arena = {0};
    size_t *rows = wk_new(&arena, size_t, SLICE);
    wilks_status status = rows ? WILKS_OK : wk_out_of_memory(error);
    for (size_t first = 0; !status && first < table->rows; first += SLICE) {
        const size_t count = wk_min(SLICE, table->rows - first);
        for (size_t i = 0; i < count; i++) rows[i] = first + i;
        wilks_table *slice;
        status = wk_table_select(table, rows, count, &slice, error);
        if (!status) status = predict_rows(ctx, call, given, fit, slice, !first, NULL, error);
        wilks_table_free(slice);
    }
    wk_arena_free(&arena);
    return status;
}

static wilks_status tabulate(const wilks_context *ctx, const wilks_call *call, const request *given,
                             const wilks_fit *fit, const wilks_table *table, wilks_report **out, wilks_error *error) {
    wilks_report *report = wk_report_new();
    if (!report) return wk_out_of_memory(error);
    wk_report_title(report, "Predictions from %s", fit->text);
    wk_report_integer(report, "n", "Rows", table->rows);
    const wilks_status status = predict_rows(ctx, call, given, fit, table, true, report, error);
    wk_report_notes(report);
    for (size_t i = 0; i < table->notes.count; i++) wk_report_note(report, "%s", table->notes.items[i]);
    return wk_report_finish(report, status, out, error);
}

static void add_text(wk_arena *arena, wilks_texts *list, const char *text) {
    const char **items = wk_new(arena, const char *, list->count + 1);
    if (!items) return;
    for (size_t i = 0; i < list->count; i++) items[i] = list->items[i];
    items[list->count] = text;
    *list = (wilks_texts){items, list->count + 1};
}

/* A column that was text in the fit is text again, however its values look here. One that only passes through to the
 * sink is too, so that it comes out as it went in. */
static wilks_status load(const wilks_context *ctx, const wilks_call *call, wk_input input, const wilks_fit *fit,
                         wilks_table **out, wilks_error *error) {
    const wk_inputs used = fit->stored->inputs;
    wilks_read_options *read = &input.read;
    wk_arena arena = {0};
    bool has_text = false, na_is_level = false;
    read->typed = (wilks_texts){&fit->options.weights, fit->options.weights != NULL};
    for (const wk_input_column *column = used.items; column < used.items + used.count; column++) {
        if (!column->needed) continue;
        add_text(&arena, column->text ? &read->text : &read->typed, column->name);
        has_text |= column->text, na_is_level |= column->na_is_level;
    }
    if (has_text && !na_is_level) add_text(&arena, &read->missing, "NA");
    if (!call->sink) read->typed = (wilks_texts){0};
    const wilks_status status =
        arena.failed ? wk_out_of_memory(error) : wk_input_load(ctx, call, &input, (wilks_texts){0}, out, error);
    wk_arena_free(&arena);
    return status;
}

static wilks_status run(const wilks_context *ctx, const wilks_call *call, const void *settings, wilks_result *out,
                        wilks_error *error) {
    const request *given = settings;
    wilks_fit *fit;
    wilks_table *table = NULL;
    WK_TRY(wilks_fit_load(ctx, given->saved, &fit, error));
    wilks_status status = load(ctx, call, given->input, fit, &table, error);
    if (!status)
        status = call->sink ? stream(ctx, call, given, fit, table, error)
                            : tabulate(ctx, call, given, fit, table, &out->report, error);
    wilks_table_free(table);
    wilks_fit_free(fit);
    return status;
}

const wilks_command wk_predict_command = {
    .name = "predict",
    .summary = "predict from a saved fit",
    .description =
        "Writes each row of FILE as CSV, followed by the predicted mean (fit), its standard error and confidence "
        "interval, and a prediction interval for a new observation. A row that lacks a predictor is kept, with blanks.",
    .examples = (const char *const[]){"wilks predict examples/cars_line.json examples/cars.csv --level 0.9", NULL},
    .groups = (const wilks_option_group[]){{"Prediction", options, 0},
                                           {"Data", wk_input_options, offsetof(request, input)},
                                           {0}},
    .size = sizeof(request),
    .run = run,
};
