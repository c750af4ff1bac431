/* The worked cases on maximum likelihood and moments, from 30-digit arithmetic. */
#include "worked.h"

#include <string.h>

#define DATA_U "x\n0.62\n0.91\n0.35\n0.78\n0.84\n0.55\n0.97\n0.71\n"
#define DATA_CAUCHY "x\n-5.0\n-4.6\n0.3\n4.1\n4.4\n5.2\n"
#define RAYLEIGH "x ~ density(2 * theta * x * exp(-theta * x^2)) where x > 0, theta > 0"
#define TRUNCATED "x ~ pmf(t^x / factorial(x) / expm1(t)) where x >= 1, t > 0"
#define SIZE "x ~ binomial(N, 0.4) where integer N"
#define JOBS "x ~ gamma(k, 2) where integer k"
#define RECAPTURE "x ~ hypergeometric(20, N - 20, 20) where integer N"
#define RESPONSE(p) "x ~ binomial(200, " #p " * t + (1 - " #p ") * (1 - t)) where 0 <= t <= 1"
#define LAMPS "x ~ binomial(50, exp(-100 * rate)) where rate >= 0"
#define FIRST "coefficients.0.estimate"
#define SECOND "coefficients.1.estimate"
#define FIRST_ERROR "coefficients.0.std_error"
#define SECOND_ERROR "coefficients.1.std_error"

typedef struct worked_case {
    const char *id, *model, *data;
    const char *option, *value;
    const char *status;
    struct {
        const char *path;
        double want;
    } figures[5];
} worked_case;

#define MLE "method", "newton"
#define MOMENTS "method", "moments"
#define EXPECTED "information", "expected"

static void estimates_and_verdicts(void **state) {
    (void)state;
    const worked_case cases[] = {
        {"C20", POWER_LAW, DATA_U, MLE, "ok", {{FIRST, 2.65272230598}, {FIRST_ERROR, 0.937878965583}}},
        {"C20", POWER_LAW, DATA_U, MOMENTS, "ok", {{FIRST, 2.52422907489}}},
        {"C21",
         "x ~ normal(m, sqrt(v))",
         DATA_G,
         "derive",
         "sqrt(v)",
         "ok",
         {{SECOND, 0.5225},
          {FIRST_ERROR, 0.255563103753},
          {SECOND_ERROR, 0.26125},
          {"loglik", -8.75498708506},
          {"derived.0.estimate", 0.72284161474}}},
        {"C21", "x ~ normal(m, sqrt(v))", DATA_G, MOMENTS, "ok", {{FIRST, 4.95}, {SECOND, 0.5225}}},
        {"C22", SIZE, "x\n13\n", MLE, "ok", {{FIRST, 32}, {"loglik", log(0.142053014412)}}},
        {"C22",
         SIZE,
         "x\n12\n",
         MLE,
         "ok",
         {{"maxima.0.low", 29}, {"maxima.0.high", 30}, {"loglik", log(0.147375229166)}}},
        {"C23", RAYLEIGH, DATA_P, MLE, "ok", {{FIRST, 0.291120815138}, {FIRST_ERROR, 0.102926751264}}},
        {"C23", RAYLEIGH, DATA_P, MOMENTS, "ok", {{FIRST, 0.326908704848}}},
        {"C24",
         "x ~ pmf(p * (1 - p)^(x - 1)) where x >= 1, 0 < p < 1",
         DATA_Z,
         "derive",
         "1/p",
         "ok",
         {{FIRST, 5.0 / 9}, {FIRST_ERROR, 0.117121394821}, {"derived.0.std_error", 0.37947331922}}},
        {"C25", MAXWELL, DATA_P, MLE, "ok", {{FIRST, 1.51327459504}, {FIRST_ERROR, 0.218422373701}}},
        {"C26", JOBS, "x\n3.7\n", MLE, "ok", {{FIRST, 8}, {"loglik", log(0.294742207069)}}},
        {"C26", JOBS, "x\n3.5\n", MLE, "ok", {{"maxima.0.low", 7}, {"maxima.0.high", 8}}},
        {"C26", JOBS, "x\n0.3\n", MLE, NULL, {{FIRST, 1}}},
        {"C27", RECAPTURE, "x\n6\n", MLE, "ok", {{FIRST, 66}, {"loglik", log(0.228661728549)}}},
        {"C27", RECAPTURE, "x\n5\n", MLE, "ok", {{"maxima.0.low", 79}, {"maxima.0.high", 80}}},
        {"C27", RECAPTURE, "x\n0\n", MLE, "no_mle", {{0}}},
        {"C28",
         "x ~ uniform(a - b, a + b)",
         DATA_G,
         MLE,
         NULL,
         {{FIRST, 4.9}, {SECOND, 1.1}, {"loglik", -6.30765888291}, {FIRST_ERROR, NAN}}},
        {"C28", "x ~ uniform(a - b, a + b)", DATA_G, MOMENTS, "ok", {{FIRST, 4.95}, {SECOND, 1.25199840255}}},
        {"C29", RESPONSE(0.7), "x\n84\n", MLE, "ok", {{FIRST, 0.3}, {FIRST_ERROR, 0.0872496418331}}},
        {"C29", RESPONSE(0.7), "x\n50\n", MLE, "boundary", {{FIRST, 0}}},
        {"C29", "x ~ binomial(200, 0.7 * t + 0.3 * (1 - t))", "x\n50\n", MOMENTS, "ok", {{FIRST, -0.125}}},
        {"C30", LAMPS, "x\n18\n", MLE, "ok", {{FIRST, 0.0102165124753}, {FIRST_ERROR, 0.00188561808316}}},
        {"C30", LAMPS, "x\n0\n", MLE, "no_mle", {{0}}},
        {"C30", LAMPS, "x\n50\n", MLE, "boundary", {{FIRST, 0}}},
        {"C31",
         "x ~ gamma",
         DATA_P,
         MLE,
         "ok",
         {{FIRST, 2.33094990879},
          {SECOND, 1.50383865083},
          {FIRST_ERROR, 1.09238146978},
          {SECOND_ERROR, 0.786108849626},
          {"loglik", -10.2012648678}}},
        {"C31", "x ~ gamma", DATA_P, MOMENTS, "ok", {{FIRST, 2.32687651332}, {SECOND, 1.50121065375}}},
        {"C31",
         "x ~ gamma",
         DATA_P,
         "derive",
         "sqrt(shape)/rate",
         "ok",
         {{"derived.0.estimate", 1.01523183532}, {"derived.0.std_error", 0.334460854026}}},
        {"C32",
         "x ~ laplace(m, 1)",
         DATA_G,
         MLE,
         "ok",
         {{"maxima.0.low", 4.9}, {"maxima.0.high", 5.1}, {"loglik", -10.5451774445}}},
        {"C33",
         TRUNCATED,
         DATA_Z,
         MLE,
         "ok",
         {{FIRST, 1.31837393995}, {FIRST_ERROR, 0.431599345216}, {"loglik", -12.1439346833}}},
        {"C33", TRUNCATED, "x\n1\n1\n1\n", MLE, "boundary", {{FIRST, 0}}},
        {"C35",
         "x ~ cauchy(scale = 1)",
         DATA_CAUCHY,
         MLE,
         "ok",
         {{FIRST, 4.27353862814},
          {FIRST_ERROR, 0.522369302574},
          {"loglik", -19.1989779197},
          {"local_maxima.0.location", 0.821942300783},
          {"local_maxima.1.location", -4.47908477335}}},
        {"C35", "x ~ cauchy(scale = 1)", DATA_CAUCHY, EXPECTED, "ok", {{FIRST_ERROR, 0.57735026919}}},
        {"C36",
         "x ~ normal(t, t)",
         DATA_P,
         MLE,
         "ok",
         {{FIRST, 1.2338865075}, {FIRST_ERROR, 0.241754813884}, {"loglik", -12.008086548}}},
        {"C36", "x ~ normal(t, t)", DATA_P, EXPECTED, "ok", {{FIRST_ERROR, 0.251866028656}}},
    };
    for (const worked_case *c = cases; c < cases + COUNT(cases); c++) {
        wilks_report *r = RUN("fit", "model", c->model, "file", temporary_csv(c->data), c->option, c->value);
        const char *status = wilks_report_text(r, "status");
        if (c->status && strcmp(status, c->status) != 0)
            stop_test("%s: the status is %s, not %s", c->id, status, c->status);
        for (size_t k = 0; k < COUNT(c->figures) && c->figures[k].path; k++)
            assert_close(c->id, wilks_report_number(r, c->figures[k].path), c->figures[k].want, 1e-10);
        wilks_report_free(r);
    }
}

