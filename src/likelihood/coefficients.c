#include "likelihood/coefficients.h"

double wk_coefficient_value(const wk_coefficients *map, size_t j, const double *theta) {
    double sum = map->starts ? 0 : theta[j];
    if (map->starts)
        for (size_t k = map->starts[j]; k < map->starts[j + 1]; k++)
            sum += map->multipliers[k] * theta[map->parameters[k]];
    return map->origin ? map->origin[j] + sum : sum;
}

void wk_coefficient_gradient(const wk_coefficients *map, size_t j, double factor, double *gradient) {
    if (!map->starts) {
        gradient[j] += factor;
        return;
    }
    for (size_t k = map->starts[j]; k < map->starts[j + 1]; k++)
        gradient[map->parameters[k]] += factor * map->multipliers[k];
}
