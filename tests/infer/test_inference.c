/* Expected values are from R with sandwich, MASS and survival; profile limits were solved there by uniroot(). */
#include "expect.h"

#define BIRTHS                                                                                                         \
    "formula", "low ~ age + lwt + factor(race) + smoke + ht + ui", "family", "binomial", "file", CLASSIC("birthwt")
#define WRITTEN "low ~ bernoulli(plogis(a + b*age + c*lwt + d*(race == 2) + e*(race == 3) + f*smoke + g*ht + h*ui))"
#define OZONE "formula", "Ozone ~ Solar.R + Wind * Temp + factor(Month)", "file", CLASSIC("airquality")

static void sandwiches_match(void **state) {
    (void)state;
    static const struct {
        const char *kind;
        double intercept, smoke;
    } cases[] = {{"hc0", 1.201086106175, 0.380812113938},
                 {"hc1", 1.227342456972, 0.389136859683},
                 {"hc2", 1.236963060614, 0.391251519972},
                 {"cluster:ftv", 1.653502550414, 0.426333423726}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        wilks_report *report = RUN("glm", BIRTHS, "vcov", cases[i].kind, "test", "smoke = 0", "covariance", NULL);
        EXPECT(report, 1e-8, {"coefficients.0.std_error", cases[i].intercept},
               {"coefficients.5.std_error", cases[i].smoke});
        expect_test(report, "wald", pow(1.02757056659145 / cases[i].smoke, 2), NAN, 1e-8);
        assert_int_equal(wilks_report_length(report, "tests"), 1);
        wilks_report_free(report);
    }
    wilks_report *report = RUN("lm", OZONE, "vcov", "cluster:Day");
    EXPECT(report, 1e-9, {"coefficients.0.std_error", 31.0523876794961}, {"coefficients.1.std_error", 0.0188876781873});
    wilks_report_free(report);

    /* The same logistic model, written out. */
    report = RUN("fit", "model", WRITTEN, "file", CLASSIC("birthwt"), "vcov", "cluster:ftv");
    EXPECT(report, 1e-7, {"coefficients.5.std_error", 0.426333423726});
    wilks_report_free(report);
    report = RUN("fit", "model", WRITTEN, "file", CLASSIC("birthwt"), "vcov", "hc3");
    EXPECT(report, 1e-7, {"coefficients.5.std_error", 0.402182335169648});
    wilks_report_free(report);
}

static void a_term_is_tested_three_ways(void **state) {
    (void)state;
    const char *spellings[] = {"factor(race)2 = 0, factor(race)3 = 0", "factor(race) = 0",
                               "factor(race)2 = factor(race)3 = 0, factor(race)2 = 0"};
    for (size_t i = 0; i < COUNT(spellings); i++) {
        wilks_report *report = RUN("glm", BIRTHS, "test", spellings[i]);
        expect_test(report, "lr", 7.8297751552539, 0.0199427905355, 1e-9);
        expect_test(report, "score", 7.7778173303844, 0.0204676709355, 1e-8);
        expect_test(report, "wald", 7.42285031224, NAN, 1e-8);
        wilks_report_free(report);
    }
}

/* A product is 0 where its weaker factor is, and a square where its root is. */
static void singular_equations_hold(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", BIRTHS, "test", "smoke * age = 0");
    expect_test(report, "lr", 0.268555935487, NAN, 1e-8);
    wilks_report_free(report);
    report = RUN("glm", BIRTHS, "test", "smoke^2 = 0", "derive", "age^2, log(-age)", "ci", "profile");
    expect_test(report, "lr", 7.120524222237, NAN, 1e-7);
    EXPECT(report, 0, {"derived.0.conf_low", 0}, {"derived.1.conf_low", -INFINITY});
    wilks_report_free(report);
    assert_contains(REFUSAL("glm", BIRTHS, "test", "age^2 = -1"), "no values");
}

/* The restricted maximum has the other sign of the denominator. */
static void a_ratio_is_tested_across_its_pole(void **state) {
    (void)state;
    wilks_report *ratio = RUN("glm", BIRTHS, "test", "smoke/age = 50"),
                 *product = RUN("glm", BIRTHS, "test", "smoke = 50*age");
    expect_test(ratio, "lr", test_field(product, "lr", "statistic"), NAN, 1e-8);
    expect_test(ratio, "score", test_field(product, "score", "statistic"), NAN, 1e-7);
    wilks_report_free(ratio);
    wilks_report_free(product);
}

