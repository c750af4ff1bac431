/* The plots of a fitted distribution, with or without censoring. */
#include "infer/plots.h"
#include "numeric/special.h"

enum { MOST_QUANTILES = 320 };

/* Of a model without covariates, whose rows all have the same law. */
typedef struct common_law {
    size_t row; /* one that was used */
    wk_law_part law;
    const double *x;
    double *out;
    size_t count;
} common_law;

static wilks_status take_common_law(const void *job, const wk_chunk *chunk, double *sums, wilks_error *error) {
    (void)sums;
    const common_law *c = job;
    wk_rows some = *chunk->rows;
    wk_chunk part = *chunk;
    part.rows = &some;
    for (size_t done = 0; done < c->count && wk_rows_index(&some, 0) == c->row; done += some.count) {
        double *values;
        some.count = wk_min(some.count, c->count - done);
        WK_TRY(wk_chunk_law(&part, c->law, c->x + done, &values, error));
        for (size_t i = 0; i < some.count; i++) c->out[done + i] = values[i];
    }
    return WILKS_OK;
}

typedef struct sample {
    double *values, *marks, *weights; /* per row; `marks` is the second argument of censored() or interval() */
    size_t first_row;
    wk_observation *sorted;
    size_t count;
} sample;

static wilks_status law_at(wk_plotting *p, const sample *s, wk_law_part law, const double *x, size_t count,
                           double *out) {
    for (size_t k = 0; k < count; k++) out[k] = NAN;
    const wk_visit visit = {&(common_law){s->first_row, law, x, out, count}, .no_view = true, .visit = take_common_law};
    return wk_fit_visit(p->ctx, p->fit, &visit, NULL, p->error);
}

static wilks_status take_values(const void *job, const wk_rows *rows, void *scratch, void *partial,
                                wilks_error *error) {
    (void)scratch, (void)partial, (void)error;
    for (size_t i = 0; i < rows->count; i++) ((double *)job)[wk_rows_index(rows, i)] = rows->numbers[0][i];
    return WILKS_OK;
}

/* `fill` stands in for a missing value. */
static wilks_status evaluate(wk_plotting *p, const wk_expr *expr, double fill, double **out) {
    WK_TRY(wk_plotting_rows(p, out));
    for (size_t i = 0; i < p->table->rows; i++) (*out)[i] = fill;
    const wk_variable_request variable = {.expr = expr, .use = WK_USE_NUMBER, .allow_infinite = true};
    wk_frame *frame;
    WK_TRY(wk_frame_new(p->ctx, p->table, &(wk_frame_request){expr->source, &variable, 1, .allow_empty = true}, &frame,
                        p->error));
    const wilks_status status =
        wk_frame_fold(p->ctx, frame, &(wk_pass){*out, .row_cost = 2, .accumulate = take_values}, NULL, p->error);
    wk_frame_free(frame);
    return status;
}

static wilks_status load_sample(wk_plotting *p, const wk_expr *values, double fill, const wk_expr *marks, sample *out) {
    *out = (sample){0};
    WK_TRY(evaluate(p, values, fill, &out->values));
    if (marks) WK_TRY(evaluate(p, marks, NAN, &out->marks));
    WK_TRY(wk_plotting_frequencies(p, &out->weights));
    for (size_t i = p->table->rows; i--;) {
        if (isnan(out->weights[i]))
            out->values[i] = NAN;
        else
            out->first_row = i;
    }
    return wk_plotting_sort(p, out->values, out->weights, out->marks, &out->sorted, &out->count);
}

static void fill_grid(double from, double to, double *x, size_t count) {
    for (size_t k = 0; k < count; k++) x[k] = from + (to - from) * k / (count - 1);
}

/* The fitted density is taken from the cdf, which every model has; for counts it is averaged over each bar. */
static wilks_status plot_histogram(wk_plotting *p, const sample *s) {
    double at_most, below;
    const double middle = s->sorted[s->count / 2].value;
    WK_TRY(law_at(p, s, WK_LAW_CDF, &middle, 1, &at_most));
    WK_TRY(law_at(p, s, WK_LAW_BELOW, &middle, 1, &below));
    const bool discrete = at_most > below;
    wk_plot *plot = wk_report_plot(p->report, "histogram", "Data and fitted distribution", p->response_name,
                                   discrete ? "Probability" : "Density");
    const wk_series *bars = wk_plot_histogram(plot, "data", s->values, s->weights, p->table->rows);
    if (!bars) return WILKS_OK;

    double x[WK_CURVE_POINTS + 1], y[WK_CURVE_POINTS + 1], tallest = 0;
    const size_t count = discrete ? bars->count : WK_CURVE_POINTS;
    fill_grid(bars->low[0], bars->high[bars->count - 1], x, count + 1);
    WK_TRY(law_at(p, s, WK_LAW_CDF, x, count + 1, y));
    for (size_t k = 0; k < bars->count; k++) tallest = fmax(tallest, bars->y[k]);
    for (size_t k = 0; k < count; k++) {
        y[k] = (y[k + 1] - y[k]) / (x[k + 1] - x[k]);
        x[k] = (x[k] + x[k + 1]) / 2;
        if (y[k] > 2 * tallest && !discrete) plot->y.high = 2 * tallest; /* so that a spike does not flatten the bars */
    }
    (discrete ? wk_plot_points : wk_plot_line)(plot, "fit", x, y, count);
    return WILKS_OK;
}

