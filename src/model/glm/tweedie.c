/* The series are smooth bumps in the number of amounts, so a wide one is summed at every few terms, which the
 * trapezium rule makes exact to rounding. */
#include "model/glm/tweedie.h"

#include "numeric/special.h"

enum { TABULATED = 256, MOST_TERMS = 400 };

wk_tweedie wk_tweedie_of(double mean, double dispersion, double power) {
    const double scaled = dispersion * pow(mean, power - 1);
    return (wk_tweedie){mean / scaled / (2 - power), (2 - power) / (power - 1), scaled * (power - 1)};
}

static double stride(double peak, double shape) { return fmax(1, floor(sqrt(peak / (1 + shape)) / 2)); }

double wk_tweedie_cdf(double x, const wk_tweedie *law, unsigned tail) {
    if (x < 0) return wk_tail_convert(0, WK_LOWER, tail);
    const unsigned side = tail & WK_UPPER;
    const double step = stride(law->rate, law->shape), reach = 10 * sqrt(law->rate) + 20;
    const double first = fmax(1, floor(law->rate - reach)), terms = (law->rate + reach - first) / step;
    double sum = side ? 0 : exp(-law->rate);
    if (!(terms < 1e5)) return NAN;
    for (int k = 0; k <= (int)terms; k++) {
        const double j = first + k * step;
        sum += step * exp(wk_poisson_log_mass(j, law->rate)) * wk_gamma_cdf(x / law->scale, j * law->shape, side);
    }
    return wk_tail_convert(fmin(sum, 1), side, tail);
}

static double cdf(double x, const void *law, unsigned tail) { return wk_tweedie_cdf(x, law, tail); }

double wk_tweedie_quantile(double p, const wk_tweedie *law) {
    if (p <= exp(-law->rate)) return 0;
    const double amount = law->shape * law->scale, mean = amount * fmax(law->rate, 1);
    const wk_inversion inversion = {cdf, law, 0, INFINITY, mean, sqrt(mean * (amount + law->scale)), false};
    return wk_invert_cdf(&inversion, p, WK_LOWER);
}

typedef struct saturating {
    const wk_regression *data;
    double dispersion, power;
    double log_factorials[TABULATED]; /* log(j! gamma(j shape)) */
} saturating;

static double log_factorials(double j, double shape) { return wk_lgamma(j + 1) + wk_lgamma(j * shape); }

static double log_term(const saturating *job, double j, double log_z, double shape) {
    return j * log_z - (j < TABULATED ? job->log_factorials[(size_t)j] : log_factorials(j, shape));
}

static double log_density_at_mean(const saturating *job, double y) {
    const wk_tweedie law = wk_tweedie_of(y, job->dispersion, job->power);
    if (law.rate > 1e7) return -WK_LOG_SQRT_2PI - log(job->dispersion * pow(y, job->power)) / 2; /* its normal limit */
    const double log_z = log(law.rate) + law.shape * log(y / law.scale), peak = fmax(1, rint(law.rate));
    const double step = stride(peak, law.shape), top = log_term(job, peak, log_z, law.shape);
    double sum = 1;
    for (int side = -1; side <= 1; side += 2)
        for (int k = 1; k < MOST_TERMS && peak + side * k * step >= 1; k++) {
            const double below_top = log_term(job, peak + side * k * step, log_z, law.shape) - top;
            if (below_top < -37) break;
            sum += exp(below_top);
        }
    return top + log(sum * step / y) - law.rate - y / law.scale;
}

static wilks_status accumulate(const void *argument, const wk_rows *rows, void *scratch, void *partial,
                               wilks_error *error) {
    (void)error;
    const saturating *job = argument;
    wk_family_rows *block = scratch;
    for (size_t first = 0; first < rows->count; first += WK_BLOCK) {
        wk_regression_load(job->data, rows, first, block);
        for (size_t i = 0; i < block->count; i++)
            if (block->response[i] > 0)
                *(double *)partial += block->weight[i] * log_density_at_mean(job, block->response[i]);
    }
    return WILKS_OK;
}

wilks_status wk_tweedie_saturated(const wilks_context *ctx, const wk_regression *data, double dispersion, double power,
                                  double *out, wilks_error *error) {
    saturating job = {.data = data, .dispersion = dispersion, .power = power};
    for (size_t j = 1; j < TABULATED; j++) job.log_factorials[j] = log_factorials((double)j, (2 - power) / (power - 1));
    const wk_pass pass = {.job = &job,
                          .partial_size = sizeof *out,
                          .scratch_size = sizeof(wk_family_rows),
                          .row_cost = 30,
                          .accumulate = accumulate};
    return wk_frame_fold(ctx, data->frame, &pass, out, error);
}
