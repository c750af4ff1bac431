/* Concentration bounds for the mean of independent variables, and inequalities between expectations. */
#ifndef WILKS_BOUND_H
#define WILKS_BOUND_H

#include <wilks/report.h>

typedef struct wilks_bound_options {
    /* What is known of one observation: a model, with values for its names, or any of these. */
    const char *model, *at;
    const double *mean, *variance, *sd, *min, *max;
    const char *ranges; /* "0, 1; 0, 5; -1, 1": one for each observation, in place of min, max and n */

    /* Give two of n, the deviation and the probability, and the third is found. n alone may be left out, and is then 1.
     */
    size_t n;
    double radius;           /* the deviation of the sample mean from its expectation */
    const double *threshold; /* or the value that the sum reaches */
    double probability;
    const char *side; /* "upper", "lower" or "both"; NULL: that of the threshold, or else "upper" */

    /* In place of all that, with a model of x. */
    const char *jensen;      /* "exp(x)": compares E f(X) with f(E X) */
    const char *association; /* "x, exp(x)": compares E f g with E f E g, and with Cauchy and Schwarz's bound */

    uint64_t seed; /* for a true tail that has to be simulated */
    bool plots;
} wilks_bound_options;

/* The report's `bounds` has a row for each inequality whose conditions are met. The caller frees `*out`. */
WILKS_API wilks_status wilks_bound(const wilks_context *ctx, const wilks_bound_options *options, wilks_report **out,
                                   wilks_error *error);

#endif