static void term_tables_match(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", BIRTHS, "anova", NULL, "exp", NULL);
    EXPECT(report, 1e-9, {"anova.0.deviance", 2.76003773176}, {"anova.2.statistic", 4.46275098198}, {"anova.2.df", 2},
           {"term_tests.0.statistic", 0.268555935487}, {"term_tests.2.p_value", 0.0199427905355},
           {"exponentiated.5.estimate", exp(1.02757056659145)});
    wilks_report_free(report);
    report = RUN("lm", OZONE, "anova", NULL);
    EXPECT(report, 1e-10, {"anova.0.sum_sq", 14779.67944462}, {"anova.3.statistic", 2.53792030719},
           {"anova.5.sum_sq", 37897.61316675}, {"term_tests.1.sum_sq", 9524.69515259});
    wilks_report_free(report);
}

static void constrained_fit_is_the_reparametrised_one(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", BIRTHS, "constrain", "smoke + ht = 2", "ci", "profile", "test", "age = 0");
    wilks_report *same = RUN("glm", "formula", "low ~ age + lwt + factor(race) + I(smoke - ht) + ui + offset(2*ht)",
                             "family", "binomial", "file", CLASSIC("birthwt"), "ci", "profile", "test", "age = 0");
    EXPECT(report, 1e-8, {"coefficients.5.estimate", 0.806505562533}, {"coefficients.6.std_error", 0.331205200636},
           {"loglik", -102.614140800986}, {"aic", 219.228281601971});
    const char *paths[] = {"coefficients.5.conf_low",
                           "coefficients.1.conf_high",
                           "tests.0.statistic",
                           "tests.1.statistic",
                           "tests.2.statistic",
                           "deviance",
                           "df_residual"};
    for (size_t i = 0; i < COUNT(paths); i++) EXPECT(report, 1e-7, {paths[i], wilks_report_number(same, paths[i])});
    wilks_report_free(report);
    wilks_report_free(same);
}

static void ratios_and_quantiles_have_profiles(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", "formula", "cbind(Menarche, Total - Menarche) ~ Age", "family", "binomial",
                               "file", CLASSIC("menarche"), "derive", "ed50 = -(Intercept)/Age", "ci", "profile",
                               "test", "-(Intercept)/Age = 13.1");
    EXPECT(report, 1e-8, {"derived.0.estimate", 13.0066216836991}, {"derived.0.std_error", 0.0386658447785},
           {"derived.0.conf_low", 12.9307069807}, {"derived.0.conf_high", 13.0823773231});
    expect_test(report, "lr", 5.83530634227, NAN, 1e-9);
    wilks_report_free(report);
    report = RUN("fit", "model", "dist ~ weibull", "file", CLASSIC("cars"), "derive", "b10 = quantile(0.1)", "ci",
                 "profile");
    EXPECT(report, 1e-7, {"derived.0.estimate", 13.04852092804}, {"derived.0.std_error", 2.47882230374},
           {"derived.0.conf_low", 8.48634082684}, {"derived.0.conf_high", 18.12767563082});
    wilks_report_free(report);
    report = RUN("nls", "formula", "dist ~ a * speed^b", "file", CLASSIC("cars"), "ci", "profile", "test", "b = 2");
    EXPECT(report, 1e-8, {"coefficients.1.conf_low", 1.17418037198}, {"coefficients.1.conf_high", 1.96927332503});
    expect_test(report, "f", 4.61489550809, NAN, 1e-8);
    wilks_report_free(report);
}

/* Fieller: a ratio whose denominator is not significant has an unbounded interval. */
static void weak_ratio_has_an_infinite_end(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", BIRTHS, "derive", "smoke/age, ht/(ui - 0.2)", "ci", "profile");
    EXPECT(report, 0, {"derived.0.conf_low", -INFINITY}, {"derived.0.conf_high", INFINITY},
           {"derived.1.conf_low", -INFINITY});
    wilks_report_free(report);
}

static void diagnostics_match(void **state) {
    (void)state;
    wilks_report *report = RUN("glm", BIRTHS, "residuals", NULL, "diagnostics", NULL);
    EXPECT(report, 1e-8, {"residuals.2.fitted", 0.35200506779031}, {"residuals.2.pearson", -0.73703591877440},
           {"residuals.2.deviance", -0.93152821033451}, {"residuals.2.standardized", -0.94399943595048},
           {"residuals.2.leverage", 0.02624757206252}, {"residuals.2.cook", 0.00187966021539},
           {"vif.0.vif", 1.03800759676}, {"vif.2.vif", 1.49494038766});
    assert_true(erfc(-wilks_report_number(report, "residuals.2.quantile") / sqrt(2)) / 2 < 1 - 0.352);
    wilks_report_free(report);
    report = RUN("lm", OZONE, "residuals", NULL);
    assert_int_equal(wilks_report_length(report, "residuals"), 153);
    EXPECT(report, 1e-9, {"residuals.4.fitted", NAN},
           {"residuals.0.quantile", wilks_report_number(report, "residuals.0.response") / 19.2755084790247});
    wilks_report_free(report);
}

