/* Claim frequency by area, fitted to this program's own arrays without a copy. */
#include <math.h>
#include <stdio.h>
#include <wilks/fit.h>

enum { ROWS = 6 };

int main(void) {
    static const double claims[ROWS] = {3, 5, 4, 11, 9, 16}, years[ROWS] = {40, 45, 35, 50, 60, 70};
    static const int32_t area[ROWS] = {0, 0, 0, 1, 1, 1};
    static const char *const areas[] = {"rural", "urban"};

    wilks_error error;
    wilks_table *table = NULL;
    wilks_fit *fit = NULL;
    const bool failed = wilks_table_new(ROWS, &table, &error) ||
                        wilks_table_add_numbers(table, "claims", claims, &error) ||
                        wilks_table_add_numbers(table, "years", years, &error) ||
                        wilks_table_add_factor(table, "area", area, (wilks_texts){areas, 2}, &error) ||
                        wilks_glm(NULL, "claims ~ area + offset(log(years))", table,
                                  &(wilks_fit_options){.family = "poisson"}, &fit, &error);
    if (failed) fprintf(stderr, "%s\n", error.message);
    for (size_t j = 0; !failed && j < wilks_fit_size(fit); j++)
        printf("%-12s rate %.4f, error of its log %.4f\n", wilks_fit_terms(fit)[j], exp(wilks_fit_estimates(fit)[j]),
               wilks_fit_std_errors(fit)[j]);
    wilks_fit_free(fit);
    wilks_table_free(table);
    return failed;
}
