/* The report of a fit. */
#include "infer/verdict.h"
#include "numeric/special.h"

#pragma weak wk_frame_report

static void report_coefficients(const wilks_fit *fit, double level, wilks_report *report) {
    const double df = wk_fit_df(fit), reach = wk_t_quantile((1 - level) / 2, df, WK_UPPER);
    const wk_heading headings[] = {
        {"term", "", WK_TEXT},
        {"estimate", "Estimate", WK_NUMBER},
        {"std_error", "Std. error", WK_NUMBER},
        {"statistic", isinf(df) ? "z" : "t", WK_NUMBER},
        {"p_value", "p", WK_P_VALUE},
        {"conf_low", "Lower", WK_NUMBER},
        {"conf_high", "Upper", WK_NUMBER},
    };
    wk_item *table = wk_report_table(report, "coefficients", "Coefficients", headings, WK_COUNT(headings));
    for (size_t j = 0; j < fit->coefficients.count; j++) {
        const double b = fit->estimates[j], se = fit->std_errors[j];
        wk_report_row(table, (wk_cell[]){{.text = fit->coefficients.names[j]},
                                         {b},
                                         {se},
                                         {b / se},
                                         {2 * wk_t_cdf(fabs(b / se), df, WK_UPPER)},
                                         {b - reach * se},
                                         {b + reach * se}});
    }
}

wilks_status wilks_fit_report(const wilks_context *ctx, const wilks_fit *fit, const wilks_inference_options *options,
                              wilks_report **out, wilks_error *error) {
    *out = NULL;
    wilks_report *report = wk_report_new();
    if (!report) return wk_out_of_memory(error);
    fit->methods->introduce(fit, report);
    wk_frame_report(fit->frame, report);
    wk_report_verdict(fit, report);
    report_coefficients(fit, options && options->level ? options->level : 0.95, report);
    const wilks_status status = fit->methods->summarize(ctx, fit, report, error);
    wk_report_number(report, "loglik", "Log-likelihood", fit->loglik);
    wk_report_number(report, "aic", "AIC", wk_fit_aic(fit));
    wk_report_number(report, "bic", "BIC", wk_fit_bic(fit));
    wk_report_gaps(fit, report);
    wk_report_notes(report);
    return wk_report_finish(report, status, out, error);
}
