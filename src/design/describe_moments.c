/* Moments as compensated sums of deviations from a double-double mean. */
#include "design/describe_column.h"

static inline void accumulate(wk_dd *sum, double term) {
    const wk_dd step = dd_sum(sum->hi, term);
    *sum = (wk_dd){step.hi, sum->lo + step.lo};
}

static double total(wk_dd sum) { return sum.hi + sum.lo; }

static inline double deviation(const wk_column_summary *of, double x) {
    return x * of->scale - of->scaled_mean.hi - of->scaled_mean.lo;
}

static wilks_status find_range(wk_column_summary *out, wilks_error *error) {
    wk_chunks in;
    double min = INFINITY, max = -INFINITY;
    size_t n = 0;
    for (wk_chunks_start(&in, out->column, out->rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++) {
            const double x = in.values[i];
            n += !isnan(x);
            min = x < min ? x : min;
            max = x > max ? x : max;
        }
    out->n = n;
    if (n) out->min = min, out->max = max;
    out->scale = wk_unit_scale(fmax(fabs(min), fabs(max)));
    return in.status;
}

static wilks_status find_mean(wk_column_summary *out, wilks_error *error) {
    wk_chunks in;
    wk_dd sum = {0};
    for (wk_chunks_start(&in, out->column, out->rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++)
            if (!isnan(in.values[i])) accumulate(&sum, in.values[i] * out->scale);
    out->scaled_mean =
        out->min == out->max ? dd_of(out->min * out->scale) : dd_div(dd_sum(sum.hi, sum.lo), dd_of(out->n));
    out->mean = out->scaled_mean.hi / out->scale;
    return in.status;
}

static wilks_status find_shape(wk_column_summary *out, wilks_error *error) {
    wk_chunks in;
    wk_dd squares = {0}, lagged = {0};
    double cubes = 0, fourths = 0, previous = 0;
    for (wk_chunks_start(&in, out->column, out->rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++) {
            const double d = isnan(in.values[i]) ? 0 : deviation(out, in.values[i]), square = d * d;
            accumulate(&squares, square);
            accumulate(&lagged, d * previous);
            cubes += square * d;
            fourths += square * square;
            previous = d;
        }
    const double n = out->n, sum = total(squares), second = sum / n;
    out->sd = sqrt(sum / (n - 1)) / out->scale;
    out->variance = sum / (n - 1) / out->scale / out->scale;
    out->variance_n = second / out->scale / out->scale;
    out->skewness = cubes / n / (second * sqrt(second));
    out->excess_kurtosis = fourths / n / (second * second) - 3;
    out->autocorrelation = total(lagged) / sum;
    return in.status;
}

static wilks_status find_moments(wk_column_summary *out, size_t moments, wilks_error *error) {
    wk_chunks in;
    wk_dd raw[WK_MOST_MOMENTS] = {{0}}, central[WK_MOST_MOMENTS] = {{0}};
    for (wk_chunks_start(&in, out->column, out->rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++) {
            if (isnan(in.values[i])) continue;
            const double x = in.values[i] * out->scale, d = deviation(out, in.values[i]);
            double x_power = 1, d_power = 1;
            for (size_t k = 0; k < moments; k++) {
                accumulate(&raw[k], x_power *= x);
                accumulate(&central[k], d_power *= d);
            }
        }
    for (size_t k = 0; k < moments; k++) {
        const int exponent = -ilogb(out->scale) * (int)(k + 1);
        out->raw[k] = ldexp(total(raw[k]) / out->n, exponent);
        out->central[k] = k ? ldexp(total(central[k]) / out->n, exponent) : 0;
    }
    return in.status;
}

wilks_status wk_column_summarize(const wk_column *column, size_t rows, size_t moments, wk_column_summary *out,
                                 wilks_error *error) {
    *out = (wk_column_summary){.column = column, .rows = rows};
    out->min = out->max = out->scaled_mean.hi = out->mean = out->sd = out->variance = out->variance_n = NAN;
    out->skewness = out->excess_kurtosis = out->autocorrelation = NAN;
    for (size_t k = 0; k < WK_MOST_MOMENTS; k++) out->raw[k] = out->central[k] = NAN;
    WK_TRY(find_range(out, error));
    if (!isfinite(out->min) || !isfinite(out->max)) {
        out->mean = out->min + out->max;
        return WILKS_OK;
    }
    WK_TRY(find_mean(out, error));
    WK_TRY(find_shape(out, error));
    return moments ? find_moments(out, moments, error) : WILKS_OK;
}

wilks_status wk_column_correlation(const wk_column_summary *a, const wk_column_summary *b, double *out,
                                   wilks_error *error) {
    wk_chunks in, other;
    double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0, x_origin = 0, y_origin = 0;
    const bool complete = a->n == a->rows && b->n == b->rows;
    wk_chunks_start(&other, b->column, b->rows);
    for (wk_chunks_start(&in, a->column, a->rows); wk_chunks_next(&in, error) && wk_chunks_next(&other, error);)
        for (size_t i = 0; i < in.count; i++) {
            double u = deviation(a, in.values[i]), v = deviation(b, other.values[i]);
            if (isnan(u + v)) continue;
            if (!complete && !n) x_origin = u, y_origin = v; /* the shared rows may lie far from the columns' means */
            u -= x_origin, v -= y_origin;
            n++, x += u, y += v, xx += u * u, yy += v * v, xy += u * v;
        }
    *out = (xy - x * y / n) / sqrt((xx - x * x / n) * (yy - y * y / n));
    if (fabs(*out) > 1) *out = copysign(1, *out);
    return in.status ? in.status : other.status;
}
