#include "support/support.h"

#include "numeric/quadrature.h"
#include "numeric/special.h"

/* Each takes two constants. */
#define A ((const double *)user)[0]
#define B ((const double *)user)[1]
static double log_bell(double x, void *user) { return -0.5 * pow((x - A) / B, 2); }
static double bell(double x, void *user) { return exp(log_bell(x, user)) / B; }
static double power(double x, void *user) { return pow(fabs(x - A), B); }
static double gamma_kernel(double x, void *user) { return pow(x * B, A - 1) * exp(-x * B) * B; }
static double log_gamma_kernel(double x, void *user) { return (A - 1) * log(x) - x * B; }
static double log_poisson(double k, void *user) { return wk_poisson_log_mass(k, A) + B; }
static double lorentz(double x, void *user) { return B / (B * B + (x - A) * (x - A)); }
static double half_defined(double x, void *user) { return sqrt(x - A); }
static double log_ratio(double x, void *user) { return log(x / A); }

static void integrals_and_sums_need_no_hint(void **state) {
    (void)state;
    const double root_2pi = sqrt(2 * M_PI);
    const struct {
        const char *why;
        wk_integral (*method)(wk_function *, void *, wk_range);
        wk_function *f;
        double constants[2], lower, upper, want, tolerance;
    } cases[] = {
        {"far from 0", wk_integrate, bell, {50, 1}, -INFINITY, INFINITY, root_2pi, 1e-12},
        {"narrow", wk_integrate, bell, {3e-9, 1e-9}, -INFINITY, INFINITY, root_2pi, 1e-12},
        {"wide", wk_integrate, bell, {-1e12, 1e11}, -INFINITY, INFINITY, root_2pi, 1e-12},
        {"a speck in the range", wk_integrate, bell, {0, 1}, -1e9, 1e30, root_2pi, 1e-12},
        {"heavy tails", wk_integrate, lorentz, {7, 1e-3}, -INFINITY, INFINITY, M_PI, 1e-12},
        {"a very heavy tail", wk_integrate, power, {0, -1.01}, 1, INFINITY, 100, 1e-11},
        {"a strong singularity", wk_integrate, power, {0, -0.99}, 0, 1, 100, 1e-11},
        {"a singularity away from 0", wk_integrate, power, {1, -0.5}, 0, 1, 2, 1e-10},
        {"singular and unbounded", wk_integrate, gamma_kernel, {0.1, 1e9}, 0, INFINITY, tgamma(0.1), 1e-12},
        {"on the log scale", wk_integrate_log, log_bell, {1e5, 1}, -INFINITY, INFINITY, log(root_2pi), 1e-10},
        {"overflow", wk_integrate_log, log_gamma_kernel, {5000, 1}, 0, INFINITY, wk_lgamma(5000), 1e-13},
        {"a spike", wk_integrate_log, log_gamma_kernel, {0.2, 1}, 0, INFINITY, wk_lgamma(0.2), 1e-12},
        {"a slow series", wk_sum, power, {0, -2}, 1, INFINITY, M_PI * M_PI / 6, 1e-13},
        {"a long range", wk_sum, power, {0, 2}, 1, 1e6, 1e6 * (1e6 + 1) * (2e6 + 1) / 6, 1e-13},
        {"a distant peak", wk_sum_log, log_poisson, {1e9, -2000}, 0, INFINITY, -2000, 1e-14},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const wk_integral got = cases[i].method(cases[i].f, (void *)cases[i].constants,
                                                (wk_range){.lower = cases[i].lower, .upper = cases[i].upper});
        assert_close(cases[i].why, got.value, cases[i].want, cases[i].tolerance);
        if (!got.converged) stop_test("%s: not converged", cases[i].why);
    }
}

static double step_up(double x, void *user) { return x > A ? 2 : 1; }

static void a_jump_is_found_wherever_it_is(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        double place = draw_uniform(&seed);
        assert_close("step", wk_integrate(step_up, &place, (wk_range){0, 1, 0.5, .scale = 0.3}).value, 2 - place,
                     1e-11);
    }
}

static void failure_is_reported(void **state) {
    (void)state;
    assert_false(wk_integrate(power, (double[]){0, -1}, (wk_range){.lower = 0, .upper = 1}).converged);
    assert_false(wk_integrate(power, (double[]){0, -1}, (wk_range){.lower = 1, .upper = INFINITY}).converged);
    assert_false(wk_sum(power, (double[]){0, -1}, (wk_range){.lower = 1, .upper = INFINITY}).converged);
    assert_false(wk_integrate(half_defined, (double[]){0.5, 0}, (wk_range){.lower = 0, .upper = 1}).converged);
}

static void roots_and_minima_are_found_on_any_scale(void **state) {
    (void)state;
    for (int exponent = -200; exponent <= 200; exponent += 50) {
        double constants[] = {3 * pow(10, exponent), 2};
        assert_close("bracketed", wk_root(log_ratio, constants, 0, INFINITY, 0), constants[0], 1e-15);
        assert_close("searched", wk_root_increasing(log_ratio, constants, 1, 1, 0, INFINITY), constants[0], 1e-15);
        constants[1] = 0.5;
        if (exponent >= 0 && exponent < 100)
            assert_close("minimum", wk_minimize(power, constants, 0, constants[0] / 1e6, -INFINITY, INFINITY).x,
                         constants[0], 1e-8);
    }
    assert_true(isnan(wk_root(log_ratio, (double[]){5, 0}, 1, 2, 0)));
    assert_close("integer", wk_root_integer(log_ratio, (double[]){12345.5, 0}, 1, 1, 1, INFINITY), 12346, 0);
    assert_close("at an end", wk_minimize(log_ratio, (double[]){1, 0}, 5, 1, 2, 9).x, 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integrals_and_sums_need_no_hint),
        cmocka_unit_test(a_jump_is_found_wherever_it_is),
        cmocka_unit_test(failure_is_reported),
        cmocka_unit_test(roots_and_minima_are_found_on_any_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