wilks_status wk_plot_distribution(wk_plotting *p) {
    sample s;
    WK_TRY(load_sample(p, p->response, NAN, NULL, &s));
    if (!s.count) return WILKS_OK;
    WK_TRY(plot_histogram(p, &s));
    double probabilities[MOST_QUANTILES], x[MOST_QUANTILES], y[MOST_QUANTILES];
    const size_t count = wk_plotting_positions(s.sorted, s.count, MOST_QUANTILES, probabilities, y);
    WK_TRY(law_at(p, &s, WK_LAW_QUANTILE, probabilities, count, x));
    wk_plot *plot = wk_report_plot(p->report, "qq", "Q-Q plot", "Fitted quantile", p->response_name);
    wk_plot_caption(plot, "Under the model the points follow the line.");
    wk_plot_diagonal(plot);
    wk_plot_points(plot, NULL, x, y, count);
    return WILKS_OK;
}

/* Kaplan and Meier's estimate from `start` on, with Greenwood's band on the log-log scale if `banded`. */
static wilks_status add_kaplan_meier(wk_plotting *p, wk_plot *plot, const char *label, const sample *s, double start,
                                     bool banded) {
    const size_t most = 2 * s->count + 2;
    double *x = wk_new(&p->arena, double, 4 * most);
    if (!x) return wk_out_of_memory(p->error);
    double *y = x + most, *low = y + most, *high = low + most, at_risk = 0, greenwood = 0;
    for (size_t i = 0; i < s->count; i++) at_risk += s->sorted[i].weight;
    const double z = wk_normal_quantile((1 - p->level) / 2, WK_UPPER);
    size_t k = 0;
    x[0] = start, y[0] = low[0] = high[0] = 1;
    for (size_t i = 0; i < s->count && s->sorted[i].value < INFINITY;) {
        const double time = s->sorted[i].value;
        double events = 0, leaving = 0;
        for (; i < s->count && s->sorted[i].value == time; i++)
            events += s->sorted[i].mark ? s->sorted[i].weight : 0, leaving += s->sorted[i].weight;
        if (events || i == s->count) {
            x[k + 1] = x[k + 2] = fmax(time, start);
            y[k + 1] = y[k], low[k + 1] = low[k], high[k + 1] = high[k];
            y[k + 2] = y[k] * (1 - events / at_risk);
            k += 2;
            greenwood += events / (at_risk * (at_risk - events));
            const double power = y[k] > 0 && y[k] < 1 ? exp(-z * sqrt(greenwood) / log(y[k])) : 1;
            low[k] = pow(y[k], power), high[k] = pow(y[k], 1 / power);
        }
        at_risk -= leaving;
    }
    if (banded) wk_plot_band(plot, NULL, x, low, high, k + 1);
    wk_plot_line(plot, label, x, y, k + 1);
    return WILKS_OK;
}

/* With covariates, each time is replaced by its row's fitted cdf, which the model says is uniform. */
static wilks_status plot_pooled_survival(wk_plotting *p, sample *s) {
    WK_TRY(wk_plotting_law(p, WK_LAW_CDF, s->values, &s->values));
    WK_TRY(wk_plotting_sort(p, s->values, s->weights, s->marks, &s->sorted, &s->count));
    wk_plot *plot = wk_report_plot(p->report, "survival", "Kaplan-Meier curve of the residuals",
                                   "Fitted cdf at each row's time", "Survival");
    wk_plot_caption(plot, "Under the model the steps follow the straight line.");
    WK_TRY(add_kaplan_meier(p, plot, "Kaplan-Meier", s, 0, true));
    wk_plot_line(plot, "fit", (double[]){0, 1}, (double[]){1, 0}, 2);
    return WILKS_OK;
}

static void widen(const sample *s, double *least, double *greatest) {
    for (size_t i = 0; i < s->count; i++)
        if (isfinite(s->sorted[i].value))
            *least = fmin(*least, s->sorted[i].value), *greatest = fmax(*greatest, s->sorted[i].value);
}

wilks_status wk_plot_survival(wk_plotting *p) {
    const bool intervals = wk_expr_is(p->response, WK_EXPR_CALL, "interval");
    if (p->response->count != 2 || (intervals && p->covariate_count)) return WILKS_OK;
    const wk_expr *first = p->response->args[0], *second = p->response->args[1];
    sample s, upper = {0};
    WK_TRY(load_sample(p, first, -INFINITY, intervals ? NULL : second, &s));
    if (p->covariate_count) return plot_pooled_survival(p, &s);
    if (intervals) WK_TRY(load_sample(p, second, INFINITY, NULL, &upper));

    double least = INFINITY, greatest = -INFINITY, x[WK_CURVE_POINTS], y[WK_CURVE_POINTS];
    widen(&s, &least, &greatest);
    widen(&upper, &least, &greatest);
    if (least > greatest) return WILKS_OK;
    if (least > 0 && least < greatest / 2) least = 0;
    fill_grid(least, greatest, x, WK_CURVE_POINTS);
    WK_TRY(law_at(p, &s, WK_LAW_SF, x, WK_CURVE_POINTS, y));
    wk_plot *plot = wk_report_plot(p->report, "survival", "Survival curve",
                                   intervals ? p->response_name : wk_expr_text(&p->arena, first), "Survival");
    wk_plot_caption(plot, "Under the model the fitted curve stays %s.",
                    intervals ? "between the two others" : "within the band at most times");
    WK_TRY(add_kaplan_meier(p, plot, intervals ? "lower ends" : "Kaplan-Meier", &s, least, !intervals));
    wk_plot_line(plot, "fit", x, y, WK_CURVE_POINTS);
    return intervals ? add_kaplan_meier(p, plot, "upper ends", &upper, least, false) : WILKS_OK;
}