static wilks_report *bootstrap(size_t threads, const char *kind, const char *seed) {
    wilks_context *ctx;
    must(wilks_context_new(&(wilks_context_options){.threads = threads}, &ctx, &error));
    wilks_report *report = run_command(
        ctx, "lm", SETTINGS("formula", "dist ~ 1", "file", CLASSIC("cars"), "bootstrap", kind, "seed", seed));
    wilks_context_free(ctx);
    return report;
}

/* A resampled mean has the plug-in standard error, and a simulated one the model's. */
static void bootstrap_is_seeded_and_right(void **state) {
    (void)state;
    wilks_report *one = bootstrap(1, "resample", "1"), *many = bootstrap(3, "resample", "1"),
                 *simulated = bootstrap(2, "parametric", "2");
    const double se = sqrt(32538.98 / 49 / 50);
    EXPECT(many, 0, {"coefficients.0.conf_low", wilks_report_number(one, "coefficients.0.conf_low")});
    EXPECT(one, 0.05, {"coefficients.0.bootstrap_std_error", se * sqrt(0.98)});
    EXPECT(simulated, 0.05, {"coefficients.0.bootstrap_std_error", se});
    EXPECT(one, 0.02, {"coefficients.0.conf_low", 36.4}, {"coefficients.0.conf_high", 50.7});
    wilks_report_free(one);
    wilks_report_free(many);
    wilks_report_free(simulated);
}

static void a_failing_group_stops_no_other(void **state) {
    (void)state;
    wilks_report *report = RUN("lm", "formula", "breaks ~ tension", "file", CLASSIC("warpbreaks"), "by", "wool");
    assert_string_equal(wilks_report_text(report, "groups.1.group"), "B");
    EXPECT(report, 1e-10, {"groups.1.coefficients.1.estimate", 9.44444444444});
    wilks_report_free(report);
    report = RUN("glm", "formula", "y ~ 1", "family", "poisson", "by", "g", "file",
                 temporary_csv("g,y\n10,2\n2,-1\n10,4\n,1\n3,0\n3,0\n"));
    const char *statuses[] = {wilks_report_text(report, "groups.0.status"),
                              wilks_report_text(report, "groups.1.status")};
    assert_string_equal(statuses[0], "failed");
    assert_string_equal(statuses[1], "no_mle");
    assert_contains(wilks_report_text(report, "groups.0.error"), "row 2");
    EXPECT(report, 1e-9, {"groups.2.coefficients.0.estimate", log(3)}, {"dropped", 1});
    wilks_report_free(report);
}

static void bad_requests_are_explained(void **state) {
    (void)state;
    assert_contains(REFUSAL("glm", BIRTHS, "test", "smoek = 0"), "smoke");
    assert_contains(REFUSAL("glm", BIRTHS, "test", "smoke = 0, smoke = 1"), "contradict");
    assert_contains(REFUSAL("glm", BIRTHS, "test", "smoke > 0"), "--alternative");
    assert_contains(REFUSAL("glm", BIRTHS, "test", "smoke = smoke"), "always holds");
    assert_contains(REFUSAL("glm", BIRTHS, "test", "smoke, ht", "alternative", "less"), "single equation");
    assert_contains(REFUSAL("glm", BIRTHS, "vcov", "hc9"), "cluster:COL");
    assert_contains(REFUSAL("glm", BIRTHS, "derive", "mean()"), "row to row");
    assert_contains(REFUSAL("glm", BIRTHS, "constrain", "exp(smoke) = -1"), "no fit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sandwiches_match),
        cmocka_unit_test(a_term_is_tested_three_ways),
        cmocka_unit_test(singular_equations_hold),
        cmocka_unit_test(a_ratio_is_tested_across_its_pole),
        cmocka_unit_test(term_tables_match),
        cmocka_unit_test(constrained_fit_is_the_reparametrised_one),
        cmocka_unit_test(ratios_and_quantiles_have_profiles),
        cmocka_unit_test(weak_ratio_has_an_infinite_end),
        cmocka_unit_test(diagnostics_match),
        cmocka_unit_test(bootstrap_is_seeded_and_right),
        cmocka_unit_test(a_failing_group_stops_no_other),
        cmocka_unit_test(bad_requests_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
