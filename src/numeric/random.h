/* Random variates from Philox streams (Salmon et al. 2011). A stream is fixed by its seed and its replicate, so work
 * that gives each task its own replicate has the same result on any number of threads. */
#ifndef WK_NUMERIC_RANDOM_H
#define WK_NUMERIC_RANDOM_H

#include <stdint.h>

enum { WK_RANDOM_WORDS = 8 };

typedef struct wk_random {
    uint64_t seed, replicate, counter;
    uint64_t words[WK_RANDOM_WORDS];
    unsigned left;
} wk_random;

static inline wk_random wk_random_stream(uint64_t seed, uint64_t replicate) {
    return (wk_random){.seed = seed, .replicate = replicate};
}

void wk_random_refill(wk_random *random);

static inline uint64_t wk_random_bits(wk_random *random) {
    if (!random->left) wk_random_refill(random);
    return random->words[--random->left];
}

/* Strictly between 0 and 1. */
static inline double wk_random_uniform(wk_random *random) {
    return ((double)(int64_t)(wk_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

uint64_t wk_random_below(wk_random *random, uint64_t count); /* 0 to count - 1, without bias */

/* Standard forms: mean 0 and sd 1, or rate 1. Arguments must be finite and within their domains. */
double wk_random_normal(wk_random *random);
double wk_random_exponential(wk_random *random);
double wk_random_gamma(wk_random *random, double shape);
double wk_random_beta(wk_random *random, double a, double b);
double wk_random_poisson(wk_random *random, double mean);
double wk_random_binomial(wk_random *random, double size, double prob);

#endif
