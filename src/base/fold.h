/* A pass over rows as a fold of mergeable partial sums.
 *
 * Rows are cut into runs whose length depends on the pass alone. Each run fills its own partial, and the partials
 * merge in row order, so the thread count never changes a bit. */
#ifndef WK_BASE_FOLD_H
#define WK_BASE_FOLD_H

#include "base/context.h"

enum { WK_CHUNK = 2048 }; /* rows per call of `accumulate`; each call starts at a multiple of this */

typedef struct wk_fold {
    const void *job;
    size_t partial_size; /* bytes; a partial holds no pointers */
    size_t scratch_size; /* bytes per thread, aligned for vectors and not cleared */
    double row_cost;     /* rough nanoseconds per row */

    /* Each may be NULL: a partial then starts as zeros, merges as a sum of doubles, and scratch needs no set-up. */
    void (*start)(const void *job, void *partial);
    void (*merge)(const void *job, void *into, const void *next);
    void (*prepare)(const void *job, void *scratch);

    wilks_status (*accumulate)(const void *job, size_t first, size_t count, void *scratch, void *partial,
                               wilks_error *error);
} wk_fold;

wilks_status wk_fold_run(const wilks_context *ctx, size_t rows, const wk_fold *fold, void *total, wilks_error *error);
void wk_fold_merge(const wk_fold *fold, void *into, const void *next);

/* Rounds a size up so that what follows it in scratch stays aligned for vectors. */
static inline size_t wk_aligned(size_t bytes) { return (bytes + 63) & ~(size_t)63; }

static inline size_t wk_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t wk_max(size_t a, size_t b) { return a > b ? a : b; }

#endif