static void case_c29_a_fair_coin_hides_the_answer(void **state) {
    (void)state;
    wilks_report *r = RUN("theory", "model", RESPONSE(0.5), "at", "t=0.3");
    expect_text(r, "failed_conditions.0", "positive_information");
    wilks_report_free(r);
}

static void case_c33_first_iterates(void **state) {
    (void)state;
    static const struct {
        const char *method;
        double want;
    } cases[] = {{"newton", 1.17784870477}, {"scoring", 1.33765384779}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        wilks_report *r = RUN("fit", "model", TRUNCATED, "file", temporary_csv(DATA_Z), "start", "t=1.8", "trace", NULL,
                              "method", cases[i].method);
        expect(r, "trace.1.t", cases[i].want);
        wilks_report_free(r);
    }
}

static void case_c52_least_squares_line(void **state) {
    (void)state;
    const char *file = temporary_csv("x,y\n1,2.3\n2,2.9\n3,4.4\n4,4.8\n5,6.5\n6,6.7\n7,8.4\n8,8.6\n");
    wilks_report *r = RUN("lm", "formula", "y ~ 1", "file", file);
    expect(r, FIRST, 5.575), wilks_report_free(r);
    r = RUN("lm", "formula", "y ~ x", "file", file);
    expect(r, FIRST, 1.27857142857), expect(r, SECOND, 0.954761904762), expect(r, FIRST_ERROR, 0.289640679733),
        expect(r, SECOND_ERROR, 0.0573574014767);
    expect(r, "rss", 0.829047619048), expect(r, "sigma", sqrt(0.138174603175)), expect(r, "r_squared", 0.978804867211);
    wilks_report_free(r);
}

static void case_c57_line_through_the_corrected_logits(void **state) {
    (void)state;
    wilks_report *r = RUN("lm", "formula", "log((s + 0.5) / (m - s + 0.5)) ~ x", "file",
                          temporary_csv("x,s,m\n0,0,10\n1,2,12\n2,5,11\n3,9,13\n4,11,12\n5,10,10\n"));
    expect(r, FIRST, -2.78696363405), expect(r, SECOND, 1.1935826349);
    wilks_report_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_and_verdicts),
        cmocka_unit_test(case_c29_a_fair_coin_hides_the_answer),
        cmocka_unit_test(case_c33_first_iterates),
        cmocka_unit_test(case_c52_least_squares_line),
        cmocka_unit_test(case_c57_line_through_the_corrected_logits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
