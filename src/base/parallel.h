/* Independent tasks on threads that are started and joined within the call, so that a fork is always safe. */
#ifndef WK_BASE_PARALLEL_H
#define WK_BASE_PARALLEL_H

#include "base/context.h"

typedef struct wk_tasks {
    size_t count;
    double nanoseconds; /* a rough cost of them all: too little work starts no thread. 0: plenty */
    const char *label;  /* for the monitor; NULL: it is only asked whether to go on */
    void *job;
    /* `worker` is below wk_tasks_workers(), and no two tasks have the same one at once. */
    wilks_status (*run)(void *job, size_t index, size_t worker, wilks_error *error);
} wk_tasks;

size_t wk_tasks_workers(const wilks_context *ctx, const wk_tasks *tasks);

/* Tasks start in order. After a failure no more start, and the error is that of the lowest index, so it does not
 * depend on the thread count. */
wilks_status wk_tasks_run(const wilks_context *ctx, const wk_tasks *tasks, wilks_error *error);

#endif
