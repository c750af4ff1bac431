/* Times a logistic fit through the C interface, for workloads/interfaces.py.
 *
 * Usage: bench_fit ROWS COLUMNS THREADS SECONDS [KERNELS], with the columns as raw doubles on standard input and the
 * response last. Prints the best time within the budget, the estimates and their standard errors. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wilks/fit.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static wilks_status fit_arrays(const wilks_context *ctx, const double *values, size_t rows, size_t columns,
                               wilks_fit **out, wilks_error *error) {
    wilks_table *table;
    wilks_status status = wilks_table_new(rows, &table, error);
    for (size_t j = 0; !status && j < columns; j++) {
        char name[32];
        (void)snprintf(name, sizeof name, "x%zu", j);
        status = wilks_table_add_numbers(table, j + 1 < columns ? name : "y", values + j * rows, error);
    }
    if (!status) status = wilks_glm(ctx, "y ~ .", table, &(wilks_fit_options){.family = "binomial"}, out, error);
    wilks_table_free(table);
    return status;
}

static wilks_status time_fits(const wilks_context *ctx, const double *values, size_t rows, size_t columns,
                              double budget, wilks_error *error) {
    wilks_fit *fit = NULL;
    double best = INFINITY;
    const double deadline = now() + budget;
    for (int run = 0; run < 2 || now() < deadline; run++) {
        wilks_fit_free(fit);
        fit = NULL;
        const double start = now();
        const wilks_status status = fit_arrays(ctx, values, rows, columns, &fit, error);
        if (status) return status;
        best = fmin(best, now() - start);
    }
    printf("%.9f\n", best);
    for (size_t j = 0; j < wilks_fit_size(fit); j++) printf("%.17g\n", wilks_fit_estimates(fit)[j]);
    for (size_t j = 0; j < wilks_fit_size(fit); j++) printf("%.17g\n", wilks_fit_std_errors(fit)[j]);
    wilks_fit_free(fit);
    return WILKS_OK;
}

int main(int count, char **arguments) {
    if (count < 5) return EXIT_FAILURE;
    const size_t rows = strtoul(arguments[1], NULL, 10), columns = strtoul(arguments[2], NULL, 10);
    const wilks_context_options options = {.threads = strtoul(arguments[3], NULL, 10), .kernels = arguments[5]};
    wilks_error error = {"the columns could not be read"};
    wilks_context *ctx = NULL;
    double *values = calloc(rows * columns, sizeof *values);
    const bool failed = !values || fread(values, sizeof *values, rows * columns, stdin) != rows * columns ||
                        wilks_context_new(&options, &ctx, &error) ||
                        time_fits(ctx, values, rows, columns, strtod(arguments[4], NULL), &error);
    if (failed) (void)fprintf(stderr, "%s\n", error.message);
    wilks_context_free(ctx);
    free(values);
    return failed;
}
